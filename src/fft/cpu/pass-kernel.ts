/**
 * The kernel of every pass: for each of a group's items, for each sweep, for each of the item's
 * tiles, call the steps. An item is a tile, or the plane or line that several sweeps share in cache.
 */
import { buffer, defineKernel, defineRoutine, index, u64, u8 } from "../../kernel/index.ts";
import type { Buffer, Builder, Expr, Index, Kernel, Position, Signature, U8 } from "../../kernel/index.ts";
import { aimCursor } from "./lookahead.ts";
import { readSettings, recordAt } from "./settings.ts";
import { State, type Side, type StepRoutine } from "./step.ts";
import { tracks, type Track } from "./sweep.ts";

export const sweepFields = {
  tilesPerItem: index,
  columns: index,
  tileColumns: index,
  columnTiles: index,
  /** For the columns and then for `rank` loops: a length, and a stride in bytes for each track. */
  loops: buffer(u64),
  rank: index,
  blocks: index,
  /** Where in scratch the input and the output lie, if they do. */
  inputHome: index,
  outputHome: index,
};

export const footprintFields = { runBytes: index, runs: index, strideBytes: index };

const locateParameters = { settings: buffer(u8), scratch: buffer(u8), tile: index };

/** Writes a tile's offsets and extent to the state. */
const locateTile = defineRoutine(
  { name: "fft_locate", parameters: locateParameters },
  (k, args) => {
    const sweep = readSettings(args.settings, sweepFields);
    const state = new State(args.scratch);
    const offsets = tracks.map(() => k.variable(index, 0));
    const advance = (loop: Buffer<typeof u64>, count: Expr<Index>): void =>
      offsets.forEach((offset, track) => {
        offset.update((sum) => count.mulAdd(loop.load(track + 1).to(index), sum));
      });
    const rest = k.variable(args.tile);
    const takeDigit = (radix: Expr<Index>): Expr<Index> => {
      const digit = k.variable(rest.get());
      rest.set(0);
      k.when(digit.get().ge(radix), () => {
        rest.set(digit.get().div(radix));
        digit.update((whole) => whole.rem(radix));
      });
      return digit.get();
    };

    const columnTile = takeDigit(sweep.columnTiles);
    const firstColumn = columnTile.mul(sweep.tileColumns);
    const isLast = columnTile.add(1).eq(sweep.columnTiles);
    state.set("firstColumn", firstColumn);
    state.set("columns", isLast.select(sweep.columns.sub(firstColumn), sweep.tileColumns));
    advance(sweep.loops, firstColumn);
    k.loop(1, sweep.rank.add(1), (level) => {
      const loop = sweep.loops.at(level.mul(tracks.length + 1));
      advance(loop, takeDigit(loop.load(0).to(index)));
    });
    tracks.forEach((track, position) => state.set(track, offsets[position].get()));
  },
);

export interface SweepShape {
  readonly routines: readonly StepRoutine[];
  /** The steps that have blocks. */
  readonly blocked: readonly number[];
  /** Whether the whole pass has only one tile of it, which then needs no locating. */
  readonly isOneTile: boolean;
  /** The arrays that the launch gives. An input or an output that is not listed lies in scratch. */
  readonly arrays: readonly (Side | `${Side}Factor`)[];
}

export interface PassShape {
  readonly sweeps: readonly SweepShape[];
  /** The sides that are prefetched, each with the sweep that touches it first. */
  readonly ahead: Partial<Record<Side, number>>;
}

const kernels = new Map<string, Kernel>();

/**
 * Its arguments are `table`, `items`, and for example `input0` for an array of sweep 0. The table
 * holds each sweep's record followed by those of its steps, then the footprints that are prefetched.
 */
export function passKernel(shape: PassShape): Kernel {
  const key = JSON.stringify(shape, (name, value: unknown) =>
    name === "routines" ? (value as StepRoutine[]).map((routine) => routine.name) : value,
  );
  const kernel = kernels.get(key) ?? definePass(shape);
  kernels.set(key, kernel);
  return kernel;
}

