export { checkpointFolder } from "./checkpoint-folder.ts";
export { readBitMatrix, type BitMatrixFormat, type ReadBitMatrixOptions } from "./read.ts";
export { writeNullBasis, type NullBasisFormat, type WriteNullBasisOptions } from "./write.ts";
