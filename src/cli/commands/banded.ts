import type { Command } from "commander";
import { tabulate } from "../../array/arithmetic.ts";
import { wholeBox, withExtent } from "../../array/box.ts";
import { checkInteger } from "../../array/checks.ts";
import { ArgumentError } from "../../array/errors.ts";
import { formatShape, packedStride, type NdArray } from "../../array/ndarray.ts";
import { solveBanded } from "../../banded/index.ts";
import { maxDiagonals } from "../../tridiagonal/any-band/band.ts";
import { copy, slice, zeros } from "../../call/index.ts";
import { ownSlab, writeArrayPart } from "../../io/array-file.ts";
import type { ArrayPart } from "../../io/array-file.ts";
import { isMatrixMarket, readMarketArray, readMarketBand } from "../../io/market-values.ts";
import { newCommand, perform, type CommonFlags, type Context, type Outcome } from "../command.ts";
import { plotCurves, plotOption } from "../plot/index.ts";
import { inFile, inMemory, type Reader } from "../readers.ts";
import { integer, listOf } from "../values.ts";
import { solvedOn } from "../waiting.ts";

interface Flags extends CommonFlags {
  rhs: string;
  output: string;
  bands?: number[];
  periodic?: boolean;
  checkSingular: boolean;
}

/** A matrix in SciPy's layout: a[i, j] is at [..., above + i − j, j]. */
interface BandFile {
  readonly below: number;
  readonly above: number;
  readonly read: Reader;
}

export function bandedCommand(): Command {
  return newCommand("banded", "solve banded systems")
    .argument(
      "<matrix>",
      "a Matrix Market file (.mtx), or an array as SciPy's solve_banded takes it",
    )
    .requiredOption("--rhs <file>", "the right side, or one in each column (.npy, .csv or .mtx)")
    .requiredOption("-o, --output <file>", "where the solution goes (.npy or .csv)")
    .option(
      "--bands <below,above>",
      "an array's diagonals on each side of the main one",
      listOf(integer),
    )
    .option("--periodic", "the diagonals go on round the corners")
    .option("--no-check-singular", "solve even a matrix that is singular to working precision")
    .addOption(plotOption("the solution"))
    .action((matrix: string, flags: Flags) =>
      perform(flags, (context) => solveFiles(matrix, flags, context)),
    );
}

async function solveFiles(path: string, flags: Flags, { options }: Context): Promise<Outcome> {
  const { cluster } = options;
  const { output, periodic = false, checkSingular } = flags;
  if (isMatrixMarket(output)) {
    throw new ArgumentError(`${output} names a Matrix Market file; expected .npy or .csv`);
  }
  const band = await openBand(path, flags);
  const readRhs = isMatrixMarket(flags.rhs)
    ? inMemory(await readMarketArray(flags.rhs))
    : inFile(flags.rhs);
  const rhs = await readRhs(({ shape }) => {
    if (shape.length === 0) throw new ArgumentError(`${flags.rhs} is 0-D; expected an array`);
    return ownSlab(shape, rowAxisOf(shape), cluster);
  });
  const [{ shape }, { below, above }] = [rhs, band];
  const axis = rowAxisOf(shape);
  const diagonalAt = await readDiagonals(path, band, rhs, periodic);
  const matrix = {
    lower: tabulate(below, (k) => diagonalAt(-k - 1)),
    diagonal: diagonalAt(0),
    upper: tabulate(above, (k) => diagonalAt(k + 1)),
  };
  const array = await solvedOn(options.device, rhs.array, undefined, (x) =>
    solveBanded(matrix, x, { ...options, axis, periodic, checkSingular }),
  );
  await writeArrayPart(cluster, output, { ...rhs, array });
  const what = `${periodic ? "periodic " : ""}${array.dtype} ${formatShape(shape)}`;
  return {
    summary: `solved ${what} with ${below + above + 1} diagonals into ${output}`,
    details: { shape, dtype: array.dtype, bands: [below, above], periodic },
    plot: (picture) => plotCurves(picture, output, axis),
  };
}

