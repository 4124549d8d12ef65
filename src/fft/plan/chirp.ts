/** The tables of Bluestein's method, which writes j·k as (j² + k² − (k − j)²) / 2. */
import { checkInteger } from "../../array/checks.ts";
import { rootTable } from "../math/roots.ts";
import type { Sign } from "./problem.ts";

export interface Chirp {
  /** exp(sign·πi·j² / length), interleaved. It multiplies the input and the output. */
  readonly chirp: Float64Array;
  /** The forward transform of the chirp's conjugate, wrapped around `padded`, over `padded`. */
  readonly spectrum: Float64Array;
}

/** Replaces interleaved values by their forward transform, over their count. The planner gives it. */
export type TableTransform = (values: Float64Array) => void;

/** Its tables then take 12 GiB. */
const maxChirpLength = 2 ** 28;

/** `padded` is smooth, and at least 2·length − 2. */
export function chirpOf(
  length: number,
  padded: number,
  sign: Sign,
  transformTable: TableTransform,
): Chirp {
  checkInteger(length, "a length with a large prime factor", 1, maxChirpLength);
  // j² passes 2⁵³ for long lines, so it is kept modulo the period.
  let square = 0;
  const half = Math.floor(length / 2) + 1;
  const chirp = new Float64Array(2 * length);
  chirp.set(
    rootTable(half, 2 * length, (j) => {
      const turns = sign * square;
      square = (square + 2 * j + 1) % (2 * length);
      return turns;
    }),
  );
  // (length − j)² is j² + length², and length² makes a half turn if it is odd.
  const turn = length % 2 === 0 ? 1 : -1;
  for (let j = half; j < length; j++) {
    chirp[2 * j] = turn * chirp[2 * (length - j)];
    chirp[2 * j + 1] = turn * chirp[2 * (length - j) + 1];
  }
  const spectrum = new Float64Array(2 * padded);
  for (let j = 0; j < length; j++) {
    const mirror = j === 0 ? 0 : padded - j;
    spectrum[2 * j] = spectrum[2 * mirror] = chirp[2 * j];
    spectrum[2 * j + 1] = spectrum[2 * mirror + 1] = -chirp[2 * j + 1];
  }
  transformTable(spectrum);
  return { chirp, spectrum };
}
