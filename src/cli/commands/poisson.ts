import { Option, type Command } from "commander";
import { checkAxis } from "../../array/checks.ts";
import { ArgumentError } from "../../array/errors.ts";
import { checkKind, formatShape, type NdArray } from "../../array/ndarray.ts";
import { ownSlab, readArray, readArrayPart, writeArrayPart } from "../../io/array-file.ts";
import type { ArrayPart } from "../../io/array-file.ts";
import { boundaries, grids, type GridKind } from "../../poisson/axis.ts";
import { solvePoisson, type Boundary, type BoundaryValues } from "../../poisson/index.ts";
import { newCommand, perform, type CommonFlags, type Context, type Report } from "../command.ts";
import { plotField, plotOption } from "../plot/index.ts";
import { decimal, listOf } from "../values.ts";

interface Flags extends CommonFlags {
  output: string;
  boundary: Boundary[];
  spacing?: (number | string)[];
  grid: GridKind;
  shift?: number;
  values?: (number | string)[];
}

const numberOrPath = (text: string): number | string =>
  Number.isNaN(Number(text)) ? text : decimal(text);

export function poissonCommand(): Command {
  return newCommand("poisson", "solve ∇²u − shift·u = f on a grid of one to three axes")
    .argument("<rhs>", "f at the unknowns (.npy or .csv)")
    .requiredOption("-o, --output <file>", "where the solution goes")
    .requiredOption(
      "--boundary <list>",
      `for all axes or for each: ${boundaries.join(", ")}`,
      listOf(String),
    )
    .option(
      "--spacing <list>",
      "for all axes or for each; one may be a file of widths",
      listOf(numberOrPath),
    )
    .addOption(new Option("--grid <kind>", "where unknowns lie").choices(grids).default("cell"))
    .option("--shift <number>", "the constant in the equation (default: 0)", decimal)
    .option(
      "--values <list>",
      "low,high for each axis that is not periodic: numbers or files",
      listOf(numberOrPath),
    )
    .addOption(plotOption("the solution"))
    .action((input: string, flags: Flags) =>
      perform(flags, (context) => solveFile(input, flags, context)),
    );
}

async function solveFile(input: string, flags: Flags, { options }: Context): Promise<Report> {
  const { cluster } = options;
  const { output, grid, shift, spacing: givenSpacing = [1] } = flags;
  const stretched = givenSpacing.findIndex((each) => typeof each === "string");
  const rhs = await readArrayPart(input, ({ shape }) =>
    ownSlab(shape, checkAxis(Math.max(0, stretched), shape.length, "the stretched axis"), cluster),
  );
  const { shape } = rhs;
  const perAxis = <T>(list: T[]): T[] => (list.length === 1 ? shape.map(() => list[0]) : list);
  const boundary = perAxis(flags.boundary);
  const spacing = await Promise.all(
    perAxis(givenSpacing).map(async (each) =>
      typeof each === "number" ? each : (await readArray(each)).data,
    ),
  );
  const values =
    flags.values === undefined ? undefined : await readValues(flags.values, boundary, rhs);
  const choices = { ...options, boundary, spacing, grid, shift, values, out: rhs.array };
  const { offset } = solvePoisson(rhs.array, choices);
  await writeArrayPart(cluster, output, rhs);
  const note = offset === 0 ? "" : `, after taking ${offset.toPrecision(6)} from f`;
  const isUniform = spacing.every((each) => typeof each === "number");
  return {
    summary: `solved ${rhs.array.dtype} ${formatShape(shape)} into ${output}${note}`,
    details: { shape, dtype: rhs.array.dtype, boundary, grid, offset },
    plot: (path) => plotField(path, output, isUniform ? spacing : undefined),
  };
}

/** Pairs the list up by axis, and reads this rank's part of each face. */
async function readValues(
  list: (number | string)[],
  boundary: Boundary[],
  rhs: ArrayPart,
): Promise<BoundaryValues> {
  const bounded = [...boundary.keys()].filter((axis) => boundary[axis] !== "periodic");
  if (list.length !== 2 * bounded.length) {
    const expected = `expected ${2 * bounded.length}, two for each axis that is not periodic`;
    throw new ArgumentError(`--values has ${list.length} entries; ${expected}`);
  }
  const readFace = async (axis: number, side: number): Promise<number | NdArray> => {
    const given = list[2 * bounded.indexOf(axis) + side];
    if (typeof given === "number") return given;
    const part = await readArrayPart(given, (face) => {
      checkKind(face, given, face.dtype, rhs.shape.toSpliced(axis, 1));
      return { start: rhs.box.start.toSpliced(axis, 1), shape: rhs.box.shape.toSpliced(axis, 1) };
    });
    return part.array;
  };
  const readPair = async (_: Boundary, axis: number): Promise<BoundaryValues[number]> =>
    bounded.includes(axis) ? [await readFace(axis, 0), await readFace(axis, 1)] : undefined;
  return Promise.all(boundary.map(readPair));
}
