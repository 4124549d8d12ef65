import { absorb, mix } from "./random.ts";
import type { SharedMatrix } from "./ranks/shared-matrix.ts";
import { add } from "./ranks/ranks.ts";

/**
 * Names a run by 64 bits of its matrix and settings, so that it finds its own checkpoints. Being a
 * sum over the columns, it does not depend on which rank holds which.
 */
export function fingerprint(matrix: SharedMatrix, settings: readonly number[]): string {
  const sums = new Uint32Array(2);
  matrix.columns.forEach((list, indices, start, end) => {
    const column = mix(matrix.firstColumn + list + 1);
    let [low, high] = [0, 0];
    for (let entry = start; entry < end; entry++) {
      const hash = mix(indices[entry] ^ column);
      low = (low + hash) | 0;
      high = (high + Math.imul(hash ^ (hash >>> 15), column | 1)) | 0;
    }
    sums[0] += mix(low + column);
    sums[1] += mix(high ^ column);
  });
  matrix.ranks.reduce(sums, add);
  const numbers = [matrix.rowCount, matrix.columnCount, ...settings];
  const halves = [...sums].map((sum) => numbers.reduce(absorb, sum) >>> 0);
  return halves.map((half) => half.toString(16).padStart(8, "0")).join("");
}
