/** The tables of Bluestein's method, which writes j·k as (j² + k² − (k − j)²) / 2. */
import { checkInteger } from "../../array/checks.ts";
import { getDevice, Program, slot } from "../../device/index.ts";
import { rootTable } from "../math/roots.ts";
import { fftPasses } from "./passes.ts";
import type { Sign } from "./problem.ts";

export interface Chirp {
  /** exp(sign·πi·j² / length), interleaved. It multiplies the input and the output. */
  readonly chirp: Float64Array;
  /** The forward transform of the chirp's conjugate, wrapped around `padded`, over `padded`. */
  readonly spectrum: Float64Array;
}

/** Its tables then take 12 GiB. */
const maxChirpLength = 2 ** 28;

/** `padded` is smooth, and at least 2·length − 2. */
export function chirpOf(length: number, padded: number, sign: Sign): Chirp {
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

/** Tables are made in float64 on the CPU, whatever the plan's own precision and device. */
function transformTable(values: Float64Array): void {
  const device = getDevice();
  const length = values.length / 2;
  const start = slot("update");
  const array = { start, dtype: "complex128", stride: [1] } as const;
  const passes = fftPasses(device.target, 1, {
    shape: [length],
    transforms: [{ axis: 0, kind: "complex" }],
    input: array,
    output: array,
    scale: 1 / length,
  });
  const launches = passes.map(({ launch }) => launch);
  new Program(device, [start], launches).run([values]);
}
