/** What the sweep is made of: calls on random input, and SciPy's way to do the same. */
import { product, tabulate } from "../../src/array/arithmetic.ts";
import { arrayClassOf, partsOf, type DType, type RealDType } from "../../src/array/dtype.ts";
import { packedStride } from "../../src/array/ndarray.ts";
import type { ArrayInput, DeviceOptions, NdArray } from "../../src/index.ts";

export interface Call {
  /** What was drawn, for the case's name. */
  readonly title: string;
  /** Made only when the case runs. SciPy gets the same views, under the same names. */
  readonly views: Record<string, View>;
  /** Does any planning, and returns what is timed. SciPy knows the same `folder` by that name. */
  ours(
    arrays: Record<string, NdArray>,
    options: DeviceOptions,
    folder: string,
  ): () => ArrayInput | Promise<unknown>;
  /** Our answer, where the timed call does not return it. */
  answer?(folder: string): Promise<ArrayInput>;
  /** A Python expression, and statements to run once before it. */
  readonly scipy: string;
  readonly scipySetUp?: string;
  /** Other expressions with the same answer, by name. The quickest counts. */
  readonly otherWays?: Record<string, string>;
  /** SciPy's answer, where `scipy` does not give it. */
  readonly scipyAnswer?: string;
  /** Where the answer is an estimate, or the problem may be ill-conditioned. */
  readonly tolerance?: number;
}

/** Draws a call on about `size` elements. */
export type Drawer = (draw: Draw, size: number, precision: RealDType) => Call;

export interface View {
  readonly title: string;
  make(): NdArray;
}

const layouts = ["packed", "packed", "packed", "misaligned", "strided", "reversed", "Fortran"];

/** Random choices from one seed. */
export class Draw {
  constructor(readonly random: () => number) {}

  pick<const T>(choices: readonly T[]): T {
    return choices[Math.floor(this.random() * choices.length)];
  }

  axis(rank: number): number {
    return this.pick(tabulate(rank, Number));
  }

  /** Lengths of at least 3 whose product is near `size`. Few are smooth, and some are tiny. */
  shape(size: number, rank: number): number[] {
    if (rank > 1 && this.random() < 0.25) {
      const tiny = this.pick([3, 4, 5, 6, 7, 9]);
      return this.shape(size / tiny, rank - 1).toSpliced(this.axis(rank), 0, tiny);
    }
    const weights = tabulate(rank, () => 0.1 + this.random());
    const total = weights.reduce((a, b) => a + b);
    return weights.map((weight) => Math.max(3, Math.round(size ** (weight / total))));
  }

  /** An array of values in (shift − 1, shift + 1), packed or not. */
  view(dtype: DType, shape: number[], shift = 0, layout = this.pick(layouts)): View {
    const packed =
      layout === "Fortran" ? packedStride(shape.toReversed()).reverse() : packedStride(shape);
    const step = { strided: 2, reversed: -1 }[layout] ?? 1;
    const offset = { misaligned: 1, reversed: product(shape) - 1 }[layout] ?? 0;
    const make = (): NdArray => {
      const length = product(shape) * Math.abs(step) + Number(layout === "misaligned");
      const data = new (arrayClassOf(dtype))(length * partsOf(dtype));
      for (let i = 0; i < data.length; i++) data[i] = shift + 2 * this.random() - 1;
      if (layout === "packed") return { data, dtype, shape };
      return { data, dtype, shape, stride: packed.map((each) => each * step), offset };
    };
    return { title: `${shape.join("x")} ${dtype} ${layout}`, make };
  }
}

/** Options as Python's keyword arguments, each after a comma. */
export function keywords(options: object): string {
  return Object.entries(options)
    .map(([key, value]) => `, ${key}=${JSON.stringify(value)}`)
    .join("");
}
