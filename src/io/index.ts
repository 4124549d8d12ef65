export { FileError } from "./files.ts";
export * from "./gf2/index.ts";
export { readNpy, writeNpy } from "./npy.ts";
