/**
 * The one kernel of every pass, which does what its table says. An item is a tile, or the plane or
 * line that several sweeps share in cache. A sequence is one sweep, or several that have the same
 * lines for tiles.
 *
 *     for each of the group's items, for each sequence, for each of the item's tiles,
 *       for each sweep of the sequence: call its codelets
 *
 * The table has a record for each sweep and then one for each codelet. The rest arguments are the
 * codelets' routines and then the arrays.
 */
import { batchOffsets, batchParameters } from "../../kernel/index.ts";
import { buffer, defineKernel, family, i32, index, u64, u8 } from "../../kernel/index.ts";
import type { Buffer, Builder, Expr, Index, Staged, U8 } from "../../kernel/index.ts";
import { tracks } from "../plan/loops.ts";
import { codeletParameters, sides, TileState } from "./codelet.ts";
import { startPrefetch } from "./prefetch.ts";
import { readSettings, recordAt } from "./settings.ts";

export const sweepFields = {
  /** The number of the first sweep of the next sequence. */
  sequenceEnd: index,
  tilesPerItem: index,
  columns: index,
  tileColumns: index,
  /** The first column of the last tile, which takes all that are left. */
  lastTileStart: index,
  /** The loops that count the tiles, with a stride for each of `tileOffsets`. */
  ...batchParameters,
  /** For each of `callCount` calls on a tile: a codelet and its block. */
  calls: buffer(i32),
  callCount: index,
  /** The positions of the codelets' arrays among the rest arguments, or −1 for scratch. */
  arrays: buffer(i32),
  /** Where in scratch the input and the output lie, if they do. */
  inputOffset: index,
  outputOffset: index,
  /** What is prefetched of each side: the bytes in a run, the runs, and their stride. */
  inputFootprint: buffer(u64),
  outputFootprint: buffer(u64),
};

/** What a pass prefetches while it works: each sequence its next tile, or all the next item. */
export const prefetchUnits = ["nothing", "tile", "item"] as const;

const parameters = { table: buffer(u8), items: index, sweeps: index, prefetchUnit: index };

export const tileOffsets = [...tracks, "firstColumn"] as const;

type SweepSettings = Staged<typeof sweepFields>;

export const passKernel = family("fft pass", () =>
  defineKernel({ name: "fft_pass", parameters }, (k, given) => {
    const pass = new PassBody(k, given);
    const [each, extra] = [given.items.div(k.groups), given.items.rem(k.groups)];
    const startOf = (group: Expr<Index>): Expr<Index> => group.mulAdd(each, group.min(extra));
    k.loop(startOf(k.group), startOf(k.group.add(1)), (item) => pass.runItem(item));
  }),
);

class PassBody {
  readonly #scratch: Buffer<U8>;
  readonly #state: TileState;

  constructor(
    private readonly k: Builder,
    private readonly given: Staged<typeof parameters>,
  ) {
    this.#scratch = k.scratch(u8);
    this.#state = new TileState(this.#scratch);
  }

  runItem(item: Expr<Index>): void {
    const { k, given } = this;
    this.#prefetch("item", [0, given.sweeps], (sweep) => item.add(1).mul(sweep.tilesPerItem));
    const next = k.variable(index, 0);
    k.while(
      () => next.get().lt(given.sweeps),
      () => {
        const first = next.get();
        const { tilesPerItem, sequenceEnd: end } = this.#sweep(first);
        next.set(end);
        k.loop(item.mul(tilesPerItem), item.add(1).mul(tilesPerItem), (tile) => {
          this.#prefetch("tile", [first, end], () => tile.add(1));
          k.loop(first, end, (sweep) => this.#runTile(this.#sweep(sweep), tile));
        });
      },
    );
  }

  #prefetch(
    unit: (typeof prefetchUnits)[number],
    [first, end]: [Expr<Index> | number, Expr<Index>],
    tileOf: (sweep: SweepSettings) => Expr<Index>,
  ): void {
    const { k } = this;
    if (!k.target.features.has("prefetch")) return;
    const startFor = (sweep: SweepSettings): void => {
      const offsets = batchOffsets(k, sweep, tileOffsets, tileOf(sweep));
      for (const side of sides) {
        startPrefetch(k, this.#state, side, offsets[side], sweep[`${side}Footprint`]);
      }
    };
    k.when(this.given.prefetchUnit.eq(prefetchUnits.indexOf(unit)), () =>
      k.loop(first, end, (sweep) => startFor(this.#sweep(sweep))),
    );
  }

  #runTile(sweep: SweepSettings, tile: Expr<Index>): void {
    const { k, given } = this;
    const scratch = this.#scratch;
    const offsets = batchOffsets(k, sweep, tileOffsets, tile);
    for (const word of ["inputWindow", "outputWindow", "twiddle", "firstColumn"] as const) {
      this.#state.set(word, offsets[word]);
    }
    const isLast = offsets.firstColumn.eq(sweep.lastTileStart);
    const array = (which: number, otherwise = scratch): Buffer<U8> =>
      k.restBuffer(sweep.arrays.load(which).to(index), otherwise);
    const shared = {
      scratch,
      columns: isLast.select(sweep.columns.sub(offsets.firstColumn), sweep.tileColumns),
      input: array(0, scratch.at(sweep.inputOffset)).at(offsets.input),
      output: array(1, scratch.at(sweep.outputOffset)).at(offsets.output),
      inputFactor: array(2).at(offsets.inputFactor),
      outputFactor: array(3).at(offsets.outputFactor),
      twiddles: array(4),
      source: array(5),
      target: array(6),
    };
    k.loop(0, sweep.callCount, (call) => {
      const [codelet, block] = [0, 1].map((word) =>
        sweep.calls.at(call.mul(2)).load(word).to(index),
      );
      const settings = recordAt(given.table, given.sweeps.add(codelet));
      k.call(codelet, codeletParameters, { ...shared, settings, block });
    });
  }

  #sweep(number: Expr<Index>): SweepSettings {
    return readSettings(recordAt(this.given.table, number), sweepFields);
  }
}
