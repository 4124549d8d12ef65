import { messageOf } from "../../array/errors.ts";
import type { Target } from "../../kernel/target.ts";
import type { Command, Device, Memory, Step } from "../device.ts";
import { DeviceMemory, type Allocation } from "../memory.ts";
import { poolOf } from "../pool.ts";
import { Code } from "./code.ts";
import { Heap } from "./heap.ts";
import { boards, maxThreads } from "./launcher.ts";
import { Pacer } from "./pacer.ts";
import type { Platform } from "./platform.ts";
import { writeScript, type Script } from "./script.ts";
import { kernelFailure, Team, type Run } from "./team.ts";
import { vectorBytes } from "./vectors.ts";

/** Synchronous runs use this workspace if they fit in it, and borrow one if not. */
const keptWorkspaceBytes = 2 ** 22;
const leastSliceBytes = 2 ** 20;

interface WasmAllocation extends Allocation {
  readonly address: number;
}

type RunCommand = Extract<Command, { kind: "run" }>;
type Transfer = Extract<Command, { kind: "copy" | "clear" }>;

/** WebAssembly with 128-bit SIMD, in one memory that the workers share where they can. */
export class WasmDevice implements Device {
  readonly name = "wasm";
  readonly sharesHostMemory = false;
  readonly target: Target;
  readonly #heap: Heap;
  readonly #code: Code;
  readonly #team?: Team;
  readonly #pacer = new Pacer();
  readonly #workspace: DeviceMemory;

  constructor(private readonly platform: Platform) {
    const { hasSharedMemory, cacheBytes } = platform;
    this.#heap = new Heap(hasSharedMemory, () => platform.freeBytes());
    this.#code = new Code(platform, this.#heap);
    if (hasSharedMemory) this.#team = new Team(platform, this.#heap.memory, this.#code);
    this.#workspace = this.allocate(keptWorkspaceBytes);
    this.target = {
      vectorBytes,
      vectorRegisters: 16,
      maxGroupSize: 1,
      subgroupSize: 1,
      localBytes: 2 ** 31,
      cacheBytes,
      processors: hasSharedMemory ? Math.min(platform.processors, maxThreads) : 1,
      indexBits: 32,
      features: new Set(["float64", "calls"]),
    };
  }

  get description(): string {
    const threads =
      this.#team === undefined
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
    const allocation: WasmAllocation = {
      address: block.start,
      host: () => ({ buffer: heap.bytes.buffer, byteOffset: block.start }),
      free() {
        if (!isFreed) heap.free(block);
        isFreed = true;
      },
    };
    return new DeviceMemory(this, allocation, byteLength);
  }

  prepare(steps: readonly Step[]): Script {
    return writeScript(steps, (procedure) => this.#code.entryOf(procedure), this.target.processors);
  }

  perform(command: Command): void {
    if (command.kind === "run") this.#run(command);
    else if (isTransfer(command)) this.#transfer(command, 0, lengthOf(command));
  }

  async performAsync(command: Command): Promise<void> {
    if (command.kind === "run") return this.#runAsync(command);
    if (!isTransfer(command)) return;
    await this.#pacer.inSlices(lengthOf(command), leastSliceBytes, (start, end) =>
      this.#transfer(command, start, end - start),
    );
  }

  #run({ prepared, operands }: RunCommand): void {
    const script = prepared as Script;
    const { workspaceBytes, threads, words, localOffset } = script;
    const loan =
      workspaceBytes > keptWorkspaceBytes ? poolOf(this).borrow(workspaceBytes) : undefined;
    const start = this.#place(script, operands, loan?.memory ?? this.#workspace);
    const board = threads > 1 && this.platform.mayBlock ? boards.caller : boards.none;
    if (board !== boards.none) this.#team?.muster(threads);
    const { launcher } = this.#code;
    let hasSucceeded: number;
    try {
      hasSucceeded = launcher.run(start, start + words.byteLength, start + localOffset, board);
    } catch (error) {
      if (board !== boards.none) launcher.close(board);
      throw kernelFailure(messageOf(error));
    } finally {
      loan?.release();
    }
    if (hasSucceeded === 0) throw kernelFailure("on another thread");
  }

  async #runAsync({ prepared, operands }: RunCommand): Promise<void> {
    const script = prepared as Script;
    const loan = poolOf(this).borrow(script.workspaceBytes);
    try {
      const start = this.#place(script, operands, loan.memory);
      const run: Run = [start, start + script.words.byteLength, start + script.localOffset];
      if (this.#team !== undefined && (await this.#team.canLead())) {
        this.#team.muster(script.threads);
        await this.#team.runInBackground(run);
      } else {
        await this.#runInSlices(script, run);
      }
    } finally {
      loan.release();
    }
  }

  async #runInSlices({ steps }: Script, [start, , local]: Run): Promise<void> {
    try {
      for (const { byteOffset, groups } of steps) {
        await this.#pacer.inSlices(groups, 1, (first, end) =>
          this.#code.launcher.runGroups(start + byteOffset, first, end, local),
        );
      }
    } catch (error) {
      throw kernelFailure(messageOf(error));
    }
  }

  /** Writes the script, with its operands' addresses, to a workspace, and returns where. */
  #place({ words, patches }: Script, operands: readonly Memory[], workspace: DeviceMemory): number {
    const start = addressOf(workspace);
    const [memory, first] = [this.#heap.words, start >>> 2];
    for (let word = 0; word < words.length; word++) memory[first + word] = words[word];
    for (const { word, operand, byteOffset } of patches) {
      memory[first + word] = addressOf(operands[operand] as DeviceMemory) + byteOffset;
    }
    return start;
  }

  /** Performs `byteLength` bytes of a copy or a clear, from `start` on. */
  #transfer(command: Transfer, start: number, byteLength: number): void {
    const { launcher } = this.#code;
    if (command.kind === "clear") {
      return launcher.fill(addressOf(command.memory) + start, 0, byteLength);
    }
    const { from, to } = command;
    if (to.byteLength < from.byteLength) {
      throw new RangeError(`cannot copy ${from.byteLength} bytes into ${to.byteLength}`);
    }
    if (from instanceof DeviceMemory && to instanceof DeviceMemory) {
      launcher.copy(addressOf(to) + start, addressOf(from) + start, byteLength);
    } else if (byteLength > 0) {
      this.platform.copy(
        this.#bytesOf(from, start, byteLength),
        this.#bytesOf(to, start, byteLength),
      );
    }
  }

  #bytesOf(memory: Memory, start: number, byteLength: number): Uint8Array {
    return memory instanceof DeviceMemory
      ? new Uint8Array(this.#heap.bytes.buffer, addressOf(memory) + start, byteLength)
      : new Uint8Array(memory.buffer, memory.byteOffset + start, byteLength);
  }
}

function addressOf({ allocation, byteOffset }: DeviceMemory): number {
  return (allocation as WasmAllocation).address + byteOffset;
}

function isTransfer(command: Command): command is Transfer {
  return command.kind === "copy" || command.kind === "clear";
}

function lengthOf(command: Transfer): number {
  return (command.kind === "copy" ? command.from : command.memory).byteLength;
}
