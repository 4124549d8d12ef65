import type { Target } from "../../kernel/target.ts";
import type { Command, Device, Memory, Prepared, Shortcut, Dispatch } from "../device.ts";
import type { Place } from "../launch.ts";
import { bytesAt, checkCopyFits, DeviceMemory } from "../memory.ts";
import { poolOf } from "../pool.ts";
import { Code } from "./code.ts";
import { addressOf, Heap, type HeapAllocation } from "./heap.ts";
import { maxThreads } from "./dispatcher.ts";
import { Pacer } from "./pacer.ts";
import type { Platform } from "./platform.ts";
import { Runner } from "./runner.ts";
import { placeScript, writeScript, type Script } from "./script.ts";
import { StagingArea } from "./staging-area.ts";
import { StagedProgram } from "./staged-program.ts";
import { vectorBytes } from "./vectors.ts";

const leastSliceBytes = 2 ** 20;

type RunCommand = Extract<Command, { kind: "run" }>;
type CopyOrClear = Extract<Command, { kind: "copy" | "clear" }>;

/** WebAssembly with 128-bit SIMD, in one memory that the workers share where they can. */
export class WasmDevice implements Device {
  readonly name = "wasm";
  readonly sharesHostMemory = false;
  readonly target: Target;
  readonly #heap: Heap;
  readonly #code: Code;
  readonly #pacer = new Pacer();
  readonly #runner: Runner;
  readonly #staging: StagingArea;

  constructor(private readonly platform: Platform) {
    const { hasSharedMemory, cacheBytes } = platform;
    this.#heap = new Heap(hasSharedMemory, () => platform.freeBytes());
    this.#code = new Code(platform, this.#heap);
    this.#runner = new Runner(platform, this.#heap, this.#code, this.#pacer);
    this.#staging = new StagingArea(this.#heap);
    this.target = {
      vectorBytes,
      vectorRegisters: 16,
      maxGroupSize: 1,
      subgroupSize: 1,
      localBytes: 2 ** 31,
      cacheBytes,
      processors: hasSharedMemory ? Math.min(platform.processors, maxThreads) : 1,
      features: new Set(["float64"]),
    };
  }

  get description(): string {
    const threads = !this.platform.hasSharedMemory
      ? "1 thread (the page is not cross-origin isolated)"
      : `${this.target.processors} threads`;
    return `${this.platform.description}, WebAssembly with 128-bit SIMD, ${threads}`;
  }

  freeBytes(): number {
    return this.#heap.freeBytes();
  }

  allocate(byteLength: number): DeviceMemory {
    const heap = this.#heap;
    const block = heap.allocate(byteLength);
    let isFreed = false;
    const allocation: HeapAllocation = {
      address: block.start,
      host: () => ({ buffer: heap.bytes.buffer, byteOffset: block.start }),
      free() {
        if (!isFreed) heap.free(block);
        isFreed = true;
      },
    };
    return new DeviceMemory(this, allocation, byteLength);
  }

  prepare(dispatches: readonly Dispatch[]): Script {
    const { target } = this;
    return writeScript(dispatches, (each) => this.#code.entryOf(each, target), target.processors);
  }

  shortcut(prepared: Prepared, places: readonly Place[]): Shortcut {
    const machinery = {
      platform: this.platform,
      heap: this.#heap,
      runner: this.#runner,
      staging: this.#staging,
    };
    const program = new StagedProgram(machinery, prepared as Script, places);
    return (bindings) => program.run(bindings);
  }

  perform(command: Command): void {
    if (command.kind === "run") this.#run(command);
    else if (isCopyOrClear(command)) this.#copyOrClear(command, 0, lengthOf(command));
  }

  async performAsync(command: Command): Promise<void> {
    if (command.kind === "run") return this.#runAsync(command);
    if (!isCopyOrClear(command)) return;
    await this.#pacer.inSlices(lengthOf(command), leastSliceBytes, (start, end) =>
      this.#copyOrClear(command, start, end - start),
    );
  }

  #run({ prepared, operands }: RunCommand): void {
    const script = prepared as Script;
    const { work } = this.#staging;
    const byteLength = workspaceBytes(script);
    const loan = byteLength > work.end - work.start ? poolOf(this).borrow(byteLength) : undefined;
    const local = loan === undefined ? work.start : addressOf(loan.memory);
    try {
      this.#runner.run(script, this.#place(script, operands, local), local);
    } finally {
      loan?.release();
    }
  }

  async #runAsync({ prepared, operands }: RunCommand): Promise<void> {
    const script = prepared as Script;
    const loan = poolOf(this).borrow(workspaceBytes(script));
    const local = addressOf(loan.memory);
    try {
      await this.#runner.runAsync(script, this.#place(script, operands, local), local);
    } finally {
      loan.release();
    }
  }

  /** Puts a script behind the local memory in its workspace, and returns where. */
  #place(script: Script, operands: readonly Memory[], workspace: number): number {
    const start = workspace + script.localBytes;
    placeScript(script, this.#heap.words, start, (i) => addressOf(operands[i] as DeviceMemory));
    return start;
  }

  /** Performs `byteLength` bytes of a copy or a clear, from `start` on. */
  #copyOrClear(command: CopyOrClear, start: number, byteLength: number): void {
    const { dispatcher } = this.#code;
    if (command.kind === "clear") {
      return dispatcher.fill(addressOf(command.memory) + start, 0, byteLength);
    }
    const { from, to } = command;
    checkCopyFits(from, to);
    if (from instanceof DeviceMemory && to instanceof DeviceMemory) {
      dispatcher.copy(addressOf(to) + start, addressOf(from) + start, byteLength);
    } else if (byteLength > 0) {
      this.platform.copy(bytesAt(from, start, byteLength), bytesAt(to, start, byteLength));
    }
  }
}

function workspaceBytes({ localBytes, words }: Script): number {
  return localBytes + words.byteLength;
}

function isCopyOrClear(command: Command): command is CopyOrClear {
  return command.kind === "copy" || command.kind === "clear";
}

function lengthOf(command: CopyOrClear): number {
  return (command.kind === "copy" ? command.from : command.memory).byteLength;
}
