/** Blocks on the host, where each word is its low and its high half. */

export interface Rows {
  readonly bits: Uint32Array;
  readonly first: number;
  readonly stride: number;
}

export function packedRows(bits: Uint32Array, halves: number): Rows {
  return { bits, first: 0, stride: halves };
}

/** Adds `halves` of each row, until either side has no more rows. */
export function addRows(target: Rows, source: Rows, halves: number): void {
  const [sums, terms] = [target.bits, source.bits];
  let [to, from] = [target.first, source.first];
  for (; to < sums.length && from < terms.length; to += target.stride, from += source.stride) {
    for (let half = 0; half < halves; half++) sums[to + half] ^= terms[from + half];
  }
}

export function isZero(halves: Uint32Array): boolean {
  let bits = 0;
  for (let i = 0; i < halves.length; i++) bits |= halves[i];
  return bits === 0;
}

/** Writes where the ones lie in `count` halves from `first` on, and returns how many there are. */
export function listOnes(
  halves: Uint32Array,
  first: number,
  count: number,
  positions: Uint32Array,
): number {
  let length = 0;
  for (let half = 0; half < count; half++) {
    for (let bits = halves[first + half] | 0; bits !== 0; bits &= bits - 1) {
      positions[length++] = 32 * half + 31 - Math.clz32(bits & -bits);
    }
  }
  return length;
}
