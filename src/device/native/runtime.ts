import { setImmediate } from "node:timers/promises";
import { promisify } from "node:util";
import { roundUp } from "../../array/arithmetic.ts";
import { totalBytes, type TypedArray } from "../../array/dtype.ts";
import { ArgumentError, DeviceError } from "../../array/errors.ts";
import type { Target } from "../../kernel/target.ts";
import type { Command, Device, Memory, Patch, Shortcut, Dispatch } from "../device.ts";
import { hugePageBytes, useHugePages } from "../host/huge-pages.ts";
import { KernelCache } from "../host/kernel-cache.ts";
import { hostFreeBytes, hostProcessor, hostProcessorName } from "../host/processor.ts";
import type { Place } from "../launch.ts";
import {
  attachmentCheck,
  DeviceMemory,
  performOnHost,
  shortage,
  type Allocation,
} from "../memory.ts";
import { poolOf } from "../pool.ts";
import { Queue } from "../queue.ts";
import { NativeCode, type Entry } from "./code.ts";
import { Compiler } from "./compiler.ts";
import type { InstructionSet } from "./instruction-set.ts";
import { loadDispatcher, dispatchHeaderLength, type Dispatcher } from "./dispatcher.ts";
import { Libraries } from "./libraries.ts";
import { instructionSetOf, nativeTarget } from "./target.ts";

/** Scratch up to this size is kept between synchronous runs; more is borrowed. */
const keptScratchBytes = 2 ** 24;
/** Work on this little memory is over sooner than another thread and its team could wake for it. */
const maxInlineBytes = 2 ** 22;

/** koffi refuses more than 256 asynchronous calls at once, and the user's program may make some too. */
const otherThreads = new Queue(16);

interface NativeAllocation extends Allocation {
  readonly address: number;
}

/** The dispatcher's script, and where in it the operands' addresses go. */
interface Script {
  readonly words: Float64Array;
  readonly address: number;
  readonly patches: readonly Patch[];
  readonly scratchBytes: number;
  /** Holding them keeps their code loaded. */
  readonly entries: readonly Entry[];
}

export function openNative(): Device {
  return new NativeDevice(new Compiler(), new KernelCache());
}

/** C with vector extensions, compiled by the machine's own compiler and run on the caller's arrays. */
export class NativeDevice implements Device {
  readonly name = "native";
  readonly sharesHostMemory = true;
  readonly adviseFresh = useHugePages;
  readonly target: Target;
  readonly #instructions: InstructionSet;
  readonly #dispatcher: Dispatcher;
  readonly #code: NativeCode;
  /** A typed array's bytes never move, and a lookup is cheaper than a foreign call. */
  readonly #addresses = new WeakMap<TypedArray, number>();
  #scratch: DeviceMemory;

