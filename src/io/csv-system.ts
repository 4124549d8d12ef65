/** A tridiagonal system as CSV: one equation in each row. */
import { checkNoOptions } from "../array/checks.ts";
import { FormatError } from "../array/errors.ts";
import { complexArray, realArray, type NdArray } from "../array/ndarray.ts";
import { findColumns, type CsvStructure } from "./csv-structure.ts";
import { readTable, type Table } from "./csv-table.ts";

export interface TridiagonalSystem {
  lower: NdArray;
  diagonal: NdArray;
  upper: NdArray;
  rhs: NdArray;
}

/** Names for the four columns: words, the textbooks' letters, and LAPACK's. */
const namings = [
  [
    /^(lower|sub)(diag|diagonal)?$|^l$/,
    /^(main|diag|diagonal|maindiag|maindiagonal|d)$/,
    /^(upper|super|sup)(diag|diagonal)?$|^u$/,
    /^(rhs|right|rightside|righthandside|f|b|r)$/,
  ],
  [/^a$/, /^b$/, /^c$/, /^(d|f|r|rhs)$/],
  [/^dl$/, /^d$/, /^du$/, /^(b|rhs)$/],
];

/**
 * Reads the columns lower, diagonal, upper and rhs: by name, or in that order where there is no
 * header. An off-diagonal with an empty cell at either end has n − 1 entries.
 */
export async function readTridiagonalCsv(path: string): Promise<TridiagonalSystem> {
  checkNoOptions(arguments, 1);
  const table = await readTable(path, {
    recognises: (names) => findColumns(names, namings) !== undefined,
    choose: (structure) => systemColumns(structure, path),
    mayLackAnEnd: (position) => position === 0 || position === 2,
  });
  const [lower, diagonal, upper, rhs] = [0, 1, 2, 3].map((column) => columnOf(table, column));
  return { lower, diagonal, upper, rhs };
}

function systemColumns({ header, headerLine, width }: CsvStructure, path: string): number[] {
  if (header === undefined && width === 4) return [0, 1, 2, 3];
  const columns = findColumns(header ?? [], namings);
  if (columns !== undefined) return columns;
  const found = header?.slice(0, 12).join(", ") ?? `${width} unnamed`;
  const expected = "one each of lower, diagonal, upper and rhs";
  throw new FormatError(
    `${path}, line ${headerLine}: the columns are ${found}; expected ${expected}`,
  );
}

function columnOf({ rows, columns, re, im, gaps }: Table, column: number): NdArray {
  const gap = gaps[column];
  const [first, length] = [gap === 0 ? 1 : 0, gap === undefined ? rows : rows - 1];
  const pick = (part: Float64Array): Float64Array => {
    const values = new Float64Array(length);
    for (let row = 0; row < length; row++) values[row] = part[(first + row) * columns + column];
    return values;
  };
  return im === undefined ? realArray(pick(re)) : complexArray({ re: pick(re), im: pick(im) });
}
