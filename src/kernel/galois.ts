/** A product over GF(2): one instruction where the target has it, plain bit operations elsewhere. */
import { tabulate } from "../array/arithmetic.ts";
import { Lanes } from "./lanes.ts";
import type { U64 } from "./types.ts";

const lowBits = 0x0101010101010101n;

/**
 * Multiplies each byte of `bytes` by the 8 × 8 bit matrix in the same lane of `matrices`, as x86's
 * GF2P8AFFINEQB does: bit i of a result is the parity of that byte AND byte 7 − i of the matrix.
 */
export function affineBytes(bytes: Lanes<U64>, matrices: Lanes<U64>): Lanes<U64> {
  const { recorder, value } = bytes;
  if (recorder.has("gfni") && bytes.lanes > 1) {
    const args = [value, matrices.broadcast(bytes.lanes).value];
    return new Lanes(recorder, recorder.value({ kind: "affineBytes" }, value.type, args));
  }
  const resultBits = tabulate(8, (bit) => {
    const row = matrices.shr(8 * (7 - bit)).and(0xff);
    const terms = bytes.and(row.mul(lowBits));
    const parity = [4, 2, 1].reduce((sum, shift) => sum.xor(sum.shr(shift)), terms);
    return parity.and(lowBits).shl(bit);
  });
  return resultBits.reduce((a, b) => a.or(b));
}
