/** Gathers lines into tiles that suit the caches, and tells a kernel how they lie. */
import { ceilDiv, clamp } from "../../array/arithmetic.ts";
import { bytesOf, type DType } from "../../array/dtype.ts";
import type { Grid, LaunchArguments } from "../../device/index.ts";
import { cacheLineBytes, floatOf, lanesOf, outgrowsCaches, tuningOf } from "../../kernel/index.ts";
import type { Routine, Target } from "../../kernel/index.ts";
import type { Cut } from "../any-band/cuts.ts";
import { groupsOf, lineArguments, type LineSignature, type SystemGroups } from "../groups.ts";
import { rowNames } from "../math/strip.ts";
import { advanced, countOf, withNodeSpacing } from "../systems.ts";
import type { Axes, Axis, MatrixName, Places, Strides, Systems } from "../systems.ts";
import { nodeFields } from "../tree.ts";
import type { Tree } from "../windows.ts";
import { lookaheadArguments } from "./lookahead.ts";
import type { tileParameters } from "./tile-base.ts";
import { tileShapeOf, tridiagonalRow, type TileWork } from "./tile-shape.ts";
import { tileScratchBytes, type TileKind } from "./tile.ts";
import { readRoutine, writeRoutine, type Order } from "./transfer.ts";

interface Tiling {
  readonly kind: TileKind;
  readonly routines: readonly Routine[];
  readonly grid: Grid;
  readonly args: LaunchArguments<LineSignature & typeof tileParameters>;
}

function distanceOf({ step }: Axis<never>): number {
  return Math.abs(step.rhs) + Math.abs(step.out);
}

/** Some 10 µs of work. Waking a thread for less can cost many times what it saves. */
const bytesPerThread = 2 ** 15;

export function threadsFor(dtype: DType, rows: number, most: number): number {
  return clamp(Math.floor((rows * bytesOf(dtype)) / bytesPerThread), 1, most);
}

type Sized = Axes<never> & Pick<Systems, "dtype" | "isInPlace">;

function bytesInEach({ dtype, rows, batch }: Sized): number {
  return rows.length * countOf(batch) * bytesOf(dtype);
}

/** Whether the arrays come from memory, and not from a cache. */
export function isLarge(target: Target, systems: Sized): boolean {
  return bytesInEach(systems) >= target.cacheBytes.shared / 4;
}

/** Whether the solution should bypass the caches. */
export function streamsOut(target: Target, systems: Sized): boolean {
  const canStream = target.features.has("streamingStores") && !systems.isInPlace;
  return canStream && outgrowsCaches(target, bytesInEach(systems), 1 / 4);
}

/** Of the axes that fill the lanes best, the one whose lines lie closest together. */
export function laneAxis<A extends Axis<never>>(axes: readonly A[], lanes: number): A {
  // Lines side by side need no gathers, which is worth half of the lanes.
  const filled = ({ length, step }: A): number =>
    Math.min(step.rhs === 1 ? 2 * length - 1 : length, lanes);
  return axes.toSorted((a, b) => filled(b) - filled(a) || distanceOf(a) - distanceOf(b))[0];
}

export type CutLines<M extends string> = Required<
  Pick<SystemGroups<M>, "origin" | "rows" | "across" | "outer" | "isOuterFirst" | "margins">
>;

/** The lines of a cut, for a band of any width. A system has `blocks` nodes of `fields` numbers. */
export function linesOfCut<M extends string>(
  { origin, rows, batch }: Axes<M>,
  cut: Cut,
  lanes: number,
  { blocks, fields }: Record<"blocks" | "fields", number>,
): CutLines<M> {
  const { start, count = 1, spacing = 0, firstBlock = 0 } = cut;
  const step: Strides<M> = { ...advanced(rows.step, rows.step, spacing - 1), nodes: fields };
  const axes = [...withNodeSpacing(batch, blocks * fields), { length: count, step }];
  const across = laneAxis(axes, lanes);
  const outer = axes.filter((axis) => axis !== across && axis.length !== 1);
  return {
    origin: { ...advanced(origin, rows.step, start), nodes: firstBlock * fields },
    rows: { ...rows, length: cut.rows },
    across,
    outer,
    // Interleaved systems share cache lines, which should reach one core, and only once.
    isOuterFirst:
      across === axes.at(-1) && outer.every((axis) => distanceOf(axis) < distanceOf(rows)),
    margins: [start, rows.length - start - (count - 1) * spacing - cut.rows],
  };
}

