/** Roots of unity, as accurate as the sine and cosine of a small angle. */
import type { FloatArray } from "../../array/dtype.ts";
import { f32, type Float } from "../../kernel/index.ts";

export interface Root {
  readonly re: number;
  readonly im: number;
}

/**
 * exp(2πi·turns / total). The angle is reduced to the first octant in whole numbers. The only
 * rational sines are 0, ±½ and ±1 (Niven), so every part that a float can hold is exact.
 */
export function root(turns: number, total: number): Root {
  const eighths = 8 * (turns < 0 ? total - (-turns % total) : turns % total);
  const quadrant = Math.round(eighths / (2 * total));
  const rest = eighths - 2 * total * quadrant;
  const isDiagonal = Math.abs(rest) === total;
  const isTwelfth = 3 * Math.abs(rest) === 2 * total;
  const angle = (Math.PI / 4) * (rest / total);
  const cos = isDiagonal ? Math.SQRT1_2 : isTwelfth ? Math.sqrt(0.75) : Math.cos(angle);
  const sin =
    isDiagonal || isTwelfth ? Math.sign(rest) * (isDiagonal ? cos : 0.5) : Math.sin(angle);
  const [re, im] = quadrant % 2 === 0 ? [cos, sin] : [-sin, cos];
  return quadrant % 4 < 2 ? { re, im } : { re: -re, im: -im };
}

/** `root(turnsAt(j), total)` for j below `count`, interleaved. */
export function rootTable(
  count: number,
  total: number,
  turnsAt: (j: number) => number,
): Float64Array {
  const values = new Float64Array(2 * count);
  for (let j = 0; j < count; j++) {
    const { re, im } = root(turnsAt(j), total);
    values[2 * j] = re;
    values[2 * j + 1] = im;
  }
  return values;
}

/** The same for `count` vectors, each as `lanes` real parts and then as many imaginary ones. */
export function splitRootTable(
  count: number,
  lanes: number,
  total: number,
  turnsAt: (vector: number, lane: number) => number,
): Float64Array {
  const values = new Float64Array(2 * count * lanes);
  for (let vector = 0; vector < count; vector++) {
    for (let lane = 0; lane < lanes; lane++) {
      const { re, im } = root(turnsAt(vector, lane), total);
      values[2 * vector * lanes + lane] = re;
      values[(2 * vector + 1) * lanes + lane] = im;
    }
  }
  return values;
}

/** Tables of one length, end to end. */
export function joined(tables: readonly Float64Array[]): Float64Array {
  const values = new Float64Array(tables.length * (tables.at(0)?.length ?? 0));
  tables.forEach((table, position) => values.set(table, position * table.length));
  return values;
}

/** Values rounded to a kernel's precision. */
export function floatsOf(type: Float, values: Float64Array): FloatArray {
  return type === f32 ? new Float32Array(values) : values;
}
