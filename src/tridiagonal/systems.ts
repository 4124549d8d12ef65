/** Where a batch of systems lies in memory, as planners describe it and as kernels read it. */
import { product, tabulate } from "../array/arithmetic.ts";
import { partsOf, type DType } from "../array/dtype.ts";
import { batchArguments, type LaunchArguments, type Reference } from "../device/index.ts";
import {
  batchOffsets,
  batchParameters,
  buffer,
  floatOf,
  i32,
  index,
  u64,
} from "../kernel/index.ts";
import type { BatchLoop, Buffer, Builder, Expr, Float, Index, Staged } from "../kernel/index.ts";
import type { Num } from "./math/numbers.ts";
import { recordOf, rowNames, type Locator, type Row, type Surroundings } from "./math/strip.ts";

/** `shift` is added to the diagonal and is constant along a system. `nodes` is the merge tree. */
const operandNames = [...rowNames, "out", "shift", "nodes"] as const;
export type OperandName = (typeof operandNames)[number];

/** A position is a number for a row of a system, by which kernels mark it. It has no memory. */
const strideNames = [...operandNames, "position"] as const;
type StrideName = (typeof strideNames)[number];

/** A distance in each operand, in elements, and in positions. */
export type Strides = Readonly<Record<StrideName, number>>;

export interface Axis {
  readonly length: number;
  readonly step: Strides;
}

export interface Systems {
  readonly dtype: DType;
  /** Where row 0 of the first system is, or would be. */
  readonly origin: Strides;
  readonly rows: Axis;
  /** Outermost first. Their steps in `nodes` number the systems from 0. */
  readonly batch: readonly Axis[];
  /** Whether the first `lower` and the last `upper` count. If not, they are never read. */
  readonly joins: { readonly before: boolean; readonly after: boolean };
  readonly hasShift: boolean;
  /** Whether `out` is `rhs`. */
  readonly isInPlace: boolean;
}

/** The memory of a solve. */
export type Places = Readonly<Record<Exclude<OperandName, "nodes"> | "findings", Reference>>;

/** The elements of one operand, over the whole shape of the right side. */
export interface Spacing {
  readonly offset: number;
  readonly stride: readonly number[];
}

/** Without a view of positions, every row has position 0. */
export type Spacings = Readonly<
  Record<keyof Row | "out", Spacing> & Partial<Record<"shift" | "position", Spacing>>
>;

export const noAxis: Axis = { length: 1, step: recordOf(strideNames, () => 0) };

/** The systems that run along `axis` of arrays of one shape. */
export function systemsAlong(
  axis: number,
  shape: readonly number[],
  views: Spacings,
): Pick<Systems, "origin" | "rows" | "batch" | "hasShift"> {
  const viewOf = (name: StrideName): Spacing | undefined =>
    name === "nodes" ? undefined : views[name];
  const axes = shape.map((length, which) => ({
    length,
    step: recordOf(strideNames, (name) => viewOf(name)?.stride[which] ?? 0),
  }));
  const [rows] = axes.splice(axis, 1);
  const batch: Axis[] = [];
  for (const { length, step } of axes.filter(({ length }) => length !== 1).reverse()) {
    const outer = { length, step: { ...step, nodes: countOf(batch) } };
    const inner = batch.at(0);
    const continues = (name: StrideName): boolean =>
      outer.step[name] === inner!.step[name] * inner!.length;
    if (inner === undefined || !strideNames.every(continues)) batch.unshift(outer);
    else batch[0] = { ...inner, length: inner.length * length };
  }
  const origin = recordOf(strideNames, (name) => viewOf(name)?.offset ?? 0);
  return { origin, rows, batch, hasShift: views.shift !== undefined };
}

export function countOf(axes: readonly Axis[]): number {
  return product(axes.map(({ length }) => length));
}

/** `from`, moved `times` steps. */
export function advanced(from: Strides, step: Strides, times: number): Strides {
  return recordOf(strideNames, (name) => from[name] + times * step[name]);
}

/** The batch, with each system's nodes `nodesPerSystem` elements after those of the one before. */
export function withNodeSpacing(batch: readonly Axis[], nodesPerSystem: number): Axis[] {
  return batch.map(({ length, step }) => ({
    length,
    step: { ...step, nodes: step.nodes * nodesPerSystem },
  }));
}

/** Lines of rows. A workgroup takes `perGroup` neighbours along `across`, at one `outer` point. */
export interface SystemGroups extends Pick<Systems, "dtype" | "origin" | "rows" | "joins"> {
  readonly across: Axis;
  readonly perGroup: number;
  readonly outer: readonly Axis[];
  /** Whether neighbouring groups take the same lines at different `outer` points. */
  readonly isOuterFirst?: boolean;
  /** The rows before and after each line that the same arrays hold. None unless given. */
  readonly margins?: readonly [before: number, after: number];
}

/** A workgroup for each system, in row-major order. */
export function eachSystem(systems: Systems): SystemGroups {
  return { ...systems, across: noAxis, perGroup: 1, outer: systems.batch };
}

function parametersOf(dtype: DType) {
  return {
    ...recordOf(operandNames, () => buffer(floatOf(dtype))),
    findings: buffer(i32),
    geometry: buffer(u64),
    ...batchParameters,
    perGroup: index,
    joinsBefore: index,
    joinsAfter: index,
    marginBefore: index,
    marginAfter: index,
    groupsPerTile: index,
  };
}

/** Spread these into the parameters of a kernel over `SystemGroups`. */
export { parametersOf as lineParameters };
export type LineSignature = ReturnType<typeof parametersOf>;

