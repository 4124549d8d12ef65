/**
 * Files. Node only, and asynchronous.
 *
 * @module manycore/io
 */
export { readCsv, writeCsv } from "./csv-array.ts";
export { readTridiagonalCsv, type TridiagonalSystem } from "./csv-system.ts";
export { fftFile, type FftFileOptions, type FftFileResult } from "./fft-file.ts";
export { FileError } from "./files.ts";
export * from "./gf2/index.ts";
export { readNpy, writeNpy } from "./npy.ts";
