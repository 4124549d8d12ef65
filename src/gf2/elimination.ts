/** A matrix that is small or dense enough to be eliminated as bits, and the steps that are taken on it. */
import { ceilDiv, roundUp } from "../array/arithmetic.ts";
import { OutOfMemoryError } from "../array/errors.ts";
import { poolOf, slot, type Launch, type Memory, type Slot } from "../device/index.ts";
import { BitRows } from "./bit-rows.ts";
import { Block } from "./dense/block.ts";
import { multiplyStrips, paddedWords, reduce, roomWords } from "./dense/echelon.ts";
import { stripsOf, stripWords } from "./dense/echelon.ts";
import { isZero } from "./dense/host-rows.ts";
import { encodeRuns, pickColumns } from "./dense/pick-columns.ts";
import { scatterBits } from "./dense/scatter-bits.ts";
import { clear, copy, encodeChoices, identityLists, listsAt, sumRows } from "./dense/sum-rows.ts";
import { transpose } from "./dense/transpose.ts";
import type { IndexLists } from "./index-lists.ts";
import { verificationFailure, zeroVectors, type KernelVectors } from "./kernel-vectors.ts";
import type { ProgressReporter } from "./progress.ts";
import type { Workspace } from "./workspace.ts";

/** Words of the matrix to update between turns of the event loop. */
const wordsPerBatch = 2 ** 21;

/** Asking how much memory is free takes longer than eliminating a matrix of fewer bytes. */
const manyBytes = 2 ** 26;

export interface SystemSize {
  readonly equations: number;
  readonly unknowns: number;
}

export interface System extends SystemSize {
  /** The matrix is their sum. */
  readonly layers: readonly (IndexLists | BitRows)[];
  /** Whether a list names the equations of one unknown, or the unknowns of one equation. */
  readonly isByUnknowns: boolean;
}

/** What will be read from the reduced matrix. A rank needs only the rows below each pivot cleared. */
export type Purpose = "rank" | "rows" | "kernel";

/** Vectors whose entries are set in the columns that have no pivot, and are zero in the others. */
export interface FreeEntries extends KernelVectors {
  /** If each vector has a single 1 there, its column. The rest is then that column of the reduced matrix. */
  readonly units?: readonly number[];
}

/** Bytes on the device that finding a system's kernel takes. */
export function eliminationBytes(size: SystemSize): number {
  return 8 * new MemoryMap(size, true).words;
}

/** Refuses at once what the device could not hold. */
export function checkRoom({ device }: Workspace, bytes: number, size: SystemSize): void {
  const available = bytes > manyBytes ? poolOf(device).availableBytes() : Infinity;
  if (bytes <= available) return;
  const [needed, free] = [bytes, available].map((count) => Math.ceil(count / 2 ** 20));
  const job = `eliminating ${size.equations} × ${size.unknowns} bits takes ${needed} MiB`;
  throw new OutOfMemoryError(`${job}, and ${device.name} has ${free} MiB`);
}

const work = slot("update");
const [firstInput, secondInput] = [slot("read"), slot("read")];
const [result, output] = [slot("update"), slot("write")];

/** Where things lie in the one piece of memory that an elimination has. */
class MemoryMap {
  /** Unknowns, padded to a word if one strip holds them, and otherwise to a strip. */
  readonly columns: number;
  /** The matrix as strips. Vectors are verified against a second copy, which is not reduced. */
  readonly given: Block;
  readonly reduced: Block;
  readonly room: Block;
  readonly words: number;

  constructor({ equations, unknowns }: SystemSize, hasCopy: boolean) {
    const [rows, strips] = [roundUp(equations || 1, 64), ceilDiv(unknowns, 64 * stripWords)];
    this.columns = roundUp(unknowns, strips === 1 ? 64 : 64 * stripWords);
    this.given = new Block(work, rows, Math.min(stripWords, paddedWords(unknowns)), strips);
    this.reduced = this.given.with({ offset: hasCopy ? this.given.size : 0 });
    const offset = this.reduced.offset + this.reduced.size;
    this.room = new Block(work, 1, roomWords(this.given)).with({ offset });
    this.words = this.room.offset + this.room.size;
  }
}

/** Many eliminations take microseconds, so their programs are kept, by shape. */
export class Elimination {
  readonly #hasCopy: boolean;
  readonly #map: MemoryMap;
  readonly #memory: Memory;
  readonly #shape: unknown[];

