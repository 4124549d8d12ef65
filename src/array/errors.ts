/** The base of every error that manycore throws on purpose. */
export class ManycoreError extends Error {
  override name = "ManycoreError";
}

/** A call was given a value, shape or option that it cannot take. */
export class ArgumentError extends ManycoreError {
  override name = "ArgumentError";
}

/** A file is truncated, damaged, too large or of another kind than expected. */
export class FormatError extends ManycoreError {
  override name = "FormatError";
}

/** The input is well formed but has no answer that can be trusted. */
export class SolveError extends ManycoreError {
  override name = "SolveError";
}

/** A device is absent, lacks a capability or failed. */
export class DeviceError extends ManycoreError {
  override name = "DeviceError";
}

/** A device has too little memory for the job. */
export class OutOfMemoryError extends DeviceError {
  override name = "OutOfMemoryError";
}

/** The system took a WebGPU device away, and with it every array and plan there. */
export class DeviceLostError extends DeviceError {
  override name = "DeviceLostError";
}

/** MPI is absent, is not the launcher's, or failed. */
export class ClusterError extends ManycoreError {
  override name = "ClusterError";
}

/** The message of anything that was thrown. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A short description of a caller's value, for the "given" half of a message. */
export function describeValue(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (Array.isArray(value) && value.length <= 8) return `[${value.map(describeValue).join(", ")}]`;
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  return `an object of type ${Object.prototype.toString.call(value).slice(8, -1)}`;
}

/** The error for an argument that is not what a function takes. */
export function unexpected(name: string, value: unknown, expected: string): ArgumentError {
  return new ArgumentError(`${name} is ${describeValue(value)}; expected ${expected}`);
}
