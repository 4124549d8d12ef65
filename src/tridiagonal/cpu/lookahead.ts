/**
 * Fetches what a tile will read later, a little at each row of its sweeps, so that memory and
 * arithmetic are busy at once. It goes in the order of memory, which the sweeps do not: each
 * operand is then one stream, however many lines a tile has, and every processor's own prefetcher
 * can run ahead of it.
 *
 * Where lines lie side by side, that order is row by row. Where a line's rows are neighbours, it is
 * in runs: a segment of every line in turn, then the next segment, and at last the next tile's first.
 *
 *              segment 0    segment 1    segment 2          the next tile
 *     line 0   (swept)      run 0        run 2              run 4
 *     line 1   (swept)      run 1        run 3              run 5
 */
import { ceilDiv } from "../../array/arithmetic.ts";
import type { LaunchArguments } from "../../device/index.ts";
import { index } from "../../kernel/index.ts";
import type { Bool, Builder, Expr, Index, Staged, Variable } from "../../kernel/index.ts";
import type { Strided } from "../groups.ts";
import { pageBytes } from "./tile-shape.ts";

export const lookaheadParameters = {
  /** How far ahead to fetch lines that lie side by side. */
  rowsAhead: index,
  segments: index,
  /** Short lines that follow each other make one run between them. */
  runsPerSegment: index,
  runRows: index,
  /** The rows at the start of a tile that the one before has read too. */
  sharedRows: index,
  /** The rows of a run to fetch at each row of the way down, and of the way up. */
  paceDown: index,
  paceUp: index,
};

/** About how much of a tile's time is the way up. */
export const shareOfWayUp = 1 / 4;

/** Tiles of `pitch` lines of `rows` rows, whose starts are `spacing` rows apart in memory. */
type Walk = Record<"pitch" | "rows" | "spacing" | "elementBytes" | "rowsAhead", number> & {
  readonly goesUp: boolean;
};

export function lookaheadArguments(walk: Walk): LaunchArguments<typeof lookaheadParameters> {
  const { pitch, rows, spacing, rowsAhead } = walk;
  const segments = Math.max(1, Math.round((rows * walk.elementBytes) / pageBytes));
  const isOneRun = segments === 1 && spacing > 0 && spacing <= 2 * rows;
  const [runsPerSegment, runRows] = isOneRun
    ? [1, Math.ceil(pitch * spacing)]
    : [pitch, ceilDiv(rows, segments)];
  const sharedRows = isOneRun ? Math.max(0, rows - Math.ceil(spacing)) : 0;
  const pace = ceilDiv(runRows * runsPerSegment * segments, rows);
  // With more segments, the way down must fetch each in the time of the one before.
  const paceUp = walk.goesUp && segments === 1 ? Math.floor(pace * shareOfWayUp) : 0;
  const paceDown = pace - paceUp;
  return { rowsAhead, segments, runsPerSegment, runRows, sharedRows, paceDown, paceUp };
}

interface Stream extends Strided {
  readonly isInRuns: Expr<Bool>;
  /** The floats from `start` to what is fetched next. */
  readonly offset: Variable<Index>;
}

export class Lookahead {
  readonly #streams: Stream[];
  readonly #run: Variable<Index>;
  readonly #rowsLeft: Variable<Index>;

  /** Tiles have `pitch` lines of `rows` rows. */
  constructor(
    private readonly k: Builder,
    operands: readonly Strided[],
    private readonly given: Staged<typeof lookaheadParameters> &
      Record<"pitch" | "rows", Expr<Index>>,
  ) {
    this.#streams = (k.target.features.has("prefetch") ? operands : []).map((operand) => ({
      ...operand,
      isInRuns: operand.rowStep.abs().lt(operand.lineStep.abs()),
      offset: k.variable(index, 0),
    }));
    this.#run = k.variable(index, 0);
    this.#rowsLeft = k.variable(index, 0);
  }

  /** Call this as a sweep starts down. */
  restart(): void {
    this.#run.set(0);
    this.#rowsLeft.set(0);
  }

  /** Call this at each chunk on the way down. */
  reach(row: Expr<Index>): void {
    const { rows, pitch, rowsAhead } = this.given;
    const ahead = row.add(rowsAhead);
    const isPast = ahead.ge(rows);
    this.#moveTo(false, isPast.select(ahead.sub(rows), ahead), isPast.select(pitch, 0));
  }

  /** Takes one row's share of the fetching. The result fetches a cache line, some floats into it. */
  next(way: "down" | "up"): (floats: Expr<Index> | number) => void {
    if (this.#streams.length === 0) return () => {};
    const pace = way === "down" ? this.given.paceDown : this.given.paceUp;
    this.k.when(this.#rowsLeft.get().le(0), () => this.#startRun());
    this.#rowsLeft.update((rows) => rows.sub(pace));
    const places = this.#streams.map(({ start, rowStep, isInRuns, offset }) => {
      const here = offset.get();
      offset.set(isInRuns.select(pace, Number(way === "down")).mulAdd(rowStep, here));
      return start.at(here);
    });
    return (floats) => places.forEach((place) => place.prefetch(floats, { level: 2 }));
  }

  /** Fetches a cache line, some floats into the share that is taken next. */
  fetch(floats: Expr<Index>): void {
    for (const { start, offset } of this.#streams)
      start.prefetch(offset.get().add(floats), { level: 2 });
  }

  #startRun(): void {
    const { pitch, segments, runsPerSegment, runRows, sharedRows } = this.given;
    const run = this.#run.get();
    const segment = run.div(runsPerSegment).add(1);
    const line = segment.div(segments).mulAdd(pitch, run.rem(runsPerSegment));
    this.#moveTo(true, segment.rem(segments).mulAdd(runRows, sharedRows), line);
    this.#run.set(run.add(1));
    this.#rowsLeft.set(runRows);
  }

  /** Moves the streams that are in runs, or the others. */
  #moveTo(inRuns: boolean, row: Expr<Index>, line: Expr<Index>): void {
    for (const { rowStep, lineStep, isInRuns, offset } of this.#streams) {
      const isMoved = inRuns ? isInRuns : isInRuns.not();
      offset.update((old) => isMoved.select(row.mulAdd(rowStep, line.mul(lineStep)), old));
    }
  }
}
