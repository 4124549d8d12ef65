/** Writes signals and 2-D arrays as CSV, under headings that `readCsv` knows. */
import { tabulate } from "../../array/arithmetic.ts";
import { checkNoOptions } from "../../array/checks.ts";
import { isComplex, partsOf, realOf } from "../../array/dtype.ts";
import { ArgumentError } from "../../array/errors.ts";
import { checkArray, formatShape, type ArrayInput } from "../../array/ndarray.ts";
import { packedData } from "../../call/index.ts";
import { withOutputFile } from "../output-file.ts";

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
    let text = `${names.join(separator)}\n`;
    for (let i = 0, column = 1; i < data.length; i += step, column++) {
      text += cell(i) + (column % names.length === 0 ? "\n" : separator);
      if (text.length < 2 ** 16) continue;
      await file.appendAsync(Buffer.from(text));
      text = "";
    }
    await file.appendAsync(Buffer.from(text));
  });
}

function formatNumber(value: number, isSingle: boolean): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "nan" : value < 0 ? "-inf" : "inf";
  if (Object.is(value, -0)) return "-0";
  return String(isSingle ? Number(value.toPrecision(9)) : value);
}
