/**
 * The kernel of a matrix that is small or dense enough to be eliminated as bits. Many such calls
 * take microseconds, so their programs are kept, by shape, and hold no memory of their own.
 */
import { ceilDiv, roundUp } from "../array/arithmetic.ts";
import { cached, compile } from "../call/index.ts";
import { slot, type Device, type Launch, type Memory, type Slot } from "../device/index.ts";
import { Block } from "./dense/block.ts";
import { allZeros, dependent, multiplyStrips, paddedWords, reduce } from "./dense/echelon.ts";
import { roomWords, setUnitVectors, solveForPivots, stripWords } from "./dense/echelon.ts";
import { isZero } from "./dense/host-rows.ts";
import { scatterBits } from "./dense/scatter-bits.ts";
import { clear, copy, encodeChoices, listsAt } from "./dense/sum-rows.ts";
import { transpose } from "./dense/transpose.ts";
import { noVectors, verificationFailure, zeroVectors } from "./kernel-vectors.ts";
import type { KernelVectors } from "./kernel-vectors.ts";
import type { IndexLists } from "./index-lists.ts";
import type { ProgressReporter } from "./progress.ts";
import { Random } from "./random.ts";
import type { Workspace } from "./workspace.ts";

/** With up to this many unknowns the basis is sparse. With more it is dense, as sieves need. */
export const maxSparseBasisColumns = 1024;

/** Words of the matrix to update between turns of the event loop. */
const wordsPerBatch = 2 ** 21;

/** A matrix of this many words is done sooner than it could be handed to another thread. */
const briefWords = 2 ** 15;

export interface SystemSize {
  readonly equations: number;
  readonly unknowns: number;
}

export interface System extends SystemSize {
  /** The matrix is their sum. */
  readonly layers: readonly IndexLists[];
  /** Whether a list names the equations of one unknown, or the unknowns of one equation. */
  readonly isByUnknowns: boolean;
}

/** As many vectors as `count`, or else the one whose last entry is 1, if there is one. */
export type Wanted = { readonly count: number; readonly seed: number } | "last";

export async function eliminate(
  outer: Workspace,
  system: System,
  wanted: Wanted,
  progress: ProgressReporter,
): Promise<KernelVectors> {
  if (system.unknowns === 0) return noVectors;
  return outer.scoped(async (workspace) => {
    const elimination = new Elimination(workspace, system);
    await elimination.load();
    const pivots = await elimination.reduce(progress);
    const chosen = chooseFreeEntries(workspace.device, pivots, system.unknowns, wanted);
    const { count, words, vectors } = chosen;
    if (count > 0) await elimination.solve(vectors, words, pivots);
    return { count, words, vectors: vectors.subarray(0, 2 * words * system.unknowns) };
  });
}

/** Bytes on the device that eliminating a system takes. */
export function eliminationBytes(size: SystemSize): number {
  return 8 * new MemoryMap(size).words;
}

/**
 * Each vector gets a 1 in a column of its own that has no pivot, which makes them independent.
 * Columns of zeros come last. The free columns that are left over are zero, or else random.
 */
function chooseFreeEntries(
  device: Device,
  pivots: Int32Array,
  unknowns: number,
  wanted: Wanted,
): KernelVectors {
  const [free, empty]: number[][] = [[], []];
  for (let column = wanted === "last" ? unknowns - 1 : 0; column < unknowns; column++) {
    if (pivots[column] === dependent) free.push(column);
    else if (pivots[column] === allZeros) empty.push(column);
  }
  const own = free.concat(empty).slice(0, wanted === "last" ? 1 : wanted.count);
  const [count, words] = [own.length, paddedWords(own.length)];
  if (count === 0) return noVectors;
  const vectors = setUnitVectors(zeroVectors(pivots.length, words, device), words, own);
  if (wanted === "last" || unknowns - empty.length <= maxSparseBasisColumns) {
    return { count, words, vectors };
  }
  const random = new Random(wanted.seed);
  for (const column of free.slice(count)) {
    for (let bit = 0; bit < count; bit += 32) {
      vectors[2 * words * column + bit / 32] = random.word() >>> Math.max(0, bit + 32 - count);
    }
  }
  return { count, words, vectors };
}

const work = slot("update");
const [firstInput, secondInput] = [slot("read"), slot("read")];
const [result, check] = [slot("update"), slot("write")];

/** Where things lie in the one piece of memory that an elimination has. */
class MemoryMap {
  /** Unknowns, padded to a word if one strip holds them, and otherwise to a strip. */
  readonly columns: number;
  /** The matrix as strips, twice: one is reduced, and the vectors are verified against the other. */
  readonly given: Block;
  readonly reduced: Block;
  readonly room: Block;
  readonly words: number;

