/** How a long system of any band is cut into lines. Its ends stand apart, since their rows may lack entries. */
import type { Block } from "../windows.ts";

/** `count` equal lines cut from each system, the first of them starting at row `start`. */
export interface Cut extends Block {
  readonly count?: number;
  /** Rows from the start of one line to that of the next. */
  readonly spacing?: number;
  /** The rows of each line that are written, if not all. */
  readonly keep?: readonly [start: number, end: number];
}

/** The blocks of a split: `head` rows, `count` blocks of `rows`, and the rest. With no such blocks, all is one. */
export function blockCuts(length: number, head: number, rows: number, count: number): Cut[] {
  if (count <= 0) return [{ start: 0, rows: length }];
  const end = head + count * rows;
  return [
    { start: 0, rows: head },
    { start: head, rows, count, spacing: rows, firstBlock: 1 },
    { start: end, rows: length - end, firstBlock: count + 1 },
  ];
}

/**
 * As many windows as end `spare` rows before the last, `spacing` apart from row `start` on, and one
 * for each end. The first keeps `head` rows and a halo.
 */
export function windowCuts(
  length: number,
  {
    halo,
    head,
    start,
    spacing,
    spare,
  }: Record<"halo" | "head" | "start" | "spacing" | "spare", number>,
): Cut[] {
  const count = Math.floor((length - start - spare - 2 * halo) / spacing);
  const tailRows = length - start - count * spacing;
  const cuts: Cut[] = [
    { start, rows: spacing + 2 * halo, count, spacing, keep: [halo, halo + spacing] },
    { start: 0, rows: head + 2 * halo, keep: [0, head + halo] },
    { start: length - tailRows, rows: tailRows, keep: [halo, tailRows] },
  ];
  return cuts.filter((cut) => cut.count !== 0);
}
