import type { DeviceOptions } from "../../../src/index.ts";
import type { Comparison, Contender } from "../../case.ts";
import type { Draw } from "./matrices.ts";

export type Sides = Omit<Comparison, "tolerance">;

export interface Call {
  /** What was drawn, for the case's name. */
  readonly title: string;
  /** `folder` is empty, and is removed afterwards. */
  sides(options: DeviceOptions & { threads: number }, folder: string): Promise<Sides>;
}

export interface Drawer {
  readonly sizes: readonly number[];
  draw(draw: Draw, size: number): Call;
}

export const entryCounts = [100, 5000, 1e5, 1e6];
export const squareSides = [30, 150, 700, 2000, 6000];

/** A call on the rows of a matrix of any kind, with about each of `sizes` entries. */
export function onRows(
  sizes: readonly number[],
  sides: (rows: number[][], columns: number, folder: string) => Promise<Sides>,
): Drawer {
  return {
    sizes,
    draw(draw, size) {
      const { title, rows, columnCount } = draw.withEntries(size);
      return { title, sides: (_, folder) => sides(rows(), columnCount, folder) };
    },
  };
}

/** Our side of a comparison. */
export function ours<T>(
  run: () => T | Promise<T>,
  error: (result: T) => number | Promise<number>,
): Contender {
  return {
    name: "manycore",
    run() {
      const result = run();
      return result instanceof Promise ? result.then(() => {}) : undefined;
    },
    error: async () => error(await run()),
  };
}
