import type { Transfer } from "../array/communicator.ts";
import { totalBytes, type TypedArray } from "../array/dtype.ts";
import { cached, compile, type AsyncOptions } from "../call/index.ts";
import {
  download,
  getDevice,
  poolOf,
  Program,
  queueJob,
  queueJobAsync,
  threadLimit,
  upload,
  type DeviceOptions,
} from "../device/index.ts";
import type { Device, DeviceMemory, Job, Launch, Memory, Slot } from "../device/index.ts";
import type { Place } from "../device/launch.ts";
import { hasThreadGroups, type Target } from "../kernel/index.ts";
import { Block } from "./dense/block.ts";
import { clear } from "./dense/sum-rows.ts";
import { cpuBeside, type MachineWithDevice } from "./machine.ts";

/** Smaller blocks come and go often, so the pool lends them. Larger ones must not linger in it. */
const maxLoanBytes = 2 ** 23;
const launchesPerRun = 128;
const millisecondsBetweenPauses = 200;

/** Work on this much memory is over in milliseconds. Handing it to another thread could take as long. */
const briefBytes = 2 ** 20;

/** A program that holds no memory of its own, and so can be kept for later calls. */
export interface KeptProgram {
  /** All that the launches depend on, apart from the device and the threads. */
  readonly key: readonly unknown[];
  readonly slots: readonly Slot[];
  readonly launches: () => Launch[];
}

/** A device, and the memory that one long computation holds on it. */
export class Workspace implements MachineWithDevice {
  readonly target: Target;
  /** Each piece of memory, and how to let go of it. */
  readonly #held = new Map<Place, () => void>();
  #lastPause = performance.now();

  constructor(
    readonly device: Device,
    readonly threads: number,
    private readonly signal?: AbortSignal,
  ) {
    this.target = device.target;
  }

  /** The one that a call's options ask for. */
  static of(options: DeviceOptions & AsyncOptions): Workspace {
    const device = getDevice(options.device);
    return new Workspace(device, threadLimit(device, options.threads), options.signal);
  }

  /** Runs `work` in a workspace of its own, whose memory is freed however it ends. */
  async scoped<Result>(work: (inner: Workspace) => Promise<Result>): Promise<Result> {
    const inner = new Workspace(this.device, this.threads, this.signal);
    inner.#lastPause = this.#lastPause;
    try {
      return await work(inner);
    } finally {
      this.#lastPause = inner.#lastPause;
      for (const release of inner.#held.values()) release();
    }
  }

  /** The same, but for a GPU that workspace is on the CPU. */
  scopedOnCpu<Result>(work: (cpu: Workspace) => Promise<Result>): Promise<Result> {
    if (!hasThreadGroups(this.target)) return this.scoped(work);
    const { device, threads } = cpuBeside(this);
    return new Workspace(device, threads, this.signal).scoped(work);
  }

  /** The packed block that `work` makes of `given`. For a GPU it runs on the CPU, on copies. */
  onCpu(given: Block, work: (cpu: Workspace, given: Block) => Promise<Block>): Promise<Block> {
    if (!hasThreadGroups(this.target)) return work(this, given);
    return this.scopedOnCpu(async (cpu) =>
      this.#copyFrom(cpu, await work(cpu, await cpu.#copyFrom(this, given))),
    );
  }

  async #copyFrom(owner: Workspace, block: Block): Promise<Block> {
    const copy = this.block(block.rows, block.words, block.count);
    await this.write(copy, await owner.peek(block));
    return copy;
  }

  memory(byteLength: number): DeviceMemory {
    const pool = poolOf(this.device);
    const loan = byteLength <= maxLoanBytes ? pool.borrow(Math.max(8, byteLength)) : undefined;
    const memory = loan?.memory ?? pool.allocate(byteLength);
    this.#held.set(memory, () => (loan === undefined ? memory.allocation.free() : loan.release()));
    return memory;
  }

  /** A packed block of undefined bits. */
  block(rows: number, words: number, count = 1): Block {
    return new Block(this.memory(8 * rows * words * count), rows, words, count);
  }

