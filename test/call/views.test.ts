import { spawnSync } from "node:child_process";
import fc from "fast-check";
import ndarray from "ndarray";
import { describe, expect, it } from "vitest";
import { product, tabulate } from "../../src/array/arithmetic.ts";
import * as manycore from "../../src/index.ts";
import { onEveryDevice, precisionOn } from "../support/devices.ts";
import { uniform } from "../support/random.ts";

const { ArgumentError, complexArray, copy, imagPart, realArray, realPart } = manycore;
const { reshape, slice, toDevice, transpose, zeros } = manycore;
const counting = (shape) => realArray(tabulate(product(shape), Number), shape);
const valuesOf = (x) => [...(x.read?.() ?? copy(x)).data];

describe("views", () => {
  const x = counting([2, 3, 4]);

  // The values are NumPy's, for np.arange(24).reshape(2, 3, 4).
  it.each([
    [[1, -1], [4], [20, 21, 22, 23]],
    [
      [-1, [1, -1], [0, undefined, 2]],
      [1, 2],
      [16, 18],
    ],
    [
      [[], 0, [undefined, undefined, -3]],
      [2, 2],
      [3, 0, 15, 12],
    ],
    [
      [0, [-9, 9, 2], [2, -9, -1]],
      [2, 3],
      [2, 1, 0, 10, 9, 8],
    ],
    [[0, [9, 0, -1], 1], [2], [9, 5]],
    [[[2], [2, 1]], [0, 0, 4], []],
    [[1, 2, 3], [], [23]],
  ])("slice as NumPy does: %j", (slices, shape, values) => {
    const view = slice(x, ...slices);
    expect([view.shape, valuesOf(view)]).toEqual([shape, values]);
  });

  it("share their array's memory, and hold just their elements if they are packed", () => {
    const y = counting([2, 2]);
    slice(y, 1).data.fill(7);
    expect([...y.data]).toEqual([0, 1, 7, 7]);
    const z = complexArray([1, 2, 3, 4]);
    copy(0, { out: imagPart(z) });
    expect([valuesOf(z), valuesOf(realPart(z))]).toEqual([
      [1, 0, 3, 0],
      [1, 3],
    ]);
    expect(valuesOf(transpose(counting([2, 3])))).toEqual([0, 3, 1, 4, 2, 5]);
    expect(transpose(x, [-1, 0, 1]).shape).toEqual([4, 2, 3]);
  });

  it("may come from the ndarray package, as input and as out", () => {
    const grid = ndarray(Float64Array.of(1, 2, 3, 4, 5, 6), [2, 3]);
    const turned = grid.transpose(1, 0).step(-1, 1).lo(1, 0);
    expect([...copy(turned).data]).toEqual([2, 5, 1, 4]);
    copy([7, 8], { out: grid.pick(null, 2) });
    expect([...grid.data]).toEqual([1, 2, 7, 4, 5, 8]);
  });

  it("reshape whenever strides can show the same order, and never copy", () => {
    const shapes = [[12], [3, 4], [4, 3], [2, 6], [6, 2], [2, 2, 3], [1, 2, 3, 1, 2], [3, 2, 2]];
    const whole = counting([4, 6]);
    const views = [
      slice(whole, [0, 2]),
      slice(whole, [], [0, 3]),
      slice(whole, [], [5, undefined, -2]),
      transpose(slice(whole, [1, 3])),
    ];
    for (const view of views) {
      const values = valuesOf(view);
      for (const shape of shapes) {
        // Each value is its own place in memory.
        const stride = shape.map((length, axis) =>
          length > 1 ? values[product(shape.slice(axis + 1))] - values[0] : 0,
        );
        const candidate = { ...whole, shape, stride, offset: values[0] };
        const isPossible = attempt(() => valuesOf(candidate))?.join() === values.join();
        expect(attempt(() => valuesOf(reshape(view, shape)))).toEqual(
          isPossible ? values : undefined,
        );
      }
    }
    expect(reshape(x, [-1, 6]).shape).toEqual([4, 6]);
  });

  it.each([
    [() => slice(x, 2), /index along axis 0 is 2/],
    [() => slice(x, 0, 0, 0, 0), /4 slices/],
    [() => slice(x, [0, 1, 0]), /step that is not 0/],
    [() => slice(x, [0.5]), /slice of axis 0 is \[0.5\]/],
    [() => transpose(x, [0, 1, 1]), /each of the 3 axes once/],
    [() => reshape(x, [5, -1]), /expected one of 24 elements/],
    [() => reshape(transpose(x), [24]), /reshape a copy/],
    [() => imagPart(x), /x is float64/],
  ])("refuse %s", (call, message) => {
    expect(call).toThrow(ArgumentError);
    expect(call).toThrow(message);
  });
});

function attempt(call) {
  try {
    return call();
  } catch (error) {
    if (!(error instanceof ArgumentError)) throw error;
  }
}

