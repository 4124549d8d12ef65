import { Option, type Command } from "commander";
import { ArgumentError } from "../../array/errors.ts";
import { checkKind, formatShape, type NdArray } from "../../array/ndarray.ts";
import { ownSlab, readArray, readArrayPart, writeArrayPart } from "../../io/array-file.ts";
import type { ArrayPart } from "../../io/array-file.ts";
import { boundaries, grids, hasRobinSide, type GridKind } from "../../poisson/axis.ts";
import { faceAxes } from "../../poisson/faces.ts";
import { solvePoisson, type Boundary, type BoundaryValues } from "../../poisson/index.ts";
import { checkGridAxes } from "../../poisson/settings.ts";
import { newCommand, perform, type CommonFlags, type Context, type Outcome } from "../command.ts";
import { plotField, plotOption } from "../plot/index.ts";
import { decimal, integer, listOf, numberOrPath } from "../values.ts";
import { solvedOn } from "../waiting.ts";

interface Flags extends CommonFlags {
  output: string;
  axes?: number[];
  boundary: Boundary[];
  robin?: number[];
  spacing?: (number | string)[];
  grid: GridKind;
  shift?: number;
  values?: (number | string)[];
}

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
      "--axes <list>",
      "the grid's axes; any others make a batch (default: all)",
      listOf(integer),
    )
    .option("--robin <list>", "α in ∂u/∂n + α·u for the Robin sides, or low,high", listOf(decimal))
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

async function solveFile(input: string, flags: Flags, { options }: Context): Promise<Outcome> {
  const { cluster } = options;
  const { output, grid, shift } = flags;
  const rhs = await readArrayPart(input, ({ shape }) =>
    ownSlab(shape, gridOf(flags, shape).splitAxis, cluster),
  );
  const { shape } = rhs;
  const { axes, boundary, widths } = gridOf(flags, shape);
  const spacing = await Promise.all(
    widths.map(async (each) => (typeof each === "number" ? each : (await readArray(each)).data)),
  );
  const values =
    flags.values === undefined ? undefined : await readValues(flags.values, axes, boundary, rhs);
  const robin = flags.robin?.length === 1 ? flags.robin[0] : (flags.robin as [number, number]);
  const choices = { ...options, axes, boundary, robin, spacing, grid, shift, values };
  let result: { offset: NdArray } | undefined;
  const array = await solvedOn(
    options.device,
    rhs.array,
    rhs.array,
    (x, out) => (result = solvePoisson(x, { ...choices, out })).solution,
  );
  const { data: offsets, shape: batchShape } = result!.offset;
  await writeArrayPart(cluster, output, { ...rhs, array });
  const isOne = batchShape.length === 0 && offsets.length === 1;
  const taken = isOne ? offsets[0].toPrecision(6) : "constants";
  const note = offsets.some((each) => each !== 0) ? `, after taking ${taken} from f` : "";
  const steps = shape.map((_, axis) => spacing[axes.indexOf(axis)] ?? 1);
  const isUniform = steps.every((each) => typeof each === "number");
  const { dtype } = rhs.array;
  return {
    summary: `solved ${dtype} ${formatShape(shape)} into ${output}${note}`,
    details: { shape, dtype, axes, boundary, grid, offset: isOne ? offsets[0] : [...offsets] },
    plot: (path) => plotField(path, output, isUniform ? steps : undefined),
  };
}

/** The flags' lists with an entry for each axis of the grid, and the axis that ranks split. */
function gridOf(
  flags: Flags,
  shape: readonly number[],
): { axes: number[]; boundary: Boundary[]; widths: (number | string)[]; splitAxis: number } {
  const axes = checkGridAxes(flags.axes, shape);
  const perAxis = <T>(list: T[]): T[] => (list.length === 1 ? axes.map(() => list[0]) : list);
  const [boundary, widths] = [perAxis(flags.boundary), perAxis(flags.spacing ?? [1])];
  const stretched = widths.findIndex((each) => typeof each === "string");
  const splitAxis = axes[Math.max(stretched, boundary.findIndex(hasRobinSide))] ?? axes[0];
  return { axes, boundary, widths, splitAxis };
}

/** Pairs the list up by axis, and reads this rank's part of each face. */
async function readValues(
  list: (number | string)[],
  axes: number[],
  boundary: Boundary[],
  rhs: ArrayPart,
): Promise<BoundaryValues> {
  const bounded = axes.filter((_, which) => boundary[which] !== "periodic");
  if (list.length !== 2 * bounded.length) {
    const expected = `expected ${2 * bounded.length}, two for each axis that is not periodic`;
    throw new ArgumentError(`--values has ${list.length} entries; ${expected}`);
  }
  const readFace = async (axis: number, side: number): Promise<number | NdArray> => {
    const given = list[2 * bounded.indexOf(axis) + side];
    if (typeof given === "number") return given;
    const [withBatch, withoutBatch] = faceAxes(rhs.shape.length, axes, axis);
    const part = await readArrayPart(given, (face) => {
      const varying = face.shape.length === withoutBatch.length ? withoutBatch : withBatch;
      const along = (all: readonly number[]): number[] => varying.map((each) => all[each]);
      checkKind(face, given, face.dtype, along(rhs.shape));
      return { start: along(rhs.box.start), shape: along(rhs.box.shape) };
    });
    return part.array;
  };
  const readPair = async (axis: number): Promise<BoundaryValues[number]> =>
    bounded.includes(axis) ? [await readFace(axis, 0), await readFace(axis, 1)] : undefined;
  return Promise.all(axes.map(readPair));
}
