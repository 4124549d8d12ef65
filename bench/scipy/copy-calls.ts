/** Zeros, copies and views, beside NumPy. */
import { tabulate } from "../../src/array/arithmetic.ts";
import { complexOf } from "../../src/array/dtype.ts";
import { copy, imagPart, realPart, reshape, slice, transpose, zeros } from "../../src/index.ts";
import type { NdArray } from "../../src/index.ts";
import type { Drawer } from "./draw.ts";

/** Both sides may get pages that are cleared only when touched, so both then touch every one. */
const zeroed: Drawer = (draw, size, dtype) => {
  const shape = draw.shape(size, draw.pick([1, 2, 3]));
  return {
    title: `${shape.join("x")} ${dtype}`,
    views: {},
    ours: () => () => {
      const array = zeros(dtype, shape);
      for (let i = 0; i < array.data.length; i += 512) array.data[i] = 1;
      return array;
    },
    scipySetUp: "def touched(x): x.reshape(-1)[::512] = 1; return x",
    scipy: `touched(np.zeros([${shape}], "${dtype}"))`,
  };
};

function copying(hasOut: boolean): Drawer {
  return (draw, size, precision) => {
    const [from, dtype] = draw.pick([
      [precision, precision],
      [complexOf(precision), complexOf(precision)],
      [precision === "float32" ? "float64" : "float32", precision],
      [precision, complexOf(precision)],
    ]);
    const x = draw.view(from, draw.shape(size, draw.pick([1, 2, 3])));
    return {
      title: `${x.title} to ${dtype}`,
      views: { x },
      ours(arrays, { threads }) {
        const all = { dtype, threads, out: hasOut ? zeros(dtype, arrays.x.shape) : undefined };
        return () => copy(arrays.x, all);
      },
      scipySetUp: `out = np.array(x, "${dtype}", order="C")`,
      scipy: hasOut ? "np.copyto(out, x)" : `np.array(x, "${dtype}", order="C")`,
      scipyAnswer: "out",
    };
  };
}

const fromIntegers: Drawer = (draw, size, dtype) => {
  const x = draw.view("float64", draw.shape(size, draw.pick([1, 2, 3])), 1, "packed");
  const [name, integers] = draw.pick([
    ["uint8", Uint8Array],
    ["int16", Int16Array],
    ["int32", Int32Array],
  ]);
  return {
    title: `${x.title.replace("float64", name)} to ${dtype}`,
    views: { x },
    ours({ x: { data, shape } }, { threads }) {
      const given = { data: new integers(data.map((value) => 100 * value)), shape };
      return () => copy(given, { dtype, threads });
    },
    scipySetUp: `x = (100 * x).astype("${name}")`,
    scipy: `x.astype("${dtype}")`,
  };
};

const fromLists: Drawer = (draw, size, dtype) => {
  const [rows, columns] = draw.shape(size, 2);
  return {
    title: `${rows}x${columns} to ${dtype}`,
    views: { x: draw.view("float64", [rows, columns], 0, "packed") },
    ours({ x }, { threads }) {
      const lists = tabulate(rows, (i) => tabulate(columns, (j) => x.data[i * columns + j]));
      return () => copy(lists, { dtype, threads });
    },
    scipySetUp: "lists = x.tolist()",
    scipy: `np.array(lists, "${dtype}")`,
  };
};

function view(ours: (x: NdArray) => NdArray, scipy: string, layout?: string): Drawer {
  return (draw, size, precision) => {
    const x = draw.view(complexOf(precision), draw.shape(size, draw.pick([2, 3])), 0, layout);
    return { title: x.title, views: { x }, ours: (arrays) => () => ours(arrays.x), scipy };
  };
}

export const copyDrawers: Record<string, Drawer> = {
  zeros: zeroed,
  copy: copying(false),
  "copy into out": copying(true),
  "copy of integers": fromIntegers,
  "copy of lists": fromLists,
};

export const viewDrawers: Record<string, Drawer> = {
  slice: view((x) => slice(x, [1, -1], [0, undefined, 2]), "x[1:-1, ::2]"),
  transpose: view((x) => transpose(x), "x.T"),
  reshape: view((x) => reshape(x, [-1]), "x.reshape(-1)", "packed"),
  realPart: view((x) => realPart(x), "x.real"),
  imagPart: view((x) => imagPart(x), "x.imag"),
};