describe("copy", () => {
  it("takes nested lists, channels and integers", () => {
    expect(
      copy([
        [1, 2, 3],
        [4, 5, 6],
      ]),
    ).toEqual(realArray([1, 2, 3, 4, 5, 6], [2, 3]));
    expect(copy([Float32Array.of(1), Float32Array.of(2)])).toEqual(
      realArray(Float32Array.of(1, 2), [2, 1]),
    );
    expect(copy(3)).toEqual(realArray([3], []));
    expect(copy([[], []]).shape).toEqual([2, 0]);
    expect(copy(Int16Array.of(-32768, 5), { dtype: "complex64" })).toEqual(
      complexArray(Float32Array.of(-32768, 0, 5, 0)),
    );
    const green = {
      data: Uint8ClampedArray.of(1, 2, 3, 4, 5, 6, 7, 8),
      shape: [2],
      stride: [4],
      offset: 1,
    };
    expect(copy(green)).toEqual(realArray([2, 6]));
    const data = Int8Array.of(1, 2, 3, 4);
    expect(copy({ data, shape: [2] })).toEqual(realArray([1, 2]));
    expect(copy({ data, shape: [2, 2], stride: [1, 2] })).toEqual(realArray([1, 3, 2, 4], [2, 2]));
  });

  it("moves a packed array along its own memory, and never returns that memory as a copy", () => {
    const x = counting([5]);
    copy(slice(x, [0, 4]), { out: slice(x, [1]) });
    copy(x).data.fill(9);
    expect([...x.data]).toEqual([0, 0, 1, 2, 3]);
    expect(() => copy(x, { threads: 0 })).toThrow(ArgumentError);
  });

  it("takes parts in two shared buffers of one size", () => {
    const [re, im] = [0, 1].map(() => new Float64Array(new SharedArrayBuffer(8)));
    copy(complexArray([1, 2]), { out: { re, im } });
    expect([...re, ...im]).toEqual([1, 2]);
  });

  it.each([
    [() => copy([[1, 2], [3]]), /x\[1\] is \[3\]; expected a list of 2/],
    [() => copy([[1], ["2"]]), /x\[1\]\[0\] is "2"/],
    [() => copy({ data: new Uint8Array(4), width: 1 }), /no shape/],
    [() => copy({ data: new Uint8Array(3), shape: [2, 2] }), /holds 3/],
    [() => copy({ data: new Int16Array(2), dtype: "complex64", shape: [1] }), /complexArray/],
    [() => copy({ data: new Uint8Array(4), shape: [2, 2], strides: [1, 2] }), /them as stride/],
    [() => copy(complexArray([1, 2]), { out: { re: new Float64Array(1) } }), /out.im is undefined/],
    [() => copy(new BigInt64Array(1)), /expected a number/],
    [() => copy(complexArray([1, 2]), { dtype: "float64" }), /or realPart/],
    [() => copy([1, 2], { out: new Float64Array(3) }), /broadcasts to \[3\]/],
    [() => copy([1], { out: new Float64Array(1), dtype: "float32" }), /out is float64/],
    [() => copy([1], { out: [0] }), /out is \[0\]/],
    [() => copy([1], { out: new Float64Array(1), device: "wasm" }), /one of the two/],
    [
      () => copy(complexArray([1, 2]), { out: ((y) => ({ re: y, im: y }))(new Float64Array(1)) }),
      /may overlap/,
    ],
  ])("refuses %s", (call, message) => {
    expect(call).toThrow(ArgumentError);
    expect(call).toThrow(message);
  });
});

