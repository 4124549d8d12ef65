/** Roots of unity, within 0.52·2⁻⁵³ in each part, and the same on every engine. */
import type { FloatArray } from "../../array/dtype.ts";
import { f32, type Float } from "../../kernel/index.ts";

export interface Root {
  readonly re: number;
  readonly im: number;
}

/** A root is the nearest of this many, turned by a small angle. They include eighths and twelfths. */
const nodes = 384;
/** cos(2π / nodes), in units of 2⁻¹²⁸. */
const firstCosine = 0xfff73a2ab30b768dfcf446e142ede6d8n;

/** The cosine of each node as the sum of two floats, by Chebyshev's recurrence. */
function nodeCosines(): Float64Array {
  const cosines = new Float64Array(2 * nodes);
  let [before, cosine] = [firstCosine, 1n << 128n];
  for (let node = 0; node < nodes; node++) {
    // Rounding off the recurrence's own error makes 0, ½ and 1 exact.
    const rounded = (cosine + (1n << 31n)) >> 32n;
    const high = Number(rounded);
    cosines.set([high / 2 ** 96, Number(rounded - BigInt(high)) / 2 ** 96], 2 * node);
    [before, cosine] = [cosine, ((firstCosine * cosine) >> 127n) - before];
  }
  return cosines;
}

const cosines = nodeCosines();

/** Writes exp(2πi·turns / total), for a total below 2⁴⁴, to `at` and `at + gap`. */
export function writeRoot(
  values: Float64Array,
  at: number,
  gap: number,
  turns: number,
  total: number,
): void {
  const whole = Math.abs(turns) > total ? turns % total : turns;
  const nearest = Math.floor((whole / total) * nodes + 0.5);
  // This difference is exact. Its fractions keep an engine from first trying it in 32 bits.
  const rest = whole * (nodes / 256) - (nearest / 256) * total;
  const x = (rest / total) * ((512 * Math.PI) / nodes);
  const square = x * x;
  const sine = x - x * square * (1 / 6 - square * (1 / 120 - square * (1 / 5040)));
  const versine = square * (1 / 2 - square * (1 / 24 - square * (1 / 720)));
  const node = (nearest | 0) + 2 * nodes;
  const re = 2 * (node % nodes);
  const im = 2 * ((node - nodes / 4) % nodes);
  values[at] = cosines[re] + (cosines[re + 1] - cosines[re] * versine - cosines[im] * sine);
  values[at + gap] = cosines[im] + (cosines[im + 1] - cosines[im] * versine + cosines[re] * sine);
}

/** exp(2πi·turns / total). Every part that a float can hold is exact: 0, ±½ and ±1 (Niven). */
export function root(turns: number, total: number): Root {
  const [re, im] = rootTable(1, total, () => turns);
  return { re, im };
}

/** `root(turnsAt(j), total)` for j below `count`, interleaved. */
export function rootTable(
  count: number,
  total: number,
  turnsAt: (j: number) => number,
): Float64Array {
  const values = new Float64Array(2 * count);
  for (let j = 0; j < count; j++) writeRoot(values, 2 * j, 1, turnsAt(j), total);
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
      writeRoot(values, 2 * vector * lanes + lane, lanes, turnsAt(vector, lane), total);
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
