/**
 * The kernel of every pass. An item is a tile, or the plane or line that several sweeps share in
 * cache. A sequence is one sweep, or several that have the same lines for tiles.
 *
 *     for each of the group's items, for each sequence, for each of the item's tiles,
 *       for each sweep of the sequence: call its codelets
 */
import { buffer, defineKernel, family, index, u8 } from "../../kernel/index.ts";
import type { Buffer, Builder, Expr, Index, Signature, Staged, U8 } from "../../kernel/index.ts";
import type { ArrayTrack } from "../plan/loops.ts";
import { locateTile, sweepFields } from "./locate.ts";
import { startPrefetch } from "./prefetch.ts";
import { readSettings, recordAt } from "./settings.ts";
import { sides, TileState, type Side, type CodeletRoutine } from "./codelet.ts";

export interface SweepShape {
  /** Its number in the pass, and that of its record. Its codelets' records follow. */
  readonly number: number;
  readonly record: number;
  readonly routines: readonly CodeletRoutine[];
  /** The codelets that have blocks. */
  readonly blocked: readonly number[];
  /** The arrays that the launch gives. An input or an output that is not listed lies in scratch. */
  readonly arrays: readonly ArrayTrack[];
  /** The sides that are prefetched. */
  readonly ahead: readonly Side[];
}

export interface PassShape {
  readonly sequences: readonly (readonly SweepShape[])[];
  /** Whether each sequence prefetches its next tile, or all of them together the next item. */
  readonly prefetches: "tile" | "item";
  /** Whether there is one item, with one tile in each sweep. Then nothing needs locating. */
  readonly isOneTile: boolean;
}

/** Its arguments are `table`, `items`, and for example `input0` for an array of sweep 0. */
export const passKernel = family((shape: PassShape) => {
  const parameters: Signature = { table: buffer(u8), items: index };
  for (const { arrays, number } of shape.sequences.flat()) {
    for (const array of arrays) parameters[`${array}${number}`] = buffer(u8);
  }
  return defineKernel({ name: "fft_pass", parameters }, (k, given) => {
    const pass = new PassBody(k, shape, given as unknown as Record<string, Buffer<U8>>);
    if (shape.isOneTile) return pass.runOnlyTile();
    const items = given.items as Expr<Index>;
    const [each, extra] = [items.div(k.groups), items.rem(k.groups)];
    const startOf = (group: Expr<Index>): Expr<Index> => group.mulAdd(each, group.min(extra));
    k.loop(startOf(k.group), startOf(k.group.add(1)), (item) => pass.runItem(item));
  });
});

class PassBody {
  readonly #scratch: Buffer<U8>;
  readonly #state: TileState;

  constructor(
    private readonly k: Builder,
    private readonly shape: PassShape,
    private readonly buffers: Record<string, Buffer<U8>>,
  ) {
    this.#scratch = k.scratch(u8);
    this.#state = new TileState(this.#scratch);
  }

  runOnlyTile(): void {
    for (const word of ["firstColumn", "twiddle", "inputWindow", "outputWindow"] as const) {
      this.#state.set(word, this.k.constant(index, 0));
    }
    for (const sweep of this.shape.sequences.flat()) {
      this.#runCodelets(sweep, [], this.#settingsOf(sweep).columns, () => 0);
    }
  }

  runItem(item: Expr<Index>): void {
    const { sequences, prefetches } = this.shape;
    const firstTile = (sweep: SweepShape, of: Expr<Index>): Expr<Index> =>
      of.mul(this.#settingsOf(sweep).tilesPerItem);
    if (prefetches === "item") {
      for (const sweep of sequences.flat()) this.#aim(sweep, firstTile(sweep, item.add(1)));
    }
    for (const sequence of sequences) {
      this.k.loop(firstTile(sequence[0], item), firstTile(sequence[0], item.add(1)), (tile) => {
        if (prefetches === "tile") for (const sweep of sequence) this.#aim(sweep, tile.add(1));
        for (const sweep of sequence) {
          this.#locate(sweep, tile);
          const scope = prefetches === "tile" ? sequence : sequences.flat();
          this.#runCodelets(sweep, scope, this.#state.get("columns"), (array) =>
            this.#state.get(array),
          );
        }
      });
    }
  }

  #aim(sweep: SweepShape, tile: Expr<Index>): void {
    if (sweep.ahead.length > 0) this.#locate(sweep, tile);
    for (const side of sweep.ahead) {
      startPrefetch(this.#state, side, this.#settingsOf(sweep)[`${side}Footprint`]);
    }
  }

  #locate(sweep: SweepShape, tile: Expr<Index>): void {
    const settings = recordAt(this.buffers.table, sweep.record);
    this.k.call(locateTile, { settings, scratch: this.#scratch, tile });
  }

  /** `scope` holds the sweeps whose arrays these codelets prefetch. */
  #runCodelets(
    sweep: SweepShape,
    scope: readonly SweepShape[],
    columns: Expr<Index>,
    offsetOf: (array: ArrayTrack) => Expr<Index> | number,
  ): void {
    const scratch = this.#scratch;
    const settings = this.#settingsOf(sweep);
    const [input, output] = sides.map((side) =>
      (this.#array(sweep, side) ?? scratch.at(settings[`${side}Offset`])).at(offsetOf(side)),
    );
    const [inputFactor, outputFactor] = sides.map(
      (side) => this.#array(sweep, `${side}Factor`)?.at(offsetOf(`${side}Factor`)) ?? scratch,
    );
    const [source, target] = sides.map((side) => {
      const prefetched = scope.find(({ ahead }) => ahead.includes(side));
      return (prefetched && this.#array(prefetched, side)) ?? scratch;
    });
    const shared = { scratch, columns, input, output, inputFactor, outputFactor, source, target };
    const call = (codelet: number, block: Expr<Index> | number): void => {
      const own = recordAt(this.buffers.table, sweep.record + 1 + codelet);
      this.k.call(sweep.routines[codelet], { ...shared, settings: own, block });
    };
    for (const codelet of sweep.routines.keys()) {
      if (!sweep.blocked.includes(codelet)) call(codelet, 0);
      if (codelet !== sweep.blocked[0]) continue;
      this.k.loop(0, settings.blocks, (block) =>
        sweep.blocked.forEach((each) => call(each, block)),
      );
    }
  }

  #array({ number }: SweepShape, array: ArrayTrack): Buffer<U8> | undefined {
    return this.buffers[`${array}${number}`];
  }

  #settingsOf({ record }: SweepShape): Staged<typeof sweepFields> {
    return readSettings(recordAt(this.buffers.table, record), sweepFields);
  }
}
