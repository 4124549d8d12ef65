import type { Command } from "commander";
import { clamp } from "../../array/arithmetic.ts";
import { wholeBox, withExtent, type Box } from "../../array/box.ts";
import { checkAxis } from "../../array/checks.ts";
import { ArgumentError } from "../../array/errors.ts";
import { formatShape, type ArrayKind, type NdArray } from "../../array/ndarray.ts";
import { ownSlab, writeArrayPart } from "../../io/array-file.ts";
import type { ArrayPart } from "../../io/array-file.ts";
import { readTridiagonalCsv } from "../../io/csv/system.ts";
import { solveTridiagonal, TridiagonalError } from "../../tridiagonal/index.ts";
import {
  checkFit,
  diagonalNames,
  overhangOf,
  type DiagonalName,
} from "../../tridiagonal/operands.ts";
import { trySolve } from "../../tridiagonal/solve.ts";
import { newCommand, perform, type CommonFlags, type Context, type Outcome } from "../command.ts";
import { plotCurves, plotOption } from "../plot/index.ts";
import { inFile, inMemory, type Reader } from "../readers.ts";
import { integer, numberOrPath } from "../values.ts";
import { solvedOn } from "../waiting.ts";

type InputName = DiagonalName | "rhs";
type Solve = (rhs: NdArray, out?: NdArray) => Promise<NdArray>;

interface Flags extends CommonFlags, Partial<Record<InputName, number | string>> {
  output: string;
  axis: number;
  periodic?: boolean;
}

export function tridiagonalCommand(): Command {
  return newCommand("tridiagonal", "solve tridiagonal systems")
    .argument("[system]", "a CSV file with the columns lower, diagonal, upper and rhs")
    .option("--lower <file|number>", "the diagonal below the main one", numberOrPath)
    .option("--diagonal <file|number>", "the main diagonal", numberOrPath)
    .option("--upper <file|number>", "the diagonal above it", numberOrPath)
    .option("--rhs <file>", "the right sides")
    .requiredOption("-o, --output <file>", "where the solution goes (.npy, .npz or .csv)")
    .option("--axis <axis>", "the axis along which the rows run", integer, -1)
    .option("--periodic", "the first lower and the last upper entry are corners")
    .addOption(plotOption("the solution"))
    .action((system: string | undefined, flags: Flags) =>
      perform(flags, (context) => solveFiles(system, flags, context)),
    );
}

async function solveFiles(
  system: string | undefined,
  flags: Flags,
  { options }: Context,
): Promise<Outcome> {
  const { cluster } = options;
  const { output, periodic = false } = flags;
  const readerOf = await readersFor(system, flags);
  const readRhs = (): Promise<ArrayPart> =>
    readerOf("rhs")(({ shape }) => ownSlab(shape, checkAxis(flags.axis, shape.length), cluster));
  const rhs = await readRhs();
  const { shape } = rhs;
  const axis = checkAxis(flags.axis, shape.length);
  const coefficients = async (name: DiagonalName): Promise<number | NdArray> => {
    const given = flags[name];
    if (typeof given === "number") return given;
    return (await readerOf(name)((whole) => rowsBeside(rhs, name, whole, axis, periodic))).array;
  };
  const matrix = {
    lower: await coefficients("lower"),
    diagonal: await coefficients("diagonal"),
    upper: await coefficients("upper"),
  };
  const solve: Solve = (right, into) =>
    solvedOn(options.device, right, into, (x, out) =>
      (out === x ? trySolve : solveTridiagonal)(matrix, x, { ...options, axis, periodic, out }),
    );
  const keepsDType = Object.values(matrix).every(
    (each) => typeof each === "number" || each.dtype === rhs.array.dtype,
  );
  const array =
    system === undefined && keepsDType
      ? await solveInPlace(rhs.array, solve, readRhs)
      : await solve(rhs.array);
  await writeArrayPart(cluster, output, { ...rhs, array });
  const what = `${periodic ? "periodic " : ""}${array.dtype} ${formatShape(shape)}`;
  return {
    summary: `solved ${what} along axis ${axis} into ${output}`,
    details: { shape, dtype: array.dtype, axis, periodic },
    plot: (path) => plotCurves(path, output, axis),
  };
}

/** Saves the memory of a result. Only an intact right side can mend a solve, or show why it failed. */
async function solveInPlace(
  rhs: NdArray,
  solve: Solve,
  readAgain: () => Promise<ArrayPart>,
): Promise<NdArray> {
  try {
    return await solve(rhs, rhs);
  } catch (error) {
    if (!(error instanceof TridiagonalError)) throw error;
    return solve((await readAgain()).array, rhs);
  }
}

async function readersFor(
  system: string | undefined,
  flags: Flags,
): Promise<(name: InputName) => Reader> {
  const names = [...diagonalNames, "rhs"] as const;
  const wrong = names.find((name) => (flags[name] === undefined) === (system === undefined));
  if (wrong !== undefined) {
    const fault = system === undefined ? "is missing" : `is given beside ${system}`;
    const expected = "either a CSV system, or all of --lower, --diagonal, --upper and --rhs";
    throw new ArgumentError(`--${wrong} ${fault}; expected ${expected}`);
  }
  if (system === undefined) return (name) => inFile(flags[name] as string);
  const columns = await readTridiagonalCsv(system, { periodic: flags.periodic });
  return (name) => inMemory(columns[name]);
}

/** The part of a diagonal that belongs to this rank's rows of the right side. */
function rowsBeside(
  rhs: ArrayPart,
  name: DiagonalName,
  { shape }: ArrayKind,
  axis: number,
  periodic: boolean,
): Box {
  // A part could fit where the whole does not, so the whole is checked first.
  const joins = { before: periodic, after: periodic };
  const frame = { shape: rhs.shape, axis, joins };
  checkFit(shape, name, frame, overhangOf(name, frame));
  const [own, rows] = [shape.length > 1 ? axis : 0, rhs.shape[axis]];
  const length = shape.at(own);
  const isShort = name !== "diagonal" && !periodic && length === rows - 1;
  if (length === undefined || (length !== rows && !isShort)) return wholeBox(shape);
  const first = rhs.box.start[axis] - (isShort && name === "lower" ? 1 : 0);
  const [start, end] = [first, first + rhs.box.shape[axis]].map((row) => clamp(row, 0, length));
  return withExtent(wholeBox(shape), own, start, end - start);
}
