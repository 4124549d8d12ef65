import { checkChoice } from "../../array/checks.ts";
import type { ClusterOptions } from "../../array/communicator.ts";
import { ArgumentError } from "../../array/errors.ts";
import { checkOptions } from "../../call/index.ts";
import type { NullBasis } from "../../gf2/index.ts";
import { Ranks } from "../../gf2/ranks/ranks.ts";
import { failure, type OpenFile } from "../files.ts";
import { withSharedOutputFile } from "../shared-output.ts";
import { coordinateBytes, CoordinateWriter, matrixMarketHeader } from "./coordinates.ts";

/** `"words"` is CADO-NFS's `W` and msieve's `.dep`: a u64 for each index, with vector k in bit k. */
export type NullBasisFormat = "words" | "matrix-market";

export interface WriteNullBasisOptions extends ClusterOptions {
  /** By default `"matrix-market"`, with a column for each vector, if the name ends in `.mtx`. */
  format?: NullBasisFormat;
}

export function basisFormatOf(path: string): NullBasisFormat {
  return /\.mtx$/i.test(path) ? "matrix-market" : "words";
}

export function checkFits(format: NullBasisFormat, count: number): void {
  if (format !== "words" || count <= 64) return;
  throw new ArgumentError(
    `a sieve's kernel file holds 64 vectors, not ${count}; write a .mtx file`,
  );
}

/** Writes the vectors. On a cluster, each rank writes its own entries. */
export async function writeNullBasis(
  path: string,
  basis: NullBasis,
  options: WriteNullBasisOptions = {},
): Promise<void> {
  options = checkOptions(options, { format: true, cluster: true });
  const { format = basisFormatOf(path), cluster } = options;
  checkFits(checkChoice(format, "format", ["words", "matrix-market"]), basis.count);
  const ranks = new Ranks(cluster);
  await withSharedOutputFile(cluster, path, async (file) => {
    if (format === "words") file.write(8 * ranks.prefixSum(basis.length).before, basis.words());
    else writeCoordinates(file, ranks, basis);
    // The caller may now drop its checkpoints, so the result has to outlast a power cut.
    await file.handle.sync().catch(failure("write", path));
  });
}

function writeCoordinates(file: OpenFile, ranks: Ranks, basis: NullBasis): void {
  const rows = ranks.prefixSum(basis.length);
  let [entries, bytes] = [0, 0];
  basis.forEachEntry((index, k) => {
    entries++;
    bytes += coordinateBytes(rows.before + index, k);
  });
  const header = matrixMarketHeader(rows.total, basis.count, ranks.prefixSum(entries).total);
  if (ranks.isRoot) file.write(0, Buffer.from(header));
  const writer = new CoordinateWriter(file, header.length + ranks.prefixSum(bytes).before);
  basis.forEachEntry((index, k) => writer.add(rows.before + index, k));
  writer.flush();
}