export function groupsOf({ across, perGroup, outer }: SystemGroups): number {
  return Math.ceil(across.length / perGroup) * countOf(outer);
}

/** The geometry is the origin, the rows and the lines across, each a length and its steps in floats. */
export function lineArguments(
  lines: SystemGroups,
  places: Places,
  nodes = places.out,
): LaunchArguments<LineSignature> {
  const { origin, rows, across, outer, perGroup, joins, margins = [0, 0] } = lines;
  const inFloats = ({ length, step }: Axis): BatchLoop<StrideName> => ({
    length,
    strides: {
      ...recordOf(operandNames, (name) => step[name] * partsOf(lines.dtype)),
      position: step.position,
    },
  });
  const axes = [{ length: 0, step: origin }, rows, across];
  return {
    ...places,
    nodes,
    geometry: batchArguments(strideNames, axes.map(inFloats)).loops,
    ...batchArguments(strideNames, outer.toReversed().map(inFloats)),
    perGroup,
    groupsPerTile: lines.isOuterFirst === true ? countOf(outer) : 1,
    joinsBefore: Number(joins.before),
    joinsAfter: Number(joins.after),
    marginBefore: margins[0],
    marginAfter: margins[1],
  };
}

/** One operand of a workgroup's lines. Strides count floats. */
export interface Strided {
  readonly start: Buffer<Float>;
  readonly rowStep: Expr<Index>;
  readonly lineStep: Expr<Index>;
}

/** A workgroup's share of `SystemGroups`. */
export interface Share extends Readonly<Record<OperandName, Strided>> {
  readonly position: Record<keyof Strided, Expr<Index>>;
  readonly lines: Expr<Index>;
  readonly rows: Expr<Index>;
  /** The first row whose `lower` counts, and the row after the last whose `upper` does. */
  readonly lowerStart: Expr<Index>;
  readonly upperEnd: Expr<Index>;
  readonly marginBefore: Expr<Index>;
  readonly marginAfter: Expr<Index>;
}

interface StagedAxis {
  readonly length: Expr<Index>;
  readonly step: Readonly<Record<StrideName, Expr<Index>>>;
}

export function shareOfGroup(k: Builder, given: Staged<LineSignature>, group: Expr<Index>): Share {
  const axisAt = (position: number): StagedAxis => {
    const entry = given.geometry.at((strideNames.length + 1) * position);
    const step = recordOf(strideNames, (_, which) => entry.load(which + 1).to(index));
    return { length: entry.load(0).to(index), step };
  };
  const [origin, rows, across] = [0, 1, 2].map(axisAt);
  const groupsAcross = across.length.add(given.perGroup).sub(1).div(given.perGroup);
  const { groupsPerTile } = given;
  const tile = group.div(groupsPerTile);
  const firstLine = tile.rem(groupsAcross).mul(given.perGroup);
  const point = tile.div(groupsAcross).add(group.rem(groupsPerTile));
  const outer = batchOffsets(k, given, strideNames, point);
  const offsets = recordOf(strideNames, (name) => ({
    start: firstLine.mulAdd(across.step[name], origin.step[name]).add(outer[name]),
    rowStep: rows.step[name],
    lineStep: across.step[name],
  }));
  return {
    ...recordOf(operandNames, (name) => {
      return { ...offsets[name], start: given[name].at(offsets[name].start) };
    }),
    position: offsets.position,
    lines: given.perGroup.min(across.length.sub(firstLine)),
    rows: rows.length,
    lowerStart: given.joinsBefore.xor(1),
    upperEnd: rows.length.sub(given.joinsAfter.xor(1)),
    marginBefore: given.marginBefore,
    marginAfter: given.marginAfter,
  };
}

/** Locates one row of the lines from `firstLine` on. */
export function locatorOf(
  { position: { start, rowStep, lineStep }, lines }: Share,
  row: Expr<Index> | number,
  firstLine: Expr<Index> | number,
): Locator {
  return (lane) =>
    lane.add(firstLine).min(lines.sub(1)).mulAdd(lineStep, rowStep.mulAdd(row, start));
}

/** `read` takes one row of an operand, for whichever lines its caller holds. */
export function surroundingsOf(
  share: Share,
  row: Expr<Index>,
  read: (name: keyof Row, row: Expr<Index>) => Num,
): Surroundings {
  const { rows, lowerStart, upperEnd, marginBefore, marginAfter } = share;
  return {
    counts: (side) => (side === "lower" ? row.ge(lowerStart) : row.lt(upperEnd)),
    isJoined: (side) => (side === "lower" ? lowerStart.eq(0) : upperEnd.eq(rows)),
    reaches: (side) =>
      side === "lower" ? row.add(marginBefore).ge(2) : row.add(2).lt(rows.add(marginAfter)),
    entry: (name, rowsDown) => read(name, row.add(rowsDown)),
  };
}

/** One row of an operand in `lanes` lines from `firstLine` on. Spare lanes repeat the last line. */
export function elementsAt(
  share: Share,
  name: OperandName,
  row: Expr<Index> | number,
  { firstLine, lanes }: { firstLine: Expr<Index>; lanes: number },
): Buffer<Float>[] {
  const lineOf = (lane: number): Expr<Index> => firstLine.add(lane).min(share.lines.sub(1));
  return tabulate(lanes, (lane) => elementAt(share[name], row, lineOf(lane)));
}

export function elementAt(
  { start, rowStep, lineStep }: Strided,
  row: Expr<Index> | number,
  line: Expr<Index> | number = 0,
): Buffer<Float> {
  return start.at(rowStep.mul(row).add(lineStep.mul(line)));
}
