/**
 * The short way to run a small program. Jobs, loans and commands take longer than a transform of a
 * thousand points, so here a run only copies in, calls and copies out.
 */
import { roundUp } from "../../array/arithmetic.ts";
import type { TypedArray } from "../../array/dtype.ts";
import type { Memory, Shortcut } from "../device.ts";
import type { Place } from "../launch.ts";
import { DeviceMemory } from "../memory.ts";
import { addressOf, type Heap, type Range } from "./heap.ts";
import type { Platform } from "./platform.ts";
import type { Runner } from "./runner.ts";
import { placeScript, type Script } from "./script.ts";
import { Trials } from "./trials.ts";

const constantBytes = 2 ** 22;
const workBytes = 2 ** 24;
/** Keeps arrays whose size is a power of two from falling on the same cache sets. */
const gapBytes = 576;
/** A program keeps no larger buffer of a caller's alive. */
const maxRememberedBytes = 2 ** 16;

/** Where a program's memory lies, for as long as its bindings are alike. */
interface Setting {
  readonly generation: number;
  /** The heap's view when the setting was made. Growth may detach all views of that time. */
  readonly bytes: Uint8Array;
  readonly start: number;
  /** For each slot: see `kindOf`. */
  readonly kinds: readonly number[];
  readonly inputs: readonly Copy[];
  readonly outputs: readonly Copy[];
}

interface Copy {
  readonly slot: number;
  readonly view: Uint8Array;
  /** The array of the last run and its bytes: making a view takes as long as copying 4 KiB. */
  array?: Memory;
  bytes?: Uint8Array;
}

/** A program's script, then its tables. */
interface Constants {
  readonly generation: number;
  readonly start: number;
  readonly tables: ReadonlyMap<Place, number>;
}

export class Stage {
  /** Memory for one synchronous run at a time. */
  readonly work: Range;
  /** Scripts and tables stay here until it is full; then all are dropped, and a generation ends. */
  readonly #constants: Range;
  #nextConstant: number;
  #generation = 0;

  constructor(
    private readonly platform: Platform,
    private readonly heap: Heap,
    private readonly runner: Runner,
  ) {
    this.work = heap.allocate(workBytes);
    this.#constants = heap.allocate(constantBytes);
    this.#nextConstant = this.#constants.start;
  }

  shortcut(script: Script, places: readonly Place[]): Shortcut | undefined {
    const tableBytes = places.map((place) =>
      isOfKind(place, "table") ? place.data.byteLength : 0,
    );
    const byteLength = [script.words.byteLength, ...tableBytes].reduce(
      (sum, bytes) => sum + spaced(bytes),
      0,
    );
    // A few programs that take turns must not drive one another out.
    if (byteLength > constantBytes / 4) return undefined;
    const { platform, heap, runner, work } = this;
    const trials = script.threads > 1 && platform.mayBlock ? new Trials() : undefined;
    let constants: Constants | undefined;
    let setting: Setting | undefined;
    return (bindings) => {
      if (
        setting?.generation !== this.#generation ||
        setting.bytes !== heap.bytes ||
        !suits(setting, bindings)
      ) {
        const addresses = this.#layOut(script, places, bindings);
        if (addresses === undefined) return false;
        if (constants?.generation !== this.#generation)
          constants = this.#store(script, places, byteLength);
        setting = this.#set(script, places, bindings, addresses, constants);
      }
      const start = trials === undefined ? 0 : performance.now();
      for (const copy of setting.inputs) platform.copy(hostBytes(copy, bindings), copy.view);
      runner.run(script, setting.start, work.start, trials?.usesHelpers);
      for (const copy of setting.outputs) platform.copy(copy.view, hostBytes(copy, bindings));
      trials?.note(performance.now() - start);
      return true;
    };
  }

  /** The address of each place but the tables, if what needs room fits in the work memory. */
  #layOut(
    script: Script,
    places: readonly Place[],
    bindings: readonly Memory[],
  ): number[] | undefined {
    let next = this.work.start + script.localBytes;
    const addresses: number[] = [];
    for (const [position, place] of places.entries()) {
      const memory = bindings[position] ?? place;
      if (memory instanceof DeviceMemory) {
        addresses[position] = addressOf(memory);
      } else if ("byteLength" in memory) {
        const first = bindings.indexOf(memory);
        addresses[position] = addresses[first] ?? next;
        if (first < 0 || first === position) next += spaced(memory.byteLength);
      }
    }
    return next <= this.work.end ? addresses : undefined;
  }

  #store(script: Script, places: readonly Place[], byteLength: number): Constants {
    if (this.#nextConstant + byteLength > this.#constants.end) {
      this.#nextConstant = this.#constants.start;
      this.#generation++;
    }
    const start = this.#nextConstant;
    const tables = new Map<Place, number>();
    this.#nextConstant += spaced(script.words.byteLength);
    for (const place of places.filter((each) => isOfKind(each, "table"))) {
      const { buffer, byteOffset, byteLength: length } = place.data;
      tables.set(place, this.#nextConstant);
      this.heap.bytes.set(new Uint8Array(buffer, byteOffset, length), this.#nextConstant);
      this.#nextConstant += spaced(length);
    }
    return { generation: this.#generation, start, tables };
  }

  #set(
    script: Script,
    places: readonly Place[],
    bindings: readonly Memory[],
    addresses: readonly number[],
    { generation, start, tables }: Constants,
  ): Setting {
    const { bytes, words } = this.heap;
    placeScript(
      script,
      words,
      start,
      (operand) => tables.get(places[operand]) ?? addresses[operand],
    );
    const copies = (unless: "read" | "write"): Copy[] =>
      bindings.flatMap((binding, slot) => {
        if (
          binding instanceof DeviceMemory ||
          binding.byteLength === 0 ||
          bindings.indexOf(binding) < slot
        )
          return [];
        const isUsed = places.some(
          (place, i) =>
            bindings[i] === binding && isOfKind(place, "slot") && place.access !== unless,
        );
        const view = bytes.subarray(addresses[slot], addresses[slot] + binding.byteLength);
        return isUsed ? [{ slot, view, array: undefined, bytes: undefined }] : [];
      });
    const kinds = bindings.map((_, slot) => kindOf(bindings, slot));
    return { generation, bytes, start, kinds, inputs: copies("write"), outputs: copies("read") };
  }
}

/** All that a layout depends on, as one number: an address, an earlier slot to share with, or a size. */
function kindOf(bindings: readonly Memory[], slot: number): number {
  const binding = bindings[slot];
  if (binding instanceof DeviceMemory) return -addressOf(binding);
  const first = bindings.indexOf(binding);
  return first < slot ? -1 - first : binding.byteLength;
}

function suits({ kinds }: Setting, bindings: readonly Memory[]): boolean {
  for (let slot = 0; slot < kinds.length; slot++) {
    if (kinds[slot] !== kindOf(bindings, slot)) return false;
  }
  return true;
}

function isOfKind<Kind extends string>(
  place: Place,
  kind: Kind,
): place is Extract<Place, { kind: Kind }> {
  return "kind" in place && place.kind === kind;
}

function spaced(byteLength: number): number {
  return roundUp(byteLength, 64) + gapBytes;
}

function hostBytes(copy: Copy, bindings: readonly Memory[]): Uint8Array {
  const array = bindings[copy.slot] as TypedArray;
  if (array === copy.array) return copy.bytes!;
  const { buffer, byteOffset } = array;
  const bytes = new Uint8Array(buffer, byteOffset, copy.view.length);
  if (buffer.byteLength <= maxRememberedBytes) [copy.array, copy.bytes] = [array, bytes];
  return bytes;
}