  async zeros(rows: number, words: number, count = 1): Promise<Block> {
    const block = this.block(rows, words, count);
    await this.run([clear(this, block)]);
    return block;
  }

  /** Frees a block of this workspace before the workspace ends. */
  free({ place }: Block): void {
    this.#held.get(place)?.();
    this.#held.delete(place);
  }

  /** A copy of `data` on the device. */
  readonly keep = (data: TypedArray): DeviceMemory => {
    const memory = this.memory(data.byteLength);
    queueJob(this.device, upload(data, memory));
    return memory;
  };

  /** Runs launches, a generator's in batches. A GPU only queues them, until something is read. */
  async run(launches: Iterable<Launch>): Promise<void> {
    const runBatch = (batch: Launch[]): Promise<void> =>
      this.runProgram(new Program(this.device, [], batch));
    const pending: Launch[] = [];
    for (const each of launches) {
      // Temporaries last for one run, so a list that may share them is never split.
      const isFull = pending.push(each) >= launchesPerRun && !Array.isArray(launches);
      if (isFull) await runBatch(pending.splice(0));
    }
    await runBatch(pending);
  }

  async runProgram(program: Program, bindings: readonly Memory[] = []): Promise<void> {
    if (!this.device.sharesHostMemory) return this.#perform(program.job(bindings));
    if (this.#shouldPause()) await this.#pause();
    program.run(bindings);
  }

  /** Runs a kept program. `scratchBytes` is what its temporaries take. */
  runKept(kept: KeptProgram, bindings: readonly Memory[], scratchBytes = 0): Promise<void> | void {
    const { device } = this;
    const program = cached([device, this.threads, ...kept.key], (charge) =>
      compile(charge, device, kept.slots, kept.launches()),
    );
    const bytes = scratchBytes + totalBytes(bindings);
    const isBrief = bytes <= briefBytes && device.cannotWait !== true;
    return isBrief ? program.run(bindings) : this.runProgram(program, bindings);
  }

  /** Fills the start of a packed block. */
  write(block: Block, data: TypedArray): Promise<void> {
    return this.#perform(upload(data, memoryOf(block)));
  }

  /** The bits of a packed block, with each word as its low and its high half. */
  read(block: Block, target: Uint32Array = new Uint32Array(2 * block.size)): Promise<Uint32Array> {
    return this.#perform(download(memoryOf(block), target));
  }

  /** The block itself, on a device that shares the host's memory. */
  view(block: Block): Uint32Array {
    return memoryOf(block).view(Uint32Array);
  }

  /** Like `read`, but with no copy where it can, so valid only while the block stays as it is. */
  async peek(block: Block): Promise<Uint32Array> {
    return this.device.sharesHostMemory ? this.view(block) : await this.read(block);
  }

  /** A packed block of `data`, padded with zeros. */
  async blockOf(data: Uint32Array, rows: number, words: number, count = 1): Promise<Block> {
    const block = await this.zeros(rows, words, count);
    await this.write(block, data);
    return block;
  }

  /** Waits for messages between ranks. */
  arrive(transfers: readonly Transfer[]): Promise<void> {
    return this.#perform(arrival(transfers));
  }

  /**
   * A device that works on the host's memory runs on this thread, since the steps are too many and
   * too short to hand each to another. The event loop then gets a turn at intervals.
   */
  async #perform<Result>(job: Job<Result>): Promise<Result> {
    if (!this.device.sharesHostMemory) return queueJobAsync(this.device, job, this.signal);
    if (this.#shouldPause()) await this.#pause();
    return queueJob(this.device, job);
  }

  #shouldPause(): boolean {
    const isDue = performance.now() - this.#lastPause > millisecondsBetweenPauses;
    return isDue || this.signal?.aborted === true;
  }

  async #pause(): Promise<void> {
    await new Promise((resume) => setTimeout(resume));
    this.#lastPause = performance.now();
    this.signal?.throwIfAborted();
  }
}

/** Of a packed block of a workspace. */
export function memoryOf({ place, offset, size }: Block): DeviceMemory {
  return (place as DeviceMemory).slice(8 * offset, 8 * size);
}

function* arrival(transfers: readonly Transfer[]): Job {
  yield { kind: "arrival", transfers };
}
