import { checkChoice } from "../../array/checks.ts";
import type { ClusterOptions } from "../../array/communicator.ts";
import { ArgumentError } from "../../array/errors.ts";
import type { NullBasis } from "../../gf2/index.ts";
import { LinesBuilder, type Lines } from "../../gf2/lines.ts";
import { Team } from "../../gf2/ranks/team.ts";
import { SieveLaw, type SieveLikeOptions } from "../../gf2/sieve-like.ts";
import { failure, type OpenFile } from "../files.ts";
import { withOutputFile } from "../output-file.ts";
import { withSharedOutputFile } from "../shared-output.ts";
import { encodeCadoRows } from "./cado.ts";
import { matrixMarketHeader } from "./matrix-market.ts";
import { msieveHeaderWords } from "./msieve.ts";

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
  { format = basisFormatOf(path), cluster }: WriteNullBasisOptions = {},
): Promise<void> {
  checkFits(checkChoice(format, "format", ["words", "matrix-market"]), basis.count);
  const team = new Team(cluster);
  await withSharedOutputFile(cluster, path, async (file) => {
    if (format === "words") file.write(8 * team.prefixSum(basis.length).before, basis.words());
    else writeCoordinates(file, team, basis);
    // The caller may now drop its checkpoints, so the result has to outlast a power cut.
    await file.handle.sync().catch(failure("write", path));
  });
}

function writeCoordinates(file: OpenFile, team: Team, basis: NullBasis): void {
  const rows = team.prefixSum(basis.length);
  const textOf = (k: number): string =>
    basis
      .vector(k)
      .map((index) => `${rows.before + index + 1} ${k + 1}\n`)
      .join("");
  let entries = 0;
  for (const vector of basis) entries += vector.length;
  const header = matrixMarketHeader(rows.total, basis.count, team.prefixSum(entries).total);
  if (team.isRoot) file.write(0, Buffer.from(header));
  for (let k = 0, position = header.length; k < basis.count; k++) {
    const text = Buffer.from(textOf(k));
    const bytes = team.prefixSum(text.length);
    file.write(position + bytes.before, text);
    position += bytes.total;
  }
}

export const generatedFormats = ["cado", "msieve", "matrix-market"] as const;
export type GeneratedFormat = (typeof generatedFormats)[number];

const rowsAtOnce = 2 ** 12;
/** The header is written last, when the entries are known, over a line of this length. */
const textHeaderBytes = 128;

/**
 * Streams a sieve-like matrix to a file, and returns its size. msieve's format and Matrix Market get
 * the transpose, so that in every format the kernel wanted is the default one.
 */
export function writeSieveLike(
  path: string,
  format: GeneratedFormat,
  options: SieveLikeOptions,
  onProgress?: (fraction: number) => void,
): Promise<{ rows: number; columns: number; entries: number }> {
  const law = new SieveLaw(options);
  const { rows, columns } = law;
  return withOutputFile(path, async (file) => {
    let position = { cado: 0, msieve: 4 * msieveHeaderWords, "matrix-market": textHeaderBytes }[
      format
    ];
    let entries = 0;
    for (let first = 0; first < rows; first += rowsAtOnce) {
      const builder = new LinesBuilder();
      for (let row = first; row < Math.min(rows, first + rowsAtOnce); row++)
        law.addRow(builder, row);
      const lines = builder.finish(columns);
      // With no dense rows, msieve's columns are laid out as CADO-NFS's rows are.
      const data = format === "matrix-market" ? coordinatesOf(lines, first) : encodeCadoRows(lines);
      await file.writeAsync(position, data);
      [position, entries] = [position + data.byteLength, entries + lines.entries];
      onProgress?.((first + lines.count) / rows);
    }
    if (format === "msieve") file.write(0, Uint32Array.of(columns, 0, rows));
    if (format === "matrix-market") {
      const header = matrixMarketHeader(columns, rows, entries).trimEnd();
      file.write(0, Buffer.from(`${header.padEnd(textHeaderBytes - 1)}\n`));
    }
    return { rows, columns, entries };
  });
}

function coordinatesOf(columns: Lines, first: number): Buffer {
  let text = "";
  columns.forEach((column, indices, start, end) => {
    for (let i = start; i < end; i++) text += `${indices[i] + 1} ${first + column + 1}\n`;
  });
  return Buffer.from(text);
}
