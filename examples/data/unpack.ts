/** The two sieve matrices in this folder, which are stored compressed. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { brotliDecompressSync } from "node:zlib";

/** Unpacks them into `folder`, and returns the paths to give `readBitMatrix` or the command. */
export function unpackSieveMatrices(folder: string): { cado: string; msieve: string } {
  const [cado, , msieve] = ["c60.sparse.bin", "c60.dense.bin", "msieve.dat.mat"].map((name) => {
    const packed = readFileSync(new URL(`${name}.br`, import.meta.url));
    writeFileSync(join(folder, name), brotliDecompressSync(packed));
    return join(folder, name);
  });
  return { cado, msieve };
}
