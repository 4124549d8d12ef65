/** A tridiagonal system as CSV: one equation in each row. */
import { checkFlag } from "../../array/checks.ts";
import { complexArray, realArray, type NdArray } from "../../array/ndarray.ts";
import { checkOptions } from "../../call/index.ts";
import { refusal } from "./rows.ts";
import type { Structure } from "./structure.ts";
import { readTable, type Table } from "./table.ts";
import { findColumns } from "./words.ts";

export interface TridiagonalSystem {
  lower: NdArray;
  diagonal: NdArray;
  upper: NdArray;
  rhs: NdArray;
}

export interface ReadTridiagonalOptions {
  /** The first `lower` and the last `upper` are corners, so neither end of a column is padding. */
  periodic?: boolean;
}

/** Names for the four columns: words, the textbooks' letters, and LAPACK's. */
const namings = [
  [
    /^(lower|sub)(diag|diagonal)?$|^l$/,
    /^(main|diag|diagonal|maindiag|maindiagonal|d)$/,
    /^(upper|super|sup)(diag|diagonal)?$|^u$/,
    /^(rhs|right|rightside|righthandside|f|b|r)$/,
  ],
  [/^ai?$/, /^bi?$/, /^ci?$/, /^([dfr]i?|rhs)$/],
  [/^dl$/, /^d$/, /^du$/, /^(b|rhs)$/],
];

const emptyTheSpareCell = "empty the first or last cell, whichever is no part of the matrix";

/**
 * Reads the columns lower, diagonal, upper and rhs: by name, or in that order where there is no
 * header. An off-diagonal with an empty cell at either end has n − 1 entries.
 */
export async function readTridiagonalCsv(
  path: string,
  options: ReadTridiagonalOptions = {},
): Promise<TridiagonalSystem> {
  const { periodic = false } = checkOptions(options, { periodic: true });
  checkFlag(periodic, "periodic");
  const recognises = (names: readonly string[]): boolean =>
    findColumns(names, namings) !== undefined;
  const table = await readTable(path, recognises, (structure) => {
    const columns = systemColumns(structure);
    const hasLapackNames = structure.names[columns[0]] === "dl";
    return { columns, mayLackAnEnd: [columns[0], columns[2]], hasLapackNames };
  });
  if (!periodic) {
    checkNoSumRow(table, path);
    checkPadding(table, path);
    if (table.choice.hasLapackNames) checkLapackLower(table, path);
  }
  const [lower, diagonal, upper, rhs] = [0, 1, 2, 3].map((column) => columnOf(table, column));
  return { lower, diagonal, upper, rhs };
}

function systemColumns({ path, header, names, width, rows }: Structure): number[] {
  const refuse = (reason: string): never => {
    const expected = "one each of lower, diagonal, upper and rhs";
    throw refusal(path, header.line, `${reason}; expected ${expected}`);
  };
  if (names.length === 0 && width === 4) {
    if (rows[0].cells.join() !== "0,1,2,3") return [0, 1, 2, 3];
    refuse("this row may be an equation, or the column numbers that pandas writes as a header");
  }
  const found = `the columns are ${names.slice(0, 12).join(", ") || `${width} unnamed`}`;
  const columns = findColumns(names, namings) ?? refuse(found);
  const [a, b, c, d] = columns;
  const isInOrder = a < b && b < c && (c < d || !names[d].startsWith("d"));
  if (names[a].startsWith("a") && !isInOrder) {
    refuse(`${found}, and books differ on what these letters mean`);
  }
  return columns;
}

/** A last row that has an `upper`, and is the sum of the others in every column, is no equation. */
function checkNoSumRow({ rows, lines, re }: Table, path: string): void {
  const last = re.subarray(-4);
  const isSum = (total: number, column: number): boolean => {
    let sum = 0;
    for (let row = 0; row < rows - 1; row++) sum += re[4 * row + column];
    return Math.abs(sum - total) <= 1e-6 * Math.abs(total);
  };
  if (rows < 3 || last[2] === 0 || !last.every(isSum)) return;
  const fix = "remove it or, if it is an equation, empty its cell of upper";
  throw refusal(path, lines[1], `it is the sum of the rows above it; ${fix}`);
}

/** LAPACK's `dl` starts in the first row, and cuSPARSE's, after a 0, in the second. */
function checkLapackLower({ lines, re, im, gaps }: Table, path: string): void {
  const parts = im === undefined ? [re] : [re, im];
  if (gaps[0] !== undefined || parts.every((part) => part[0] === 0)) return;
  if (parts.every((part) => part.every((value, i) => i % 4 > 0 || value === part[0]))) return;
  throw refusal(path, lines[0], `dl has an entry too many; ${emptyTheSpareCell}`);
}

/** LAPACK's and SciPy's layouts put a 0 at the other end from the entry that we do not read. */
function checkPadding({ rows, lines, re, im, gaps }: Table, path: string): void {
  const ends = [
    { name: "lower", column: 0, opposite: 2, unread: 0, other: rows - 1 },
    { name: "upper", column: 2, opposite: 0, unread: rows - 1, other: 0 },
  ];
  for (const { name, column, opposite, unread, other } of ends) {
    const isZero = (row: number): boolean =>
      re[4 * row + column] === 0 && (im?.[4 * row + column] ?? 0) === 0;
    const [end, line] = other === 0 ? ["first", lines[0]] : ["last", lines[1]];
    // In a file padded with zeros, to take a missing entry for the spare cell would shift the column.
    if (rows > 1 && gaps[column] === other && gaps[opposite] === undefined && isZero(unread)) {
      const fix = `fill it in or, in both lower and upper, ${emptyTheSpareCell}`;
      throw refusal(path, line, `the ${end} row of ${name} may lack an entry; ${fix}`);
    }
    if (gaps[column] !== undefined || isZero(unread) || !isZero(other)) continue;
    const doubt = `the 0 in the ${end} row of ${name} may be padding or an entry`;
    throw refusal(path, line, `${doubt}; in both lower and upper, ${emptyTheSpareCell}`);
  }
}

function columnOf({ rows, re, im, gaps }: Table, column: number): NdArray {
  const gap = gaps[column];
  const [first, length] = [gap === 0 ? 1 : 0, gap === undefined ? rows : rows - 1];
  const pick = (part: Float64Array): Float64Array => {
    const values = new Float64Array(length);
    for (let row = 0; row < length; row++) values[row] = part[4 * (first + row) + column];
    return values;
  };
  return im === undefined ? realArray(pick(re)) : complexArray({ re: pick(re), im: pick(im) });
}
