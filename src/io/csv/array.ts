/** Reads signals and 2-D arrays from CSV. docs/files.md lists the forms. */
import { checkNoOptions } from "../../array/checks.ts";
import { FormatError } from "../../array/errors.ts";
import { complexArray, realArray, type NdArray } from "../../array/ndarray.ts";
import { chooseColumns, recognises } from "./columns.ts";
import { readTable } from "./table.ts";
import type { TimeStep } from "./times.ts";

/**
 * Reads one column or one row as a signal, columns headed `re` and `im` as a complex signal, and
 * a grid of numbers as a 2-D array.
 */
export async function readCsv(path: string): Promise<NdArray> {
  checkNoOptions(arguments, 1);
  return (await readTimedCsv(path)).array;
}

/** The array, and the step of its first axis if a time column gives one. */
export async function readTimedCsv(path: string): Promise<{ array: NdArray; step?: TimeStep }> {
  const { rows, re, im, choice } = await readTable(path, recognises, chooseColumns);
  const { times, hasParts = false, isGrid = false } = choice;
  const step = times?.finish();
  if (hasParts) {
    if (im === undefined) return { array: complexArray(re.slice()), step };
    throw new FormatError(`${path} has complex cells under the headings re and im`);
  }
  const columns = choice.columns.length;
  const shape = !isGrid && (rows === 1 || columns === 1) ? [re.length] : [rows, columns];
  const array = im === undefined ? realArray(re.slice(), shape) : complexArray({ re, im }, shape);
  return { array, step };
}