/** What a tile moves, and what its sweeps make of a row. */
export interface TileContent<M extends string> extends Pick<
  TileWork,
  "inputs" | "cells" | "isBundleFirst"
> {
  /** The inputs that have planes. */
  readonly read: readonly (M | "rhs")[];
  /** The steps from one of a line's numbers to the next, and how many a row has in the matrix. */
  readonly along: Strides<M>;
  readonly entries: number;
  /** Whether the way up takes a share of the fetching. */
  readonly goesUp: boolean;
}

/** The routines that read and write, the arguments of a tile, and the most threads that pay. */
export function tilesOf<M extends string>(
  target: Target,
  systems: Sized,
  { rows, across, outer }: CutLines<M>,
  content: TileContent<M>,
  [keepStart, keepEnd]: readonly number[],
): {
  reads: Routine[];
  write: Routine;
  args: LaunchArguments<typeof tileParameters>;
  cores: number;
} {
  const { dtype } = systems;
  const orderOf = (name: M | "rhs" | "out"): Order =>
    across.step[name] === 1 ? "across" : content.along[name] === 1 ? "along" : "strided";
  const orders = content.read.map((name) =>
    across.step[name] === 0 || across.length === 1 ? "shared" : orderOf(name),
  );
  const work = (countOf([rows, across, ...outer]) * content.inputs) / tridiagonalRow.inputs;
  const cores = threadsFor(dtype, work, Infinity);
  const shape = tileShapeOf(target, {
    ...content,
    dtype,
    lines: across.length,
    rows: rows.length,
    sharedInputs: content.entries * orders.filter((order) => order === "shared").length,
    // The cores and not the threads, since tiles pick their sweeps, and so the bits.
    cores: ceilDiv(Math.min(cores, target.processors), countOf(outer)),
    isAcross: orders.includes("across"),
    isAlong: orders.includes("along"),
    isLarge: isLarge(target, systems),
  });
  const lookahead = lookaheadArguments({
    pitch: shape.pitch,
    rows: rows.length,
    spacing: Math.abs(across.step.rhs / rows.step.rhs),
    elementBytes: content.entries * bytesOf(dtype),
    rowsAhead:
      (content.isBundleFirst === true ? 2 : 4) * tuningOf(target).rowLookahead * shape.chunkRows,
    goesUp: content.goesUp,
  });
  const out = orderOf("out");
  const staysAligned =
    out === "across" || (across.step.out * bytesOf(dtype)) % cacheLineBytes === 0;
  return {
    reads: orders.map((order) => readRoutine(dtype, order)),
    write: writeRoutine(dtype, out, staysAligned && streamsOut(target, systems)),
    args: { ...shape, ...lookahead, keepStart, keepEnd },
    cores,
  };
}

export class Tiler {
  readonly #lanes: number;

  constructor(
    private readonly target: Target,
    private readonly systems: Systems,
    private readonly places: Places,
    private readonly threads: number,
  ) {
    this.#lanes = lanesOf(target, floatOf(systems.dtype));
  }

  tile(cut: Cut, joins: SystemGroups["joins"], tree?: Tree): Tiling {
    const { target, systems } = this;
    const { dtype, hasShift } = systems;
    const { keep = [0, cut.rows] } = cut;
    const nodes = { blocks: tree?.blocks ?? 1, fields: nodeFields };
    const cutLines = linesOfCut<MatrixName>(systems, cut, this.#lanes, nodes);
    const read = hasShift ? [...rowNames, "shift" as const] : rowNames;
    const goesUp = keep[0] < keep[1];
    const content = { ...tridiagonalRow, read, along: systems.rows.step, entries: 1, goesUp };
    const { reads, write, args, cores } = tilesOf(target, systems, cutLines, content, keep);
    const lines = { ...cutLines, dtype, joins, perGroup: args.pitch };
    const grid = {
      groups: groupsOf(lines),
      threads: Math.min(cores, this.threads),
      scratchBytes: tileScratchBytes(dtype, this.#lanes, { ...args, rows: cut.rows }),
    };
    return {
      kind: { dtype, hasShift },
      routines: [write, ...reads],
      grid,
      args: { ...lineArguments(lines, this.places, tree?.nodes), ...args },
    };
  }
}