  /** The system has at least one unknown. */
  constructor(
    private readonly workspace: Workspace,
    private readonly system: System,
    private readonly purpose: Purpose,
  ) {
    this.#hasCopy = purpose === "kernel" || system.isByUnknowns;
    const { given, columns, words } = (this.#map = new MemoryMap(system, this.#hasCopy));
    checkRoom(workspace, 8 * (words + (purpose === "rows" ? given.size : 0)), system);
    this.#memory = workspace.memory(8 * words);
    this.#shape = [Elimination, given.rows, columns, system.isByUnknowns, purpose];
  }

  /** Returns, for each column, the row of its pivot, `dependent` or `allZeros`. */
  async reduce(progress: ProgressReporter): Promise<Int32Array> {
    const { workspace, purpose } = this;
    const { given, reduced, room, columns } = this.#map;
    await this.#load();
    const pivots = new Int32Array(columns).fill(-1);
    const isForward = purpose === "rank";
    const reduction = { strips: reduced, words: columns / 64, room, pivots: result, isForward };
    const batch = ceilDiv(wordsPerBatch, reduced.size);
    for (let first = 0; first < reduced.count; first += batch) {
      // Once every row has a pivot, only a kernel cares which of the other columns are empty.
      if (first > 0 && purpose !== "kernel" && rankOf(pivots) === this.system.equations) break;
      progress.report("elimination", 1 - (1 - first / reduced.count) ** 2);
      const launches = (): Launch[] => [
        ...(first === 0 ? this.#intoEquations() : []),
        ...(first === 0 && this.#hasCopy ? [copy(workspace, reduced, given)] : []),
        ...reduce(workspace, reduction, first, first + batch),
      ];
      await this.#run(`reduce ${first}`, launches, [result], [pivots]);
    }
    progress.report("elimination", 1);
    return pivots;
  }

  /** Fills in the rows of the vectors that belong to pivots, and verifies the outcome. */
  async solve({ vectors, words, units }: FreeEntries, pivots: Int32Array): Promise<void> {
    const { workspace } = this;
    const { given, reduced, columns } = this.#map;
    const launches = (): Launch[] => {
      const block = new Block(result, columns, words);
      const room = new Block(output, given.rows, words);
      return [
        units === undefined
          ? multiplyStrips(workspace, room, reduced, block)
          : pickColumns(workspace, room, reduced, secondInput),
        sumRows(workspace, block, room, listsAt(firstInput), "accumulate"),
        multiplyStrips(workspace, room, given, block),
      ];
    };
    const image = zeroVectors(given.rows, words, workspace.device);
    const runs = units === undefined ? [] : [encodeRuns(units, words)];
    const slots = [result, output, firstInput, secondInput].slice(0, 3 + runs.length);
    const bindings = [vectors, image, encodeChoices(pivots), ...runs];
    await this.#run(`solve ${words} ${runs.length}`, launches, slots, bindings);
    if (!isZero(image)) throw verificationFailure();
  }

  /** The reduced matrix with the rows in `order` first, and then rows of zeros. */
  async rows(order: readonly number[]): Promise<BitRows> {
    const { workspace, system } = this;
    const { reduced } = this.#map;
    const [count, words] = [roundUp(order.length, 64), paddedWords(system.unknowns)];
    const halves = zeroVectors(roundUp(system.equations, 64), words, workspace.device);
    const launches = (): Launch[] => [
      sumRows(workspace, stripsOf(new Block(output, count, words)), reduced, listsAt(firstInput)),
    ];
    const bindings = [encodeChoices(order, count), halves.subarray(0, 2 * words * count)];
    if (count > 0) await this.#run(`rows ${count}`, launches, [firstInput, output], bindings);
    return new BitRows(halves, system.equations, system.unknowns);
  }

  /** Adds up the layers. The first step also clears the memory. */
  async #load(): Promise<void> {
    const { workspace } = this;
    const { given, reduced } = this.#map;
    let isFirst = true;
    const add = (step: string, launch: () => Launch, bindings: Memory[]): Promise<void> | void => {
      const start = isFirst ? [this.system.isByUnknowns ? reduced : given] : [];
      const launches = (): Launch[] => [...start.map((all) => clear(workspace, all)), launch()];
      const slots = [firstInput, secondInput].slice(0, bindings.length);
      const name = `${step} ${isFirst}`;
      isFirst = false;
      return this.#run(name, launches, slots, bindings);
    };
    for (const layer of this.system.layers) {
      if (layer instanceof BitRows) {
        const [rows, { words }] = [roundUp(layer.count, 64), layer];
        const launch = (): Launch => this.#addBits(new Block(firstInput, rows, words));
        await add(`bits ${rows} ${words}`, launch, [layer.halves]);
        continue;
      }
      for (const { first, count, weight, starts, indices } of layer.spans()) {
        const lists = { starts: firstInput, indices: secondInput, weight };
        const launch = (): Launch =>
          scatterBits(workspace, this.#loaded().rowRange(first, count), lists);
        await add(`lists ${first} ${count} ${weight}`, launch, [starts, indices]);
      }
    }
  }

  #addBits(bits: Block): Launch {
    const loaded = this.#loaded();
    const source = this.system.isByUnknowns
      ? bits.wordRange(0, Math.min(bits.words, loaded.words))
      : stripsOf(bits);
    const target = loaded.with({ rows: source.rows, words: source.words, count: source.count });
    return sumRows(this.workspace, target, source, identityLists(source.rows), "accumulate");
  }

  /** Where the layers go. Those of unknowns wait, as plain rows, in the room of the second copy. */
  #loaded(): Block {
    const { given, reduced, columns } = this.#map;
    if (!this.system.isByUnknowns) return given;
    const words = given.rows / 64;
    return reduced.with({ rows: columns, words, stride: words, pitch: stripWords });
  }

  #intoEquations(): Launch[] {
    if (!this.system.isByUnknowns) return [];
    const { given, columns } = this.#map;
    const loaded = this.#loaded();
    const rows = Math.min(loaded.rows, 64 * stripWords);
    const bands = loaded.with({ rows, pitch: rows * loaded.stride });
    const hasPadding = columns < 64 * given.words;
    const padding = hasPadding ? [clear(this.workspace, given)] : [];
    return [...padding, transpose(this.workspace, given, bands)];
  }

  #run(
    step: string,
    launches: () => Launch[],
    slots: Slot[],
    bindings: Memory[],
  ): Promise<void> | void {
    const kept = { key: [...this.#shape, step], slots: [work, ...slots], launches };
    return this.workspace.runKept(kept, [this.#memory, ...bindings]);
  }
}

export function rankOf(pivots: Int32Array): number {
  let rank = 0;
  for (let column = 0; column < pivots.length; column++) if (pivots[column] >= 0) rank++;
  return rank;
}