  constructor({ equations, unknowns }: SystemSize) {
    const [rows, strips] = [roundUp(equations || 1, 64), ceilDiv(unknowns, 64 * stripWords)];
    this.columns = roundUp(unknowns, strips === 1 ? 64 : 64 * stripWords);
    this.given = new Block(work, rows, Math.min(stripWords, paddedWords(unknowns)), strips);
    this.reduced = this.given.with({ offset: this.given.size });
    this.room = new Block(work, 1, roomWords(this.given)).with({ offset: 2 * this.given.size });
    this.words = this.room.offset + this.room.size;
  }
}

class Elimination {
  readonly #map: MemoryMap;
  readonly #memory: Memory;
  readonly #shape: unknown[];

  constructor(
    private readonly workspace: Workspace,
    private readonly system: System,
  ) {
    this.#map = new MemoryMap(system);
    this.#memory = workspace.memory(8 * this.#map.words);
    const { given, columns } = this.#map;
    this.#shape = [given.rows, columns, system.isByUnknowns, workspace.threads];
  }

  /** Turns the lists into bits. */
  async load(): Promise<void> {
    const { workspace, system } = this;
    const { given } = this.#map;
    let isFirst = true;
    for (const layer of system.layers) {
      for (const { first, count, weight, starts, indices } of layer.spans()) {
        const launches = (): Launch[] => {
          const lists = { starts: firstInput, indices: secondInput, weight };
          const scatter = scatterBits(workspace, this.#loaded().rowRange(first, count), lists);
          return isFirst
            ? [clear(workspace, given.with({ count: 2 * given.count })), scatter]
            : [scatter];
        };
        const step = `load ${isFirst} ${first} ${count} ${weight}`;
        await this.#run(step, launches, [firstInput, secondInput], [starts, indices]);
        isFirst = false;
      }
    }
  }

  /** Returns each column's pivot. */
  async reduce(progress: ProgressReporter): Promise<Int32Array> {
    const { workspace } = this;
    const { given, reduced, room, columns } = this.#map;
    const pivots = new Int32Array(columns);
    const reduction = { strips: reduced, words: columns / 64, room, pivots: result };
    const batch = ceilDiv(wordsPerBatch, reduced.size);
    for (let first = 0; first < reduced.count; first += batch) {
      progress.report("elimination", 1 - (1 - first / reduced.count) ** 2);
      const launches = (): Launch[] => [
        ...(first === 0 ? [...this.#intoEquations(), copy(workspace, reduced, given)] : []),
        ...reduce(workspace, reduction, first, first + batch),
      ];
      await this.#run(`reduce ${first}`, launches, [result], [pivots]);
    }
    progress.report("elimination", 1);
    return pivots;
  }

  /** Fills in the rows of `vectors` that belong to pivots, and verifies the outcome. */
  async solve(vectors: Uint32Array, words: number, pivots: Int32Array): Promise<void> {
    const { workspace } = this;
    const { given, reduced, columns } = this.#map;
    const launches = (): Launch[] => {
      const block = new Block(result, columns, words);
      const room = new Block(check, given.rows, words);
      return [
        ...solveForPivots(workspace, block, reduced, { pivots: listsAt(firstInput), room }),
        multiplyStrips(workspace, room, given, block),
      ];
    };
    const image = zeroVectors(given.rows, words, workspace.device);
    const bindings = [encodeChoices(pivots), vectors, image];
    await this.#run(`solve ${words}`, launches, [firstInput, result, check], bindings);
    if (!isZero(image)) throw verificationFailure();
  }

  /** Where the lists go. Those of unknowns wait, as plain rows, in the room of the second copy. */
  #loaded(): Block {
    const { given, reduced, columns } = this.#map;
    if (!this.system.isByUnknowns) return given;
    const words = given.rows / 64;
    return reduced.with({ rows: columns, words, stride: words, pitch: stripWords });
  }

  #intoEquations(): Launch[] {
    if (!this.system.isByUnknowns) return [];
    const loaded = this.#loaded();
    const rows = Math.min(loaded.rows, 64 * stripWords);
    const bands = loaded.with({ rows, pitch: rows * loaded.stride });
    return [transpose(this.workspace, this.#map.given, bands)];
  }

  #run(
    step: string,
    launches: () => Launch[],
    slots: Slot[],
    bindings: Memory[],
  ): Promise<void> | void {
    const { device } = this.workspace;
    const key = [Elimination, device, ...this.#shape, step];
    const program = cached(key, (charge) => compile(charge, device, [work, ...slots], launches()));
    const all = [this.#memory, ...bindings];
    const isBrief = this.#map.words <= briefWords;
    return isBrief ? program.run(all) : this.workspace.runProgram(program, all);
  }
}
