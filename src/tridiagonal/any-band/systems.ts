/** Where a batch of systems of any band lies in memory. */
import { tabulate } from "../../array/arithmetic.ts";
import type { DType } from "../../array/dtype.ts";
import type { Layout } from "../../array/layout.ts";
import type { Reference } from "../../device/index.ts";
import type { Buffer, Expr, Float, Index } from "../../kernel/index.ts";
import { elementAt, type Share } from "../groups.ts";
import type { Field, Num } from "../math/numbers.ts";
import { recordOf } from "../math/strip.ts";
import { diagonalView, type Frame, type Overhang } from "../operands.ts";
import { axesAlong, stridesOf } from "../systems.ts";
import type { Axes, Axis, Places, Spacing } from "../systems.ts";
import { diagonalCount, maxDiagonals, type Band } from "./band.ts";

/** A position or a length that may be known only in the kernel. */
export type Count = number | Expr<Index>;

/** What kernels call the diagonals, from the lowest up. */
export type DiagonalName = `diagonal${number}`;

export function diagonalNamesOf(band: Band): DiagonalName[] {
  return tabulate(diagonalCount(band), (which) => `diagonal${which}` as const);
}

/** All that a kernel's code depends on. */
export interface BandKind {
  readonly dtype: DType;
  readonly band: Band;
}

/** The systems of one call, or one rank's rows of them. */
export interface BandFrame extends Frame {
  readonly band: Band;
  /** Whether the arrays have axes for blocks, after those of `shape`. */
  readonly hasBlocks: boolean;
  /** The rows that come before and after these: on other ranks, or round the ring. */
  readonly margins: readonly [before: number, after: number];
  /** What messages call the diagonals, if not `lower[0]` and so on. */
  readonly names?: readonly string[];
}

/** For systems that one process holds whole. */
export function wholeFrame(
  frame: Frame,
  band: Band,
  hasBlocks = false,
  names?: readonly string[],
): BandFrame {
  const { shape, axis, joins } = frame;
  const margins = [joins.before ? maxDiagonals : 0, joins.after ? maxDiagonals : 0] as const;
  return { shape, axis, joins, band, hasBlocks, margins, names };
}

export interface BandSystems extends BandKind, Axes<DiagonalName> {
  readonly joins: Frame["joins"];
  readonly margins: BandFrame["margins"];
  /** Down and across a block. A row of a right side is a block of one row. */
  readonly inner: readonly Axis<DiagonalName>[];
  readonly isInPlace: boolean;
  readonly places: Places<DiagonalName>;
}

/** What callers call a diagonal. */
export function labelOf(
  { band, hasBlocks, names }: Pick<BandFrame, "band" | "hasBlocks" | "names">,
  which: number,
): string {
  if (names !== undefined) return names[which];
  const distance = Math.abs(which - band.lower);
  if (distance === 0) return "diagonal";
  return `${which < band.lower ? "lower" : "upper"}${hasBlocks ? "" : `[${distance - 1}]`}`;
}

export function overhangOf({ band, margins }: BandFrame, which: number): Overhang {
  const below = band.lower - which;
  return [Math.max(0, below - margins[0]), Math.max(0, -below - margins[1])];
}

type Placed = Pick<Layout, "shape" | "stride" | "offset">;

/** An operand over the whole frame, and its steps within a block. */
export type BlockSpacing = Spacing & { readonly inner: readonly [down: number, across: number] };

export function diagonalSpacing(frame: BandFrame, operand: Placed, which: number): BlockSpacing {
  const end = frame.hasBlocks ? -2 : Infinity;
  const [shape, stride] = [operand.shape.slice(0, end), operand.stride.slice(0, end)];
  const name = `${frame.hasBlocks ? "the array of blocks in " : ""}${labelOf(frame, which)}`;
  const [down = 0, across = 0] = operand.stride.slice(end);
  const view = diagonalView({ ...operand, shape, stride }, name, frame, overhangOf(frame, which));
  return { ...view, inner: [down, across] };
}

export function vectorSpacing(
  { shape, band }: BandFrame,
  { offset, stride }: Placed,
): BlockSpacing {
  const across = stride.at(shape.length) ?? 0;
  return { offset, stride: stride.slice(0, shape.length), inner: [band.block * across, across] };
}

/** The operands are the diagonals, the right side and the solution, in that order. */
export function bandSystems(
  frame: BandFrame,
  operands: readonly (Layout & { readonly slot: Reference })[],
  findings: Reference,
  position?: Spacing,
): BandSystems {
  const { band, shape, axis, joins, margins } = frame;
  const diagonals = diagonalNamesOf(band);
  const names = [...diagonals, "rhs", "out"] as const;
  const views: Partial<Record<string, BlockSpacing>> = recordOf(names, (_, which) =>
    which < diagonals.length
      ? diagonalSpacing(frame, operands[which], which)
      : vectorSpacing(frame, operands[which]),
  );
  const inner = [0, 1].map((which) => {
    return {
      length: band.block,
      step: stridesOf(diagonals, (name) => views[name]?.inner[which] ?? 0),
    };
  });
  const places = { ...recordOf(names, (_, which) => operands[which].slot), findings };
  const axes = axesAlong(diagonals, axis, shape, { ...views, position });
  const [{ dtype }, isInPlace] = [operands.at(-1)!, places.rhs === places.out];
  return { ...axes, dtype, band, joins, margins, inner, isInPlace, places };
}

/** The rows of a line in which an operand counts. It is zero in the others, and is never read there. */
export function rowsInMatrix(
  { rows, marginBefore, marginAfter }: Share<DiagonalName>,
  rowsBelowMain: number,
): { first: Expr<Index>; end: Expr<Index> } {
  const missing = (margin: Expr<Index>, distance: number): Expr<Index> =>
    distance > 0 ? margin.neg().add(distance).max(0) : margin.constant(0);
  return {
    first: missing(marginBefore, rowsBelowMain),
    end: rows.sub(missing(marginAfter, -rowsBelowMain)),
  };
}

/** One row of one of a workgroup's lines. */
export type RowPlace = Readonly<Record<"row" | "line", Expr<Index>>>;

export function blockEntryAt(
  share: Share<DiagonalName>,
  name: DiagonalName | "rhs" | "out",
  { row, line }: RowPlace,
  within: readonly [i: Count, j: Count],
): Buffer<Float> {
  const block = elementAt(share[name], row, line);
  return within.reduce((at, i, axis) => at.at(share.innerStep(axis, name).mul(i)), block);
}

/** One row of the lines of a bundle. Whatever lies outside the matrix reads as zero. */
export interface BandRow {
  /** Entry (i, j) of the block on a diagonal, of which the lowest is number 0. */
  entry(diagonal: number, i: Count, j: Count): Num;
  rhs(i: Count): Num;
}

/** A row that is read straight from the caller's arrays. */
export function rowInArrays(
  field: Field,
  band: Band,
  share: Share<DiagonalName>,
  place: RowPlace,
): BandRow {
  const load = (name: DiagonalName | "rhs", rowsBelowMain: number, i: Count, j: Count): Num => {
    const { first, end } = rowsInMatrix(share, rowsBelowMain);
    const counts = place.row.ge(first).and(place.row.lt(end));
    return field.loadIf(counts, blockEntryAt(share, name, place, [i, j]));
  };
  return {
    entry: (which, i, j) => load(`diagonal${which}`, band.lower - which, i, j),
    rhs: (i) => load("rhs", 0, 0, i),
  };
}