onEveryDevice("device arrays", (device) => {
  const { real, narrow, digits } = precisionOn(device);
  it("start as zeros, and end with their views", () => {
    toDevice(narrow([1, 2, 3, 4]), device).dispose();
    const x = zeros(real, [4], { device });
    const [first, second] = [slice(x, [1]), slice(x, [0, 2])];
    first.dispose();
    expect([valuesOf(x), valuesOf(second)]).toEqual([
      [0, 0, 0, 0],
      [0, 0],
    ]);
    x.dispose();
    for (const ended of [first, second]) expect(() => ended.read()).toThrow(/disposed/);
    expect(() => slice(x, 0)).toThrow(/disposed/);
  });

  it("are copied between any views, dtypes and devices", () => {
    const shape = [4, 6];
    const side = fc.record({
      where: fc.constantFrom(undefined, device, "wasm"),
      dtype: fc.constantFrom("float32", real),
      start: fc.nat(3),
      step: fc.constantFrom(1, 2, -1),
      isTurned: fc.boolean(),
    });
    const viewOn = (array, { start, step, isTurned }) =>
      slice(
        isTurned ? transpose(array) : array,
        [start, start + 4],
        step > 0 ? [start, start + 6 * step, step] : [start + 6, start, -1],
      );
    const property = fc.property(side, side, fc.boolean(), (from, to, isOneArray) => {
      const make = ({ where, dtype }) => copy(counting([15, 15]), { dtype, device: where });
      const source = make(from);
      const target = isOneArray ? source : make(to);
      const moved = valuesOf(viewOn(counting([15, 15]), from));
      const expected = tabulate(225, Number);
      valuesOf(viewOn(counting([15, 15]), to)).forEach((place, i) => (expected[place] = moved[i]));
      expect(copy(viewOn(source, from), { out: viewOn(target, to) }).shape).toEqual(shape);
      expect(valuesOf(target)).toEqual(expected);
    });
    fc.assert(property, { seed: 1, numRuns: 150 });
  });

  it.each([undefined, device])("give the two parts of complex values, even crosswise", (where) => {
    const z = copy(complexArray(narrow([1, 2, 3, 4, 5, 6])), { device: where });
    const [re, im] = [new Float32Array(3), new Float32Array(3)];
    copy(z, { out: { re, im } });
    expect([...re, ...im]).toEqual([1, 3, 5, 2, 4, 6]);
    copy(z, { out: { re: imagPart(z), im: realPart(z) } });
    expect(valuesOf(z)).toEqual([2, 1, 4, 3, 6, 5]);
  });

  it("may be both input and out, wherever a view starts", () => {
    for (const start of [0, 1, 2, 3]) {
      using x = copy(counting([8]), { dtype: "float32", device });
      const view = slice(x, [start, start + 4]);
      manycore.fftshift(view, { out: view });
      const shifted = [2, 3, 0, 1].map((i) => start + i);
      expect(valuesOf(x)).toEqual(tabulate(8, Number).toSpliced(start, 4, ...shifted));
    }
  });

  const matrix = { lower: -1, diagonal: 4, upper: -1 };
  const solvers = {
    dctn: (x, out) => manycore.dctn(x, { out }),
    rfft: (x, out) => manycore.irfft(manycore.rfft(x), { out }),
    fftshift: (x, out) => manycore.fftshift(x, { out }),
    convolve: (x, out) => manycore.convolve(x, slice(x, [1, 3], [1, 4]), { mode: "same", out }),
    tridiagonal: (x, out) =>
      manycore.solveTridiagonal({ ...matrix, lower: slice(x, 1) }, x, { out }),
    poisson: (x, out) => manycore.solvePoisson(x, { boundary: "neumann", out }).solution,
  };
  const windows = [
    (array) => reshape(slice(reshape(array, [-1]), [1, 1 + 6 * 16]), [6, 16]),
    (array) => slice(array, [1, 7], [3, 19]),
    (array) => transpose(slice(array, [19, 3, -1], [0, 12, 2])),
  ];

  it.each(Object.entries(solvers))(
    "are taken by %s in any view, as input and as out",
    (_, solve) => {
      const fill = (seed) => realArray(uniform(400, seed, Float32Array), [20, 20]);
      windows.forEach((from, which) => {
        const to = windows[(which + 1) % windows.length];
        const expected = fill(2);
        solve(from(fill(1)), to(expected));
        using x = toDevice(fill(1), device);
        using y = toDevice(fill(2), device);
        solve(from(x), to(y));
        valuesOf(y).forEach((value, i) => expect(value).toBeCloseTo(expected.data[i], 3));
      });
    },
  );

  it("queue their transforms on a GPU, and are waited for by a read", () => {
    const kinds = [];
    const x = toDevice(complexArray(narrow([1, 0, 0, 0, 0, 0, 0, 0])), device);
    const options = { out: x, norm: "ortho" };
    const step = () => copy(manycore.fft(manycore.fftshift(x, { out: x }), options), { out: x });
    step();
    const { perform } = device;
    device.perform = (command) => (kinds.push(command.kind), perform.call(device, command));
    try {
      // Enough to pass the limit on the queue's length. Eight steps are the identity.
      for (let i = 1; i < 8 * 50; i++) step();
      zeros("float32", [3], { device }).dispose();
    } finally {
      device.perform = perform;
    }
    expect(kinds.filter((kind) => kind === "wait" || kind === "copy")).toEqual([]);
    manycore.synchronize(device);
    valuesOf(x).forEach((value, i) => expect(value).toBeCloseTo(Number(i === 0), digits(10)));
  });

  it("may still have calls queued when the process ends", () => {
    const script = `import * as m from "manycore";
      const x = m.zeros("complex64", [64, 4096], { device: await m.openDevice("${device.name}") });
      for (let i = 0; i < 20; i++) m.fft(x, { out: x });`;
    // Whether an exit meets the driver at work is a matter of chance.
    for (let run = 0; run < 4; run++) {
      const ended = spawnSync(process.execPath, ["--input-type=module", "-e", script], {
        encoding: "utf8",
      });
      expect(ended).toMatchObject({ status: 0, stderr: "" });
    }
  });
});