/** As in SciPy, right sides are [n] or [..., n, count]. */
function rowAxisOf(shape: readonly number[]): number {
  return Math.max(0, shape.length - 2);
}

async function openBand(path: string, { bands, periodic = false }: Flags): Promise<BandFile> {
  if (isMatrixMarket(path)) {
    if (bands !== undefined) {
      throw new ArgumentError(`--bands is given, but the entries of ${path} show its bands`);
    }
    const { array, ...counts } = await readMarketBand(path, periodic);
    return { ...counts, read: inMemory(array) };
  }
  if (bands?.length !== 2) {
    const given = bands === undefined ? "missing" : bands.join();
    const expected = `the numbers of diagonals below and above the main one in ${path}, such as 2,2`;
    throw new ArgumentError(`--bands is ${given}; expected ${expected}`);
  }
  const [below, above] = bands.map((count) => checkInteger(count, "--bands", 0, maxDiagonals));
  return { below, above, read: inFile(path) };
}

/** Reads the columns that this rank's rows reach, and returns a view of each diagonal by row. */
async function readDiagonals(
  path: string,
  band: BandFile,
  rhs: ArrayPart,
  periodic: boolean,
): Promise<(reach: number) => NdArray> {
  const { below, above } = band;
  const axis = rowAxisOf(rhs.shape);
  const [n, firstRow, rows] = [rhs.shape, rhs.box.start, rhs.box.shape].map((list) => list[axis]);
  const readColumns = async (start: number, count: number): Promise<NdArray> => {
    const part = await band.read(({ shape }) => {
      checkStorage(path, shape, below + above + 1, rhs.shape);
      return withExtent(wholeBox(shape), shape.length - 1, start, count);
    });
    return part.array;
  };
  const [wanted, end] = [firstRow - below, firstRow + rows + above];
  const wraps = periodic && n > 0;
  const first = wraps ? wanted : Math.max(0, wanted);
  const columns = wraps
    ? await readRound(readColumns, n, first, end)
    : await readColumns(first, Math.min(n, end) - first);

  // The entries of a view that lie outside the matrix are unused, so it may run into other rows.
  const stride = packedStride(columns.shape);
  const isBatch = stride.length > 2;
  return (reach) => ({
    ...columns,
    shape: isBatch ? [...columns.shape.slice(0, -2), rows, 1] : [rows],
    stride: isBatch ? [...stride.slice(0, -2), 1, 0] : [1],
    offset: rows === 0 ? 0 : (above - reach) * stride.at(-2)! + firstRow + reach - first,
  });
}

/** The columns from `first` to `end` of a ring of `n`. */
async function readRound(
  readColumns: (start: number, count: number) => Promise<NdArray>,
  n: number,
  first: number,
  end: number,
): Promise<NdArray> {
  const { dtype, shape } = await readColumns(0, 0);
  const columns = zeros(dtype, shape.with(-1, end - first));
  const whole = shape.slice(1).map((): [] => []);
  for (let column = first, count; column < end; column += count) {
    const start = ((column % n) + n) % n;
    count = Math.min(n - start, end - column);
    const out = slice(columns, ...whole, [column - first, column - first + count]);
    copy(await readColumns(start, count), { out });
  }
  return columns;
}

/** One matrix serves all right sides. A batch of them has the right sides' leading axes. */
function checkStorage(
  path: string,
  shape: readonly number[],
  diagonals: number,
  rhsShape: readonly number[],
): void {
  const one = [diagonals, rhsShape[rowAxisOf(rhsShape)]];
  const allowed = new Set([one, [...rhsShape.slice(0, -2), ...one]].map(formatShape));
  if (allowed.has(formatShape(shape))) return;
  const sides = `right sides of shape ${formatShape(rhsShape)}`;
  if (isMatrixMarket(path)) {
    throw new ArgumentError(`${path} has ${shape[1]} rows; expected ${one[1]}, for ${sides}`);
  }
  const expected = `expected ${[...allowed].join(" or ")}, for ${diagonals} diagonals and ${sides}`;
  throw new ArgumentError(`${path} has shape ${formatShape(shape)}; ${expected}`);
}
