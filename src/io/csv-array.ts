/** Signals and 2-D arrays as CSV. docs/files.md lists the forms that are read. */
import { checkNoOptions } from "../array/checks.ts";
import { tabulate } from "../array/arithmetic.ts";
import { isComplex, partsOf, realOf } from "../array/dtype.ts";
import { ArgumentError, FormatError } from "../array/errors.ts";
import { checkArray, complexArray, formatShape, realArray } from "../array/ndarray.ts";
import type { ArrayInput, NdArray } from "../array/ndarray.ts";
import { packedData } from "../call/index.ts";
import { evenTimes, type RowCheck } from "./csv-checks.ts";
import { columnsNamed, findColumns, type CsvStructure } from "./csv-structure.ts";
import { looksNumeric } from "./csv-numbers.ts";
import { readTable } from "./csv-table.ts";
import { withOutputFile } from "./output-file.ts";

const partNames = [
  [/^(re|real|realpart)$/, /^(im|imag|imaginary|imaginarypart)$/],
  [/^i$/, /^q$/],
];
const valueName = /^(values?|signal|amplitude|data|y|rhs)$/;
/** Columns that say where a sample is. The empty name is how pandas and R head their index. */
const positionName = /^(|unnamed0|index|id|times?|timestamp|seconds|date|row)$/;
/** These do so only in a first column that rises: T may be a temperature, and I a current. */
const possiblePositionName = /^(i|n|k|t|x|sample)$/;
const timeName = /^(t|times?|timestamp|seconds|date)$/;
const numberedName = /^\D*\d+$/;

/**
 * Reads one column or one row as a signal, columns headed `re` and `im` as a complex signal, and
 * a grid of numbers as a 2-D array.
 */
export async function readCsv(path: string): Promise<NdArray> {
  checkNoOptions(arguments, 1);
  let hasPartColumns = false;
  let isGrid = false;
  const { rows, columns, re, im } = await readTable(path, {
    recognises: (names) =>
      findColumns(names, partNames) !== undefined || names.some((name) => valueName.test(name)),
    choose(structure) {
      const parts = findColumns(structure.header ?? [], partNames);
      isGrid = structure.header?.every((name) => /^c\d+$/.test(name)) ?? false;
      hasPartColumns = parts !== undefined;
      return parts ?? valueColumns(structure, path);
    },
    checks: timeChecks,
  });
  if (hasPartColumns && im !== undefined) {
    throw new FormatError(`${path} has complex cells under the headings re and im`);
  }
  if (hasPartColumns) return complexArray(re);
  const shape = !isGrid && (rows === 1 || columns === 1) ? [re.length] : [rows, columns];
  return im === undefined ? realArray(re, shape) : complexArray({ re, im }, shape);
}

/** A date beside a time of day is not checked, and nor is a date such as 20270131. */
function timeChecks({ header = [] }: CsvStructure, chosen: readonly number[]): RowCheck[] {
  const [column, ...others] = columnsNamed(header, timeName).filter((i) => !chosen.includes(i));
  if (column === undefined || others.length > 0) return [];
  return [evenTimes(column, header[column] !== "date")];
}

function valueColumns(structure: CsvStructure, path: string): number[] {
  const { header, headerLine: line, width, delimiter, rows } = structure;
  if (header !== undefined) {
    const firsts = rows.map(({ cells }) => parseFloat(cells[0].replace(",", ".")));
    const rises = firsts.every((value, i) => i === 0 || value > firsts[i - 1]);
    const isPosition = (column: number): boolean =>
      positionName.test(header[column]) ||
      (column === 0 && width > 1 && rises && possiblePositionName.test(header[0]));
    const named = columnsNamed(header, valueName);
    const columns = tabulate(width, Number).filter((column) => !isPosition(column));
    const isRival = (column: number): boolean =>
      column !== named[0] && rows.some(({ cells }) => looksNumeric(cells[column] ?? ""));
    if (named.length === 1 && !columns.some(isRival)) return named;
    if (columns.length === 1) return columns;
    if (columns.length > 1 && columns.every((column) => numberedName.test(header[column])))
      return columns;
  }
  if (width === 1 || (header === undefined && width > 2)) return tabulate(width, Number);
  const commas = delimiter === "," && width === 2 ? ', or "value" if the commas mark decimals' : "";
  throw new FormatError(
    `${path}, line ${line}: nothing says what the ${width} columns are. Head them "re,im" for a ` +
      `complex signal, "time,value" for a real one, "c1,c2" and so on for a 2-D array${commas}`,
  );
}

/** Fails now, before any long work, if an array of this shape cannot be written as CSV. */
export function checkCsvShape(shape: readonly number[]): void {
  if (shape.length <= 2) return;
  throw new ArgumentError(`CSV cannot hold shape ${formatShape(shape)}; name a .npy file`);
}

/** Writes an array of up to two axes, with digits enough to read every value back exactly. */
export async function writeCsv(path: string, x: ArrayInput): Promise<void> {
  checkNoOptions(arguments, 2);
  const array = checkArray(x, "x");
  const { dtype, shape } = array;
  checkCsvShape(shape);
  const data = packedData(array);
  const number = (i: number): string => formatNumber(data[i], realOf(dtype) === "float32");
  const complexCell = (i: number): string => `${number(i)}${number(i + 1).replace(/^(?!-)/, "+")}j`;
  const isGrid = shape.length === 2;
  const names = isGrid
    ? tabulate(shape[1], (i) => `c${i + 1}`)
    : isComplex(dtype)
      ? ["re", "im"]
      : ["value"];
  const [cell, step] = isGrid && isComplex(dtype) ? [complexCell, partsOf(dtype)] : [number, 1];
  const separator = /\.tsv$/i.test(path) ? "\t" : ",";

  await withOutputFile(path, async (file) => {
    let [position, text] = [0, `${names.join(separator)}\n`];
    const flush = async (): Promise<void> => {
      await file.writeAsync(position, Buffer.from(text));
      [position, text] = [position + text.length, ""];
    };
    for (let i = 0, column = 1; i < data.length; i += step, column++) {
      text += cell(i) + (column % names.length === 0 ? "\n" : separator);
      if (text.length > 2 ** 16) await flush();
    }
    await flush();
  });
}

function formatNumber(value: number, isSingle: boolean): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "nan" : value < 0 ? "-inf" : "inf";
  if (Object.is(value, -0)) return "-0";
  return String(isSingle ? Number(value.toPrecision(9)) : value);
}
