/** The matrices to solve, as files in a scratch folder, and the check of a kernel file. */
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { planBitProduct, type BitMatrix } from "../../src/index.ts";

/** The archive of CADO-NFS's RSA-100 matrix, if this machine has it. */
export function rsa100Archive(): string | undefined {
  const path = join(process.env.MANYCORE_SHARED ?? "", "data", "cado-c100.tar.xz");
  return existsSync(path) ? path : undefined;
}

/** Returns the path of the sparse file. */
export function unpackRsa100(archive: string, folder: string): string {
  const names = execFileSync("tar", ["-xvf", archive, "-C", folder], { encoding: "utf8" });
  return join(
    folder,
    names.split("\n").find((name) => name.endsWith(".sparse.bin"))!,
  );
}

/** The rows of the product that are not zero, plus the independent vectors short of `least`. */
export function kernelError(matrix: BitMatrix, path: string, least: number): number {
  const block = new BigUint64Array(new Uint8Array(readFileSync(path)).buffer);
  const wrong = planBitProduct(matrix).run(block).filter(Boolean).length;
  const pivots: bigint[] = [];
  for (const word of block.subarray(0, 4096)) {
    const rest = pivots.reduce((sum, pivot) => ((sum ^ pivot) < sum ? sum ^ pivot : sum), word);
    if (rest !== 0n) pivots.push(rest);
  }
  return wrong + Math.max(0, least - pivots.length);
}
