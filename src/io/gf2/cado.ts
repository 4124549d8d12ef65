/** CADO-NFS's matrices. A row is a set of relations, and the left kernel is wanted. */
import { existsSync, statSync } from "node:fs";
import { sum } from "../../array/arithmetic.ts";
import { FormatError } from "../../array/errors.ts";
import { BitMatrix } from "../../gf2/bit-matrix.ts";
import { ListsBuilder, maxDimension, type IndexLists } from "../../gf2/index-lists.ts";
import type { Ranks } from "../../gf2/ranks/ranks.ts";
import { readPiece, withInputFile, type OpenFile } from "../files.ts";
import { dimensionLimitOf } from "../dimension-limit.ts";
import { denseFileBeside, rowWeightsBeside, weightsPathOf } from "./companions.ts";
import { forEachRecord, largestOf, maxRecordEntries } from "./records.ts";
import { forEachLine, type TextLine } from "../text-lines.ts";

const recordFormat = { noun: "row", headerWords: 0, trailerWords: 0 } as const;
const discreteLogarithm =
  "holds a discrete-logarithm matrix, with coefficients; expected one over GF(2)";
/** No column is listed twice in a row. Checking the first rows catches a file of another kind. */
const bytesCheckedForRepeats = 2 ** 12;
const entriesCheckedForRepeats = 32;

/** Streams one file's rows into a sink, and returns its numbers of rows and columns. */
type RowReader = (file: OpenFile, sink: RowSink) => Promise<{ rows: number; columns: number }>;
/** `share` is the part of the file that comes before the row. */
type RowSink = (row: number, words: Uint32Array, start: number, end: number, share: number) => void;

/** The dense file's columns come first. Each rank keeps the rows in its share of the sparse file. */
async function readWithDense(file: OpenFile, ranks: Ranks, read: RowReader): Promise<BitMatrix> {
  const densePath = denseFileBeside(file.path);
  const heavy = new ListsBuilder();
  const keepHeavy: RowSink = (_, words, start, end) => {
    heavy.addRange(words, start, end);
    heavy.endList();
  };
  const dense =
    densePath === undefined
      ? undefined
      : await withInputFile(densePath, (each) => read(each, keepHeavy));
  const heavyRows = heavy.finish(dense?.columns ?? 0);

  const builder = new ListsBuilder(heavyRows.entries + file.byteLength / 4 / ranks.size);
  const addHeavy: Parameters<IndexLists["forEach"]>[0] = (_, indices, start, end) =>
    builder.addRange(indices, start, end);
  const { rows, columns } = await read(file, (row, words, start, end, share) => {
    if (Math.floor(share * ranks.size) !== ranks.rank) return;
    if (dense !== undefined) heavyRows.forEach(addHeavy, row, row + 1);
    builder.addRange(words, start, end, heavyRows.width);
    builder.endList();
  });
  if (dense !== undefined && dense.rows !== rows) {
    const cause = "one of them is truncated or from another job";
    throw new FormatError(
      `${file.path} has ${rows} rows and ${densePath} has ${dense.rows}; ${cause}`,
    );
  }
  return new BitMatrix(builder.finish(heavyRows.width + columns), "rows", "left");
}

export function readCadoBinary(file: OpenFile, ranks: Ranks): Promise<BitMatrix> {
  return readWithDense(file, ranks, async (each, sink) => {
    try {
      return await readBinaryRows(each, sink);
    } catch (error) {
      if (!(error instanceof FormatError) || !startsWithCoefficients(each)) throw error;
      throw new FormatError(`${each.path} ${discreteLogarithm}`);
    }
  });
}

/** The file has no header. The files of weights beside it, where they exist, give its size. */
const readBinaryRows: RowReader = async (file, sink) => {
  const columnWeights = weightsIn(weightsPathOf(file.path, "cw"));
  const limit =
    columnWeights === undefined || columnWeights.count > maxDimension
      ? dimensionLimitOf(file)
      : { most: columnWeights.count, text: `${columnWeights.count}, as ${columnWeights.path} has` };
  let columns = columnWeights === undefined ? 0 : limit.most;
  let entries = 0;
  const rows = await forEachRecord(file, recordFormat, (row, words, start, end, byteOffset) => {
    const largest = largestOf(words, start, end);
    if (largest >= limit.most) {
      throw new FormatError(
        `${file.path}: row ${row} lists column ${largest}; expected less than ${limit.text}`,
      );
    }
    if (byteOffset < bytesCheckedForRepeats && hasRepeats(words, start, end)) {
      throw new FormatError(
        `${file.path}: row ${row} lists a column twice; it is no CADO-NFS matrix`,
      );
    }
    columns = Math.max(columns, largest + 1);
    entries += end - start;
    sink(row, words, start, end, byteOffset / file.byteLength);
  });
  const check = (count: number, noun: string, path: string, expected: number): void => {
    if (count === expected) return;
    const fault = `${path} has ${expected}, so it is truncated or from another job`;
    throw new FormatError(`${file.path} has ${count} ${noun}; ${fault}`);
  };
  for (const path of rowWeightsBeside(file.path)) check(rows, "rows", path, weightsIn(path)!.count);
  if (columnWeights !== undefined) {
    check(entries, "entries", columnWeights.path, await withInputFile(columnWeights.path, sumOf));
  }
  return { rows, columns };
};

