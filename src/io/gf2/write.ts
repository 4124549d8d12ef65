import { checkChoice } from "../../array/checks.ts";
import type { ClusterOptions } from "../../array/communicator.ts";
import { ArgumentError } from "../../array/errors.ts";
import { checkOptions } from "../../call/index.ts";
import { checkBitMatrix, type BitMatrix } from "../../gf2/bit-matrix.ts";
import type { NullBasis } from "../../gf2/index.ts";
import { Ranks } from "../../gf2/ranks/ranks.ts";
import type { OpenFile } from "../files.ts";
import { withOutputFile } from "../output-file.ts";
import { withSharedOutputFile } from "../shared-output.ts";
import { writeAlist } from "./alist.ts";
import { coordinateBytes, NumberWriter, matrixMarketHeader } from "./coordinates.ts";

/**
 * `"words"` is CADO-NFS's `W` and msieve's `.dep`: a u64 for each index, with vector k in bit k.
 * `"matrix-market"` has a column for each vector, and `"alist"` a row, as a generator matrix does.
 */
export type NullBasisFormat = "words" | "matrix-market" | "alist";

export interface WriteNullBasisOptions extends ClusterOptions {
  /** By default `"words"`, unless the name ends in `.mtx` or `.alist`. */
  format?: NullBasisFormat;
}

export interface WriteBitMatrixOptions {
  /** By default `"matrix-market"`, unless the name ends in `.alist`. */
  format?: "matrix-market" | "alist";
}

/** The format that the ending of a name asks for, if any. */
export function textFormatOf(path: string): WriteBitMatrixOptions["format"] {
  if (/\.alist$/i.test(path)) return "alist";
  return /\.mtx$/i.test(path) ? "matrix-market" : undefined;
}

export function checkFits(format: NullBasisFormat, count: number, ranks: Ranks): void {
  if (format === "alist" && ranks.size > 1) {
    throw new ArgumentError("a cluster cannot write an alist; write a .mtx file");
  }
  if (format !== "words" || count <= 64) return;
  throw new ArgumentError(
    `a sieve's kernel file holds 64 vectors, not ${count}; write a .mtx file`,
  );
}

/** Writes a matrix as Matrix Market or as an alist. */
export async function writeBitMatrix(
  path: string,
  matrix: BitMatrix,
  options: WriteBitMatrixOptions = {},
): Promise<void> {
  const { format = textFormatOf(path) ?? "matrix-market" } = checkOptions(options, {
    format: true,
  });
  checkChoice(format, "format", ["matrix-market", "alist"]);
  const { rowCount, columnCount } = checkBitMatrix(matrix);
  await withOutputFile(path, (file) => {
    if (format === "alist") writeAlist(file, matrix);
    else writeCoordinates(file, new Ranks(), matrix, [rowCount, columnCount]);
    return Promise.resolve();
  });
}

/** Writes the vectors. On a cluster, each rank writes its own entries. */
export async function writeNullBasis(
  path: string,
  basis: NullBasis,
  options: WriteNullBasisOptions = {},
): Promise<void> {
  options = checkOptions(options, { format: true, cluster: true });
  const { format = textFormatOf(path) ?? "words", cluster } = options;
  const ranks = new Ranks(cluster);
  checkFits(checkChoice(format, "format", ["words", "matrix-market", "alist"]), basis.count, ranks);
  await withSharedOutputFile(cluster, path, async (file) => {
    if (format === "words") file.write(8 * ranks.prefixSum(basis.length).before, basis.words());
    else if (format === "alist") writeAlist(file, basis.toMatrix());
    else writeCoordinates(file, ranks, basis, [basis.length, basis.count]);
    // The caller may now drop its checkpoints, so the result has to outlast a power cut.
    await file.sync();
  });
}

/** Each rank has a run of the rows. */
function writeCoordinates(
  file: OpenFile,
  ranks: Ranks,
  ones: Pick<BitMatrix, "forEachEntry">,
  [rowCount, columnCount]: [number, number],
): void {
  const rows = ranks.prefixSum(rowCount);
  let [entries, bytes] = [0, 0];
  ones.forEachEntry((row, column) => {
    entries++;
    bytes += coordinateBytes(rows.before + row, column);
  });
  const header = matrixMarketHeader(rows.total, columnCount, ranks.prefixSum(entries).total);
  if (ranks.isRoot) file.write(0, Buffer.from(header));
  file.position = header.length + ranks.prefixSum(bytes).before;
  const writer = new NumberWriter(file);
  ones.forEachEntry((row, column) => writer.addCoordinates(rows.before + row, column));
  writer.flush();
}
