import { OutOfMemoryError, SolveError } from "../array/errors.ts";

export function verificationFailure(): SolveError {
  return new SolveError("the vectors fail verification; the device or its memory may be faulty");
}

export function vectorsTooLarge(count: number, length: number, cause: unknown): OutOfMemoryError {
  const remedy = "ask for fewer with count";
  return new OutOfMemoryError(`${count} vectors of ${length} bits do not fit; ${remedy}`, {
    cause,
  });
}