function weightsIn(path: string): { path: string; count: number } | undefined {
  return existsSync(path) ? { path, count: Math.floor(statSync(path).size / 4) } : undefined;
}

async function sumOf(file: OpenFile): Promise<number> {
  const weights = new Uint32Array(Math.floor(file.byteLength / 4));
  await readPiece(file, 0, weights);
  return sum(weights);
}

function hasRepeats(words: Uint32Array, start: number, end: number): boolean {
  for (let i = start + 1; i < Math.min(end, start + entriesCheckedForRepeats); i++) {
    for (let j = start; j < i; j++) if (words[i] === words[j]) return true;
  }
  return false;
}

/** Whether the first rows read as pairs of an index and a small coefficient, most often ±1. */
function startsWithCoefficients(file: OpenFile): boolean {
  const words = new Int32Array(Math.min(2 ** 16, Math.floor(file.byteLength / 4)));
  file.read(0, words);
  const coefficients: number[] = [];
  for (let start = 0; start < words.length && words[start] >= 0; start += 1 + 2 * words[start]) {
    const pairs = words.subarray(start + 1, start + 1 + 2 * words[start]);
    pairs.forEach((word, i) => i % 2 === 1 && coefficients.push(Math.abs(word)));
  }
  const units = coefficients.filter((size) => size === 1).length;
  return (
    2 * units > coefficients.length && coefficients.every((size) => size > 0 && size < 2 ** 20)
  );
}

export function readCadoText(file: OpenFile, ranks: Ranks): Promise<BitMatrix> {
  return readWithDense(file, ranks, readTextRows);
}

const readTextRows: RowReader = async (file, sink) => {
  let size: { rows: number; columns: number } | undefined;
  let row = 0;
  await forEachLine(file, (line) => {
    if (line.startsWith("#")) return;
    if (size === undefined) {
      line.expectFields(2, "CADO-NFS's numbers of rows and columns, nor a %%MatrixMarket banner");
      const [rows, columns] = line.dimensions("rows", "columns");
      size = { rows, columns };
      return;
    }
    if (row === size.rows) throw line.error(`there are more than the ${row} rows declared`);
    const words = wordsOf(line, size.columns);
    sink(row, words, 1, 1 + words[0], row++ / size.rows);
  });
  if (size !== undefined && row === size.rows) return size;
  throw new FormatError(`${file.path} is truncated: it has ${row} of ${size?.rows ?? "its"} rows`);
};

/** A row's count and then its columns. */
function wordsOf(line: TextLine, columns: number): Uint32Array {
  const count = line.integer(0, "the row's count", 0, maxRecordEntries);
  const hasPairs = !line.isPlain && /^\d+\s+\d+:-?\d/.test(line.text);
  if (hasPairs || (count > 0 && line.fieldCount === 1 + 2 * count)) {
    throw line.error(`it ${discreteLogarithm}`);
  }
  if (line.fieldCount !== 1 + count) {
    const hint =
      line.number === 2 ? '; an alist needs the ending .alist, or the format "alist"' : "";
    throw line.isNot(`a count and ${count} column(s)${hint}`);
  }
  const words = line.isPlain ? line.numbers : new Uint32Array(1 + count).fill(count);
  for (let i = 1; i <= count; i++) words[i] = line.integer(i, "a column", 0, columns - 1);
  return words;
}

/** Rows as a binary file holds them. */
export function encodeCadoRows(rows: IndexLists): Uint32Array {
  const words = new Uint32Array(rows.count + rows.entries);
  let length = 0;
  rows.forEach((_, indices, start, end) => {
    words[length++] = end - start;
    words.set(indices.subarray(start, end), length);
    length += end - start;
  });
  return words;
}
