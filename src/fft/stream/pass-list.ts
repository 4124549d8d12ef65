/** Decides which axes each pass takes, and where the data lies between passes. */
import { product, tabulate } from "../../array/arithmetic.ts";
import { wholeBox, type Box } from "../../array/box.ts";
import { ranksOf } from "../../array/communicator.ts";
import { complexOf, isComplex, realOf, type DType } from "../../array/dtype.ts";
import { shapeOn, yieldsComplex, type AxisTransform, type Kind } from "../plan/problem.ts";
import { leastRun, longLinePasses } from "./long-line.ts";
import type { Placement } from "./placement.ts";
import type { Subproblem, StreamPass, Planning } from "./planning.ts";
import { realLinePasses } from "./real-line.ts";
import { coreSize, ranksPerSection, runOfTiles, type Geometry } from "./tiling.ts";

export interface Ends {
  /** It may be longer or shorter than the transform; it shares the output's backing to work in place. */
  readonly input: Placement;
  readonly output: Placement;
  /** Whether the input may serve as scratch. */
  readonly mayOverwriteInput?: boolean;
}

/** A line shorter than this is not worth sharing among ranks. */
const leastSharedLength = 2 ** 12;

export function passesOf(planning: Planning, ends: Ends): StreamPass[] {
  const { scale = 1 } = planning.problem;
  const passes: StreamPass[] = [];
  let source = ends.input.resized(shapeOn("input", planning.problem));
  let rest = localFirst(planning, source);
  while (rest.length > 0) {
    let count = 1;
    const trial = (length: number): Geometry => {
      const some = rest.slice(0, length);
      const target = length === rest.length || !endsReal(rest) ? ends.output : source;
      return { source, target, axes: some.map(({ axis }) => axis) };
    };
    const isLong = needsFolding(planning, trial(1));
    const most = isLong ? 1 : rest.length;
    while (count < most && isWorthJoining(planning, trial(count), trial(count + 1))) count++;

    const isLast = count === rest.length;
    const target =
      isLast || !endsReal(rest) ? ends.output : spectrumPlacement(planning, source, ends);
    const part = { transforms: rest.slice(0, count), source, target, scale: isLast ? scale : 1 };
    if (isLong) {
      const spare = (): Placement => spectrumPlacement(planning, part.source, ends);
      passes.push(...(realLinePasses(planning, part, spare) ?? longLinePasses(planning, part)));
    } else {
      passes.push(wholeLinePass(planning, part));
    }
    [source, rest] = [target, rest.slice(count)];
  }
  return passes;
}

/** Axes that every rank holds whole go first, so that the data moves once. Real ones keep their end. */
function localFirst({ problem, place }: Planning, source: Placement): AxisTransform[] {
  const ends: Partial<Record<Kind, number>> = { realToComplex: -1, complexToReal: 2 };
  const turn = ({ axis, kind }: AxisTransform): number =>
    ends[kind] ??
    Number(
      ranksPerSection({ source, target: source, axes: [axis] }, ranksOf(place.cluster).size) > 1,
    );
  return problem.transforms.toSorted((a, b) => turn(a) - turn(b));
}

function endsReal(transforms: readonly AxisTransform[]): boolean {
  return transforms[transforms.length - 1].kind === "complexToReal";
}

/** Where a half spectrum lies between passes, since the real output has no room for it. */
function spectrumPlacement(
  planning: Planning,
  source: Placement,
  { input, mayOverwriteInput }: Ends,
): Placement {
  const dtype = complexOf(source.dtype);
  const isWhole = source.volume === product(source.shape);
  const isSpare = mayOverwriteInput === true && isWhole && source.dtype === dtype;
  if (source.backing !== input.backing || isSpare) return source;
  const ranks = planning.place.cluster?.size;
  if (ranks === undefined || !isWhole) return planning.scratch(dtype, source.shape, 0);
  const empty = wholeBox(source.shape.map(() => 0));
  const boxOf = (rank: number): Box =>
    source.pieces.find(({ owner }) => owner === rank)?.box ?? empty;
  return planning.scratch(dtype, source.shape, tabulate(ranks, boxOf));
}

/** Whether a tile cannot hold enough whole lines of one axis, or there are too few for the ranks. */
function needsFolding(planning: Planning, geometry: Geometry): boolean {
  const [axis] = geometry.axes;
  const sizes = planning.sizesFor([planning.problem.shape[axis]]);
  const length = coreSize(geometry);
  if (length > sizes.limit) return true;
  if (length < leastSharedLength) return false;
  const hasShortRuns = length * leastRun > sizes.limit && runOfTiles(geometry, sizes) < leastRun;
  return hasShortRuns || leavesRanksIdle(planning, geometry);
}

function leavesRanksIdle({ place }: Planning, geometry: Geometry): boolean {
  const ranks = ranksOf(place.cluster).size;
  const lines = product(geometry.source.shape.filter((_, axis) => !geometry.axes.includes(axis)));
  return lines < ranks && ranksPerSection(geometry, ranks) > 1;
}

/** Whether a pass should take one more axis, and so save a later one. */
function isWorthJoining(planning: Planning, without: Geometry, joined: Geometry): boolean {
  const sizes = planning.sizesFor(joined.axes.map((axis) => planning.problem.shape[axis]));
  if (coreSize(joined) > sizes.limit || leavesRanksIdle(planning, joined)) return false;
  const ranks = ranksOf(planning.place.cluster).size;
  // Joined to an axis that needs an exchange, one that needs none would only widen the tiles.
  const next = { ...joined, axes: joined.axes.slice(-1) };
  const [before, alone, together] = [without, next, joined].map(
    (each) => ranksPerSection(each, ranks) === 1,
  );
  if (!together && (before || alone)) return false;
  // A pass with runs an eighth as long as is best still costs less than two passes.
  return runOfTiles(joined, sizes) >= Math.min(sizes.run / 8, runOfTiles(without, sizes));
}

function wholeLinePass(
  planning: Planning,
  { transforms, source, target, scale }: Subproblem,
): StreamPass {
  const { problem } = planning;
  const axes = transforms.map(({ axis }) => axis);
  const [{ kind: first }, { kind: last }] = [transforms[0], transforms[transforms.length - 1]];
  const takesComplex =
    first === "complexToReal" || (first === "complex" && isComplex(source.dtype));
  const dtypes: [DType, DType] = [
    takesComplex ? complexOf(target.dtype) : realOf(target.dtype),
    yieldsComplex(last) ? complexOf(target.dtype) : realOf(target.dtype),
  ];
  return {
    title: `${axes.length === 1 ? "axis" : "axes"} ${axes.toSorted((a, b) => a - b).join(", ")}`,
    source,
    target,
    axes,
    dtypes,
    launches(tile, input, output) {
      const shape = tile.shape.map((length, axis) =>
        axes.includes(axis) ? problem.shape[axis] : length,
      );
      return planning.launches({ ...problem, shape, transforms, scale, input, output });
    },
  };
}
