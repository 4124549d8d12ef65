/** How lines are dealt to workgroups: the arguments that say so, and the share that a kernel reads from them. */
import { tabulate } from "../array/arithmetic.ts";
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
import type { BatchLoop, Buffer, BufferParameter, Builder, Expr } from "../kernel/index.ts";
import type { Float, Index, Staged } from "../kernel/index.ts";
import type { Num } from "./math/numbers.ts";
import { recordOf, type Locator, type Row, type Surroundings } from "./math/strip.ts";
import { countOf, matrixNames, namesIn, operandNamesOf, strideNamesOf } from "./systems.ts";
import type { Axes, Axis, MatrixName, OperandName, Places } from "./systems.ts";
import type { StrideName, Systems } from "./systems.ts";

/** Lines of rows. A workgroup takes `perGroup` neighbours along `across`, at one `outer` point. */
export interface SystemGroups<M extends string = MatrixName>
  extends Pick<Systems, "dtype" | "joins">, Omit<Axes<M>, "batch"> {
  readonly across: Axis<M>;
  readonly perGroup: number;
  readonly outer: readonly Axis<M>[];
  /** Whether neighbouring groups take the same lines at different `outer` points. */
  readonly isOuterFirst?: boolean;
  /** The rows before and after each line that the same arrays hold. None unless given. */
  readonly margins?: readonly [before: number, after: number];
  /** Where a row's entries are blocks, the axes within those. */
  readonly inner?: readonly Axis<M>[];
}

/** A workgroup for each system, in row-major order. */
export function eachSystem<M extends string = MatrixName>(
  systems: Axes<M> & Pick<Systems, "dtype" | "joins">,
): SystemGroups<M> {
  const across = { length: 1, step: recordOf(namesIn(systems.origin), () => 0) };
  return { ...systems, across, perGroup: 1, outer: systems.batch };
}

const groupParameters = {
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

export type LineSignature<M extends string = MatrixName> = typeof groupParameters &
  Record<OperandName<M>, BufferParameter<Float>>;

/** Spread these into the parameters of a kernel over `SystemGroups`. */
export function lineParameters<M extends string = MatrixName>(
  dtype: DType,
  matrix = matrixNames as readonly string[] as readonly M[],
): LineSignature<M> {
  return { ...recordOf(operandNamesOf(matrix), () => buffer(floatOf(dtype))), ...groupParameters };
}

export function groupsOf<M extends string>({ across, perGroup, outer }: SystemGroups<M>): number {
  return Math.ceil(across.length / perGroup) * countOf(outer);
}

/** The geometry is the origin, the rows and the lines across, each a length and its steps in floats. */
export function lineArguments<M extends string = MatrixName>(
  lines: SystemGroups<M>,
  places: NoInfer<Places<M>>,
  nodes: Reference = places.out,
): LaunchArguments<typeof groupParameters> & Record<OperandName<M>, Reference> {
  const { origin, rows, across, outer, perGroup, joins, margins = [0, 0], inner = [] } = lines;
  const strideNames = namesIn(origin);
  const inFloats = ({ length, step }: Axis<M>): BatchLoop<StrideName<M>> => ({
    length,
    strides: recordOf(
      strideNames,
      (name) => step[name] * (name === "position" ? 1 : partsOf(lines.dtype)),
    ),
  });
  const axes = [{ length: 0, step: origin }, rows, across, ...inner];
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
export type Share<M extends string = MatrixName> = ShareOfLines &
  Readonly<Record<OperandName<M>, Strided>> & {
    /** The floats of a step along one of the `inner` axes. */
    innerStep(axis: number, name: OperandName<M>): Expr<Index>;
  };

export interface ShareOfLines {
  readonly position: Record<keyof Strided, Expr<Index>>;
  readonly lines: Expr<Index>;
  readonly rows: Expr<Index>;
  /** The first row whose `lower` counts, and the row after the last whose `upper` does. */
  readonly lowerStart: Expr<Index>;
  readonly upperEnd: Expr<Index>;
  readonly marginBefore: Expr<Index>;
  readonly marginAfter: Expr<Index>;
}

export function shareOfGroup<M extends string = MatrixName>(
  k: Builder,
  given: NoInfer<Staged<typeof groupParameters> & Record<OperandName<M>, Buffer<Float>>>,
  group: Expr<Index>,
  matrix = matrixNames as readonly string[] as readonly M[],
): Share<M> {
  type Steps = Record<StrideName<M>, Expr<Index>>;
  const strideNames = strideNamesOf(matrix);
  const axisAt = (position: number): { length: Expr<Index>; step: Steps } => {
    const entry = given.geometry.at((strideNames.length + 1) * position);
    const step = recordOf(strideNames, (_, which) => entry.load(which + 1).to(index));
    return { length: entry.load(0).to(index), step };
  };
  const [origin, rows, across] = [0, 1, 2].map(axisAt);
  const groupsAcross = across.length.ceilDiv(given.perGroup);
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
    ...recordOf(operandNamesOf(matrix), (name): Strided => {
      const memory: Buffer<Float> = given[name];
      return { ...offsets[name], start: memory.at(offsets[name].start) };
    }),
    innerStep: (axis, name) => axisAt(3 + axis).step[name],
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
  { position: { start, rowStep, lineStep }, lines }: ShareOfLines,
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
export function elementsAt<Name extends string>(
  share: ShareOfLines & Readonly<Record<Name, Strided>>,
  name: Name,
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
