/**
 * The short way to run a small program. Jobs, loans and commands take longer than a transform of a
 * thousand points, so here a run only copies in, calls and copies out.
 */
import { byteView, type TypedArray } from "../../array/dtype.ts";
import type { Memory } from "../device.ts";
import type { Place, Slot, Table } from "../launch.ts";
import { DeviceMemory } from "../memory.ts";
import { addressOf, type Heap } from "./heap.ts";
import type { Platform } from "./platform.ts";
import type { Runner } from "./runner.ts";
import { placeScript, type Script } from "./script.ts";
import { maxConstantBytes, aligned, type StagingArea } from "./staging-area.ts";
import { Trials } from "./trials.ts";

/** The bytes of typed arrays, for as long as those live: making a view takes as long as a small copy. */
const byteViews = new WeakMap<TypedArray, Uint8Array>();

export interface Machinery {
  readonly platform: Platform;
  readonly heap: Heap;
  readonly runner: Runner;
  readonly staging: StagingArea;
}

/** What to copy, for as long as the bindings are alike. */
interface Setting {
  /** The heap's view when the setting was made. Growth may detach all views of that time. */
  readonly heapBytes: Uint8Array;
  /** For each slot: see `kindOf`. */
  readonly kinds: readonly number[];
  readonly inputs: readonly Copy[];
  readonly outputs: readonly Copy[];
}

export class StagedProgram {
  readonly #tables: readonly Table[];
  readonly #constantBytes: number;
  readonly #trials?: Trials;
  /** Where the script lies, followed by the tables, and the staging area's generation at the time. */
  #start = 0;
  #generation = -1;
  readonly #tableAddresses = new Map<Place, number>();
  #setting?: Setting;

  constructor(
    private readonly machinery: Machinery,
    private readonly script: Script,
    private readonly places: readonly Place[],
  ) {
    this.#tables = places.filter((place) => "data" in place);
    const constants = [script.words, ...this.#tables.map(({ data }) => data)];
    this.#constantBytes = constants.reduce((sum, { byteLength }) => sum + aligned(byteLength), 0);
    if (script.threads > 1 && machinery.platform.mayBlock) this.#trials = new Trials();
  }

  /** Returns false, having done nothing, if the program or its arrays are too large. */
  run(bindings: readonly Memory[]): boolean {
    const setting = this.#isSetFor(bindings) ? this.#setting : this.#setFor(bindings);
    if (setting === undefined) return false;
    const { platform, runner, staging } = this.machinery;
    const trials = this.#trials;
    const time = trials === undefined ? 0 : performance.now();
    for (const copy of setting.inputs) platform.copy(onHost(copy, bindings), copy.staged);
    runner.run(this.script, this.#start, staging.work.start, trials?.usesHelpers);
    for (const copy of setting.outputs) platform.copy(copy.staged, onHost(copy, bindings));
    trials?.note(performance.now() - time);
    return true;
  }

  #isSetFor(bindings: readonly Memory[]): boolean {
    const { heap, staging } = this.machinery;
    const setting = this.#setting;
    if (setting?.heapBytes !== heap.bytes || this.#generation !== staging.generation) return false;
    for (let slot = 0; slot < bindings.length; slot++) {
      if (setting.kinds[slot] !== kindOf(bindings, slot)) return false;
    }
    return true;
  }

  #setFor(bindings: readonly Memory[]): Setting | undefined {
    if (this.#constantBytes > maxConstantBytes) return undefined;
    const addresses = this.#layOut(bindings);
    if (addresses === undefined) return undefined;
    const { heap, staging } = this.machinery;
    if (this.#generation !== staging.generation) this.#storeConstants();
    const addressOfOperand = (operand: number): number =>
      this.#tableAddresses.get(this.places[operand]) ?? addresses[operand];
    placeScript(this.script, heap.words, this.#start, addressOfOperand);
    return (this.#setting = {
      heapBytes: heap.bytes,
      kinds: bindings.map((_, slot) => kindOf(bindings, slot)),
      inputs: this.#copies(bindings, addresses, "write"),
      outputs: this.#copies(bindings, addresses, "read"),
    });
  }

  /** The address of each place but the tables, if what needs room fits in the work memory. */
  #layOut(bindings: readonly Memory[]): number[] | undefined {
    const { work } = this.machinery.staging;
    let next = work.start + this.script.localBytes;
    const addresses: number[] = [];
    for (const [position, place] of this.places.entries()) {
      const memory = bindings[position] ?? place;
      if (memory instanceof DeviceMemory) {
        addresses[position] = addressOf(memory);
      } else if (position < bindings.length && bindings.indexOf(memory) < position) {
        addresses[position] = addresses[bindings.indexOf(memory)];
      } else if ("byteLength" in memory) {
        addresses[position] = next;
        next += aligned(memory.byteLength);
      }
    }
    return next <= work.end ? addresses : undefined;
  }

  #storeConstants(): void {
    const { heap, staging } = this.machinery;
    this.#start = staging.reserve(this.#constantBytes);
    this.#generation = staging.generation;
    let next = this.#start + aligned(this.script.words.byteLength);
    for (const table of this.#tables) {
      heap.bytes.set(byteView(table.data), next);
      this.#tableAddresses.set(table, next);
      next += aligned(table.data.byteLength);
    }
  }

  /** One for each typed array, but for those whose every slot has the access `skipped`. */
  #copies(bindings: readonly Memory[], addresses: number[], skipped: Slot["access"]): Copy[] {
    const used = bindings.filter((_, slot) => (this.places[slot] as Slot).access !== skipped);
    return [...new Set(used)]
      .filter((memory) => !(memory instanceof DeviceMemory) && memory.byteLength > 0)
      .map((array) => {
        const slot = bindings.indexOf(array);
        const start = addresses[slot];
        return {
          slot,
          staged: this.machinery.heap.bytes.subarray(start, start + array.byteLength),
        };
      });
  }
}

/** A slot whose array is copied, and where in the staging area. */
interface Copy {
  readonly slot: number;
  readonly staged: Uint8Array;
}

function onHost({ slot, staged }: Copy, bindings: readonly Memory[]): Uint8Array {
  const array = bindings[slot] as TypedArray;
  let bytes = byteViews.get(array);
  if (bytes?.length !== staged.length) {
    byteViews.set(array, (bytes = byteView(array, 0, staged.length)));
  }
  return bytes;
}

/** All that a setting depends on, as one number: an address, an earlier slot's number, or a size. */
function kindOf(bindings: readonly Memory[], slot: number): number {
  const binding = bindings[slot];
  if (binding instanceof DeviceMemory) return -addressOf(binding);
  const first = bindings.indexOf(binding);
  return first < slot ? -1 - first : binding.byteLength;
}
