/** What the sweeps need of a schedule: the rows of some lines in order, and room beside them. */
import type { Bool, Builder, Expr, Index, Variable, Float } from "../../kernel/index.ts";
import type { Field, Num } from "./numbers.ts";

/** lower·x[j−1] + diagonal·x[j] + upper·x[j+1] = rhs. */
export type Row = Readonly<Record<(typeof rowNames)[number], Num>>;
export const rowNames = ["lower", "diagonal", "upper", "rhs"] as const;

/** Which of a strip's vectors of lines. A `registerStrip` has only number 0. */
export type Bundle = Expr<Index>;

/** The position of a lane's line, which is that of its first row. See `Strides`. */
export type Locator = (lane: Expr<Index>) => Expr<Index>;

/** What the way down leaves at one row for the way up. */
export interface Cell {
  get(field: CellField): Num;
  set(field: CellField, value: Num): void;
}
export const cellFields = ["value", "near", "far"] as const;
export type CellField = (typeof cellFields)[number];

/** Numbers that each line takes from one row to the next. A missing one is set to zero. */
export interface Carried<Name extends string> {
  get(bundle: Bundle): Record<Name, Num>;
  set(bundle: Bundle, values: { readonly [N in Name]?: Num }): void;
}

/** The matrix around one row, which may be slow to read. */
export interface Surroundings {
  /** Whether the row's entry on this side is in the matrix, and not a corner that reads as zero. */
  counts(side: Side): Expr<Bool>;
  /** Whether the system goes on past that end of the line. */
  isJoined(side: Side): Expr<Bool>;
  /** Whether the two rows on this side can be read. */
  reaches(side: Side): Expr<Bool>;
  entry(name: Side | "diagonal", rowsDown: number): Num;
}
export type Side = "lower" | "upper";

export type RowVisitor = (row: Row, cell: Cell, bundle: Bundle, around: () => Surroundings) => void;

/** Equally long lines of rows, one in each lane: whole systems, or blocks of them. */
export interface Strip {
  readonly k: Builder;
  readonly field: Field;
  readonly rows: Expr<Index>;
  /** The `upper` of the row before the first. Needed only where a line may be one row long. */
  readonly upperAbove?: Num;
  eachBundle(body: (bundle: Bundle) => void): void;
  locate(bundle: Bundle): Locator;
  carry<Name extends string>(initial: (bundle: Bundle) => Record<Name, Num>): Carried<Name>;
  /** Visits the rows from first to last. It may stop early once `isFutile` holds. */
  down(body: RowVisitor, isFutile?: () => Expr<Bool>): void;
  /** Visits the rows from last to first. `body` returns the row's unknown. */
  up(body: (cell: Cell, bundle: Bundle) => Num): void;
}

/** Where a strip of one bundle finds its rows and puts its results. */
export interface Line {
  readonly rows: Expr<Index>;
  readonly upperAbove?: Num;
  readonly locate: Locator;
  rowAt(row: Expr<Index>): Row;
  around(row: Expr<Index>): Surroundings;
  cellAt(row: Expr<Index>): Cell;
  solved(row: Expr<Index>, x: Num): void;
}

/** A strip of one bundle, whose state stays in registers. */
export function registerStrip(field: Field, line: Line): Strip {
  const { k } = field;
  const only = line.rows.constant(0);
  return {
    k,
    field,
    rows: line.rows,
    upperAbove: line.upperAbove,
    eachBundle: (body) => body(only),
    locate: () => line.locate,
    carry(initial) {
      const state = inRegisters(field, initial(only));
      return { get: () => state.get(), set: (_, values) => state.set(values) };
    },
    down: (body, isFutile) =>
      k.loop(0, line.rows, (row) => {
        body(line.rowAt(row), line.cellAt(row), only, () => line.around(row));
        if (isFutile !== undefined) k.when(isFutile(), () => k.break());
      }),
    up: (body) => k.loopDown(0, line.rows, (row) => line.solved(row, body(line.cellAt(row), only))),
  };
}

/** Named numbers that change. A missing one is set to zero. */
export function inRegisters<Name extends string>(
  field: Field,
  initial: Record<Name, Num>,
): { get(): Record<Name, Num>; set(values: { readonly [N in Name]?: Num }): void } {
  const names = Object.keys(initial) as Name[];
  const declare = (name: Name): Variable<Float>[] =>
    field.split(initial[name]).map((part) => field.k.variable(part).named(name));
  const variables = recordOf(names, declare);
  return {
    get: () => recordOf(names, (name) => field.make((part) => variables[name][part].get())),
    set(values) {
      for (const name of names) {
        const parts = field.split(values[name] ?? field.constant(0));
        parts.forEach((part, which) => variables[name][which].set(part));
      }
    },
  };
}

export function recordOf<Name extends string, T>(
  names: readonly Name[],
  value: (name: Name, position: number) => T,
): Record<Name, T> {
  const record = {} as Record<Name, T>;
  names.forEach((name, position) => (record[name] = value(name, position)));
  return record;
}

/** Two rows in two lanes, the second as a sweep from the last row up would meet it. */
export function fromBothEnds<R extends Omit<Row, "rhs">>(pair: Field, top: R, bottom: R): R {
  const turned = { ...bottom, lower: bottom.upper, upper: bottom.lower };
  const names = Object.keys(top) as "diagonal"[];
  return recordOf(names, (name) => pair.pack([top[name], turned[name]])) as R;
}