function definePass({ sweeps, ahead }: PassShape): Kernel {
  const parameters: Signature = { table: buffer(u8), items: index };
  sweeps.forEach(({ arrays }, sweep) => {
    for (const array of arrays) parameters[`${array}${sweep}`] = buffer(u8);
  });
  const firstRecords = [0];
  for (const { routines } of sweeps) firstRecords.push(firstRecords.at(-1)! + 1 + routines.length);

  return defineKernel({ name: "fft_pass", parameters }, (k, given) => {
    const buffers = given as unknown as Record<string, Buffer<U8> | undefined>;
    const [table, items] = [buffers.table!, given.items as Expr<Index>];
    const scratch = k.scratch(u8);
    const state = new State(scratch);
    const source = buffers[`input${ahead.input}`] ?? scratch;
    const target = buffers[`output${ahead.output}`] ?? scratch;

    const aimAt = (item: Expr<Index>, side: Side, sweep: number, footprint: number): void => {
      const settings = recordAt(table, firstRecords[sweep]);
      const tile = item.mul(readSettings(settings, sweepFields).tilesPerItem);
      k.call(locateTile, { settings, scratch, tile });
      const record = recordAt(table, firstRecords[sweeps.length] + footprint);
      aimCursor(state, side, state.get(side), readSettings(record, footprintFields));
    };

    const runTile = (sweep: number, located: (word: Track | "columns") => Position): void => {
      const homes = readSettings(recordAt(table, firstRecords[sweep]), sweepFields);
      const [input, output] = (["input", "output"] as const).map((side) =>
        (buffers[`${side}${sweep}`] ?? scratch.at(homes[`${side}Home`])).at(located(side)),
      );
      const [inputFactor, outputFactor] = (["inputFactor", "outputFactor"] as const).map(
        (factor) => buffers[`${factor}${sweep}`]?.at(located(factor)) ?? scratch,
      );
      const arrays = { scratch, input, output, inputFactor, outputFactor, source, target };
      const columns = located("columns") as Expr<Index>;
      const { routines, blocked } = sweeps[sweep];
      const call = (block: Expr<Index> | number) => (step: number) => {
        const settings = recordAt(table, firstRecords[sweep] + 1 + step);
        k.call(routines[step], { ...arrays, columns, settings, block });
      };
      for (const step of routines.keys()) {
        if (!blocked.includes(step)) call(0)(step);
        else if (step === blocked[0]) k.loop(0, homes.blocks, (block) => blocked.forEach(call(block)));
      }
    };

    const runSweep = (item: Expr<Index>, sweep: number): void => {
      const settings = recordAt(table, firstRecords[sweep]);
      const { tilesPerItem, columns } = readSettings(settings, sweepFields);
      if (sweeps[sweep].isOneTile) {
        for (const word of ["firstColumn", "twiddle", "inputWindow", "outputWindow"] as const) state.set(word, item);
        return runTile(sweep, (word) => (word === "columns" ? columns : 0));
      }
      k.loop(item.mul(tilesPerItem), item.add(1).mul(tilesPerItem), (tile) => {
        k.call(locateTile, { settings, scratch, tile });
        runTile(sweep, (word) => state.get(word));
      });
    };

    const runItem = (item: Expr<Index>): void => {
      Object.entries(ahead).forEach(([side, sweep], position) => {
        aimAt(item.add(1), side as Side, sweep, position);
      });
      sweeps.forEach((_, sweep) => runSweep(item, sweep));
    };
    if (sweeps.some(({ isOneTile }) => isOneTile)) runItem(k.constant(index, 0));
    else k.loop(...shareOfGroup(k, items), runItem);
  });
}

function shareOfGroup(k: Builder, items: Expr<Index>): [start: Expr<Index>, end: Expr<Index>] {
  const [each, extra] = [items.div(k.groups), items.rem(k.groups)];
  const startOf = (group: Expr<Index>): Expr<Index> => group.mulAdd(each, group.min(extra));
  return [startOf(k.group), startOf(k.group.add(1))];
}
