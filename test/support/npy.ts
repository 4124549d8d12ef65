import { truncateSync, writeFileSync } from "node:fs";
import { product } from "../../src/array/arithmetic.ts";
import { bytesOf } from "../../src/array/dtype.ts";
import { formatNpyHeader } from "../../src/io/npy-header.ts";

/** A .npy file of zeros after `first`, sparse so that any size is made at once. */
export function writeZeros(path, dtype, shape, first = new Float64Array(0)) {
  const header = formatNpyHeader(dtype, shape);
  writeFileSync(path, Buffer.concat([header, new Uint8Array(first.buffer)]));
  truncateSync(path, header.length + product(shape) * bytesOf(dtype));
}