  constructor(
    private readonly compiler: Compiler,
    cache: KernelCache,
  ) {
    if (!compiler.macros.has("__LP64__")) throw new DeviceError("it needs a 64-bit Unix system");
    const host = hostProcessor();
    this.#instructions = instructionSetOf(compiler.macros);
    const libraries = new Libraries(compiler, cache, host.processors);
    this.#dispatcher = loadDispatcher(libraries);
    this.target = nativeTarget(this.#instructions, host);
    this.#code = new NativeCode(libraries, this.target);
    this.#scratch = this.allocate(0);
  }

  get description(): string {
    const parts = [
      hostProcessorName(),
      this.#instructions.name,
      `${this.target.processors} threads`,
      this.compiler.description,
    ];
    return parts.join(", ");
  }

  freeBytes(): number {
    return hostFreeBytes();
  }

  /** The memory is an ArrayBuffer, so a stale view is harmless; freeing returns its pages at once. */
  allocate(byteLength: number): DeviceMemory {
    const isHuge = byteLength >= hugePageBytes / 2;
    const alignment = isHuge ? hugePageBytes : 64;
    const usable = roundUp(byteLength, alignment);
    const buffer = isHuge ? reserve(usable + alignment) : new ArrayBuffer(usable + alignment);
    const start = this.#dispatcher.addressOf(buffer);
    const address = roundUp(start, alignment);
    if (isHuge) useHugePages(buffer);
    const allocation: NativeAllocation = {
      address,
      host: () => ({ buffer, byteOffset: address - start }),
      free: () => this.#dispatcher.discard(address, Math.min(usable, buffer.byteLength)),
    };
    return new DeviceMemory(this, allocation, byteLength);
  }

  prepare(dispatches: readonly Dispatch[]): Script {
    const entries = this.#code.load(dispatches);
    const words = [dispatches.length, 0];
    const patches: Patch[] = [];
    let scratchBytes = 0;
    for (const { kernel, groups, args, rest, ...grid } of dispatches) {
      const { address: entry, localBytes: fixedBytes } = this.#code.entryOf(kernel);
      const threads = Math.min(grid.threads ?? 1, groups);
      // A page apart, so that one core's prefetcher never pulls in another's lines.
      const localBytes = roundUp(fixedBytes + (grid.scratchBytes ?? 0), 4096);
      scratchBytes = Math.max(scratchBytes, threads * localBytes);
      const length = dispatchHeaderLength + args.length + rest.length;
      words.push(length, entry, groups, threads, Number(grid.balance === "dynamic"), localBytes);
      for (const arg of [...args, ...rest]) {
        if (typeof arg === "number") words.push(arg);
        else if ("role" in arg) words.push(this.#code.entryOf(arg).address);
        else patches.push({ word: words.push(0) - 1, ...arg });
      }
    }
    const script = new Float64Array(words);
    const address = this.#dispatcher.addressOf(script);
    return { words: script, address, patches, scratchBytes, entries };
  }

  /** A run only has to fill in the addresses that have changed. Temporaries follow the scratch. */
  shortcut(script: Script, places: readonly Place[]): Shortcut | undefined {
    const { patches } = script;
    let keptBytes = script.scratchBytes;
    const temporaries: { position: number; byteOffset: number }[] = [];
    for (const [position, place] of places.entries()) {
      if (place instanceof DeviceMemory || place.kind !== "temporary") continue;
      temporaries.push({ position, byteOffset: keptBytes });
      keptBytes += roundUp(place.byteLength, 64);
    }
    if (keptBytes > keptScratchBytes) return undefined;
    const words = script.words.slice();
    const address = this.#dispatcher.addressOf(words);
    const bound = new Float64Array(places.length);
    const patchesOf = places.map((_, position) =>
      patches.filter(({ operand }) => operand === position),
    );
    const point = (position: number, start: number): void => {
      if (start === bound[position]) return;
      bound[position] = start;
      for (const { word, byteOffset } of patchesOf[position]) words[word] = start + byteOffset;
    };
    const bind = (position: number, memory: Memory): void =>
      point(position, this.#addressOf(memory));
    places.forEach((place, position) => place instanceof DeviceMemory && bind(position, place));
    return (bindings) => {
      for (let slot = 0; slot < bindings.length; slot++) bind(slot, bindings[slot]);
      words[1] = this.#addressOf(this.#keptScratch(keptBytes));
      for (const { position, byteOffset } of temporaries) point(position, words[1] + byteOffset);
      this.#dispatcher.run(address);
      return true;
    };
  }

  perform(command: Command): void {
    if (command.kind === "copy" || command.kind === "clear") return performOnHost(command);
    if (command.kind !== "run") return;
    const script = command.prepared as Script;
    const { scratchBytes } = script;
    const loan = scratchBytes > keptScratchBytes ? poolOf(this).borrow(scratchBytes) : undefined;
    const scratch = loan?.memory ?? this.#keptScratch(scratchBytes);
    this.#fillIn(script.words, script, command.operands, scratch);
    this.#dispatcher.run(script.address);
    loan?.release();
  }

  async performAsync(command: Command): Promise<void> {
    if (command.kind !== "run") return this.perform(command);
    const { operands } = command;
    if (operands.some(mayShrink)) {
      throw new ArgumentError(
        "an array is on a resizable buffer; an asynchronous call expects a fixed one",
      );
    }
    const checkAttached = attachmentCheck(operands);
    if (totalBytes(operands) <= maxInlineBytes) {
      this.perform(command);
      await setImmediate();
    } else {
      await otherThreads.run(() => {
        checkAttached();
        return this.#runOnAnotherThread(command.prepared as Script, operands);
      });
    }
    checkAttached();
  }

  async #runOnAnotherThread(script: Script, operands: readonly Memory[]): Promise<void> {
    const words = script.words.slice();
    const loan = poolOf(this).borrow(script.scratchBytes);
    const inFlight = { operands, words, script };
    running.add(inFlight);
    try {
      this.#fillIn(words, script, operands, loan.memory);
      await promisify(this.#dispatcher.run.async)(this.#dispatcher.addressOf(words));
    } finally {
      running.delete(inFlight);
      loan.release();
    }
  }

  #keptScratch(byteLength: number): DeviceMemory {
    if (byteLength > this.#scratch.byteLength) {
      this.#scratch.allocation.free();
      this.#scratch = this.allocate(byteLength);
    }
    return this.#scratch;
  }

  #fillIn(
    words: Float64Array,
    { patches }: Script,
    operands: readonly Memory[],
    scratch: DeviceMemory,
  ): void {
    words[1] = this.#addressOf(scratch);
    for (const { word, operand, byteOffset } of patches) {
      words[word] = this.#addressOf(operands[operand]) + byteOffset;
    }
  }

  #addressOf(memory: Memory): number {
    if (!ArrayBuffer.isView(memory)) {
      return (memory.allocation as NativeAllocation).address + memory.byteOffset;
    }
    let address = this.#addresses.get(memory);
    if (address === undefined) {
      this.#addresses.set(memory, (address = this.#dispatcher.addressOf(memory)));
    }
    return address;
  }
}

/** Shrinking a buffer unmaps its pages, under the feet of any kernel that is running. */
function mayShrink(memory: Memory): boolean {
  return (
    !(memory instanceof DeviceMemory) &&
    "resizable" in memory.buffer &&
    memory.buffer.resizable === true
  );
}

/** Holds what native code is working on, which knows it only by address. */
const running = new Set<object>();

/** The system grants address space that it cannot back, and kills the process that touches it. */
function reserve(byteLength: number): ArrayBuffer {
  const free = byteLength > 2 ** 26 ? hostFreeBytes() : Infinity;
  try {
    if (byteLength <= free) return new ArrayBuffer(byteLength);
  } catch {
    // Reported below, like any other shortage.
  }
  throw shortage("native", "memory", byteLength, hostFreeBytes());
}
