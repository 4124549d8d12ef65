import { ceilPowerOfTwo } from "../../array/arithmetic.ts";
import type { FloatArray, TypedArray } from "../../array/dtype.ts";
import { DeviceError } from "../../array/errors.ts";
import type { Target } from "../../kernel/target.ts";
import { backlogs } from "../after-queued.ts";
import { Backlog, isDownload } from "../backlog.ts";
import type { Command, Device, Dispatch, Memory } from "../device.ts";
import { checkFits } from "../gpu/dispatch.ts";
import { IndexWidth } from "../gpu/index-width.ts";
import { wouldWait } from "../job.ts";
import { checkCopyFits, DeviceMemory, isOnDevice, performOnHost } from "../memory.ts";
import { Arena, poolOf } from "../pool.ts";
import { descriptionOf, targetOf } from "./adapter.ts";
import { bindingsOf, type Access } from "./bindings.ts";
import { Buffers } from "./buffers.ts";
import { Pipelines } from "./pipelines.ts";
import { Failures } from "./failures.ts";
import { Submissions } from "./submissions.ts";

export { requestDevice } from "./adapter.ts";

/** An asynchronous loop stays at most twice this many runs ahead of the GPU. */
const runsBetweenFences = 64;
/** Scratch is part of a shader's text, so launches share a few sizes. */
const leastScratchBytes = 2 ** 14;

interface PreparedDispatch extends Dispatch {
  readonly scratchBytes: number;
}

/**
 * WebGPU has one queue, so commands run in order whatever their streams. It has no pinned memory
 * either: what is asked for as that is ordinary memory on the host.
 */
export class WebGpuDevice implements Device {
  readonly name = "webgpu";
  readonly description: string;
  readonly target: Target;
  readonly sharesHostMemory = false;
  readonly cannotWait = true;
  readonly buffers: Buffers;
  readonly #failures: Failures;
  readonly #pipelines: Pipelines;
  readonly #submissions: Submissions;
  readonly #mostBindings: number;
  /** Those under way, each with its stream. */
  readonly #downloads = new Map<Promise<void>, number>();
  #ahead: { runs: number; fence?: Promise<unknown> } = { runs: 0 };

  constructor(readonly gpuDevice: GPUDevice) {
    this.description = descriptionOf(gpuDevice);
    this.target = targetOf(gpuDevice.limits);
    backlogs.set(this, new Backlog(this));
    this.#mostBindings = gpuDevice.limits.maxStorageBuffersPerShaderStage;
    // Idle memory may be wanted, and a table that it is thought to hold may never have arrived.
    this.#failures = new Failures(gpuDevice, () => poolOf(this).trim());
    this.buffers = new Buffers(gpuDevice, this.#failures);
    this.#pipelines = new Pipelines(gpuDevice, this.target);
    this.#submissions = this.#failures.watch(() => new Submissions(gpuDevice));
  }

  get isLost(): boolean {
    return this.#failures.isLost;
  }

  /** WebGPU does not say. A job within this, of two arrays or more, fits bindings and small GPUs. */
  freeBytes(): number {
    return Math.min(2 * this.buffers.maxBytes, 2 ** 30);
  }

  allocate(byteLength: number, place: "device" | "pinned"): DeviceMemory {
    if (place === "device")
      return new DeviceMemory(this, this.buffers.allocate(byteLength), byteLength);
    const block = { buffer: new ArrayBuffer(byteLength), byteOffset: 0 };
    return new DeviceMemory(this, { host: () => block, free() {} }, byteLength);
  }

  wrap(buffer: GPUBuffer, byteLength: number): DeviceMemory {
    return new DeviceMemory(this, this.buffers.wrap(buffer, byteLength), byteLength);
  }

  prepare(dispatches: readonly Dispatch[]): PreparedDispatch[] {
    return dispatches.map((dispatch) => {
      const { kernel, scratchBytes: asked = 0 } = dispatch;
      const { localBytes } = this.#pipelines.shaderOf(kernel).procedure;
      checkFits(this, dispatch, localBytes + asked);
      // No buffer is too long for 32 bits.
      if (new IndexWidth(dispatch).leastBits > 32) {
        throw new DeviceError(`${kernel.name} must count past 2³⁰, which webgpu cannot`);
      }
      const rounded = Math.max(leastScratchBytes, ceilPowerOfTwo(asked));
      const scratchBytes = asked === 0 ? 0 : Math.min(rounded, this.target.localBytes - localBytes);
      return { ...dispatch, scratchBytes };
    });
  }

  perform(command: Command): void {
    if (isDownload(command)) {
      throw wouldWait(this, "await array.readAsync(), or a call's form runAsync or solveAsync");
    }
    this.issue(command);
  }

  async performAsync(command: Command): Promise<void> {
    if (command.kind === "wait") return this.#finish(command.stream);
    // What the host copies may still be on its way there.
    if (command.kind === "copy" && !isOnDevice(command.from) && !isOnDevice(command.to))
      await this.#finish(command.stream ?? 0);
    this.issue(command);
    if (command.kind !== "run" || ++this.#ahead.runs < runsBetweenFences) return;
    const { fence } = this.#ahead;
    this.#ahead = { runs: 0, fence: this.#fence() };
    if (fence !== undefined) await this.#failures.settle([fence]);
  }

  /** Queues a command. A download ends later. */
  issue(command: Command): void {
    if (command.kind === "run") {
      this.#failures.watch(() =>
        this.#run(command.prepared as PreparedDispatch[], command.operands),
      );
    } else if (command.kind === "copy") {
      const download = this.#failures.watchWork(() => this.#copy(command.from, command.to));
      if (download !== undefined) this.#downloads.set(download, command.stream ?? 0);
      // The next wait throws it.
      download?.catch(() => {});
    } else if (command.kind === "clear") {
      if (command.memory.isViewable) performOnHost(command);
      else this.#failures.watch(() => this.buffers.clear(command.memory));
    }
  }

  #fence(): Promise<unknown> {
    // The reports say why it failed.
    return this.gpuDevice.queue.onSubmittedWorkDone().catch(() => {});
  }

  async #finish(stream?: number): Promise<void> {
    const downloads = [...this.#downloads.keys()].filter(
      (download) => stream === undefined || this.#downloads.get(download) === stream,
    );
    try {
      await this.#failures.settle(stream === undefined ? [...downloads, this.#fence()] : downloads);
    } finally {
      for (const download of downloads) this.#downloads.delete(download);
    }
  }

  /** Only a download has anything to wait for. */
  #copy(from: Memory, to: Memory): Promise<void> | undefined {
    checkCopyFits(from, to);
    if (from.byteLength === 0) return undefined;
    if (isOnDevice(from) && !isOnDevice(to)) return this.buffers.download(from, onHost(to));
    if (!isOnDevice(to)) performOnHost({ kind: "copy", from, to });
    else if (isOnDevice(from)) this.buffers.copy(from, to);
    else this.buffers.upload(onHost(from), to);
    return undefined;
  }

  #run(dispatches: readonly PreparedDispatch[], operands: readonly Memory[]): void {
    const arena = new Arena(this);
    try {
      for (const dispatch of dispatches) this.#dispatch(dispatch, operands, arena);
    } finally {
      this.#submissions.submit();
      arena.release();
    }
  }

  #dispatch(dispatch: PreparedDispatch, operands: readonly Memory[], arena: Arena): void {
    const { kernel, groups, scratchBytes } = dispatch;
    const shader = this.#pipelines.shaderOf(kernel);
    const accesses: Access[] = [];
    const args = dispatch.args.map((arg, position) => {
      if (typeof arg === "number") return arg;
      const [memory, access] = [operands[arg.operand], shader.accesses[position]];
      if (!(memory instanceof DeviceMemory)) return (memory as FloatArray)[0];
      if (access === undefined) return 0;
      const [buffer, start] = [this.buffers.bufferOf(memory), memory.byteOffset];
      const end = start + memory.byteLength;
      accesses.push({ position, buffer, start, end, isWritten: access === "write" });
      return start + arg.byteOffset;
    });

    const { direct, relocated, spareBytes } = bindingsOf(accesses, this.#mostBindings);
    const buffers = direct.map(({ buffer }) => buffer);
    const bindings = args.map((): number | undefined => undefined);
    direct.forEach((sharing, binding) => {
      for (const { position } of sharing.accesses) bindings[position] = binding;
    });
    const spare =
      relocated.length === 0 ? undefined : this.buffers.bufferOf(arena.borrow(spareBytes));
    if (spare !== undefined) buffers.push(spare);
    for (const { buffer, start, end, place, accesses } of relocated) {
      this.#submissions.copy(buffer, start, spare!, place, end - start);
      for (const { position } of accesses) {
        bindings[position] = direct.length;
        args[position] += place - start;
      }
    }
    this.#submissions.dispatch({
      ...this.#pipelines.pipelineOf(kernel, { bindings, scratchBytes }),
      shader,
      groups,
      args,
      buffers: buffers.map((buffer) => this.buffers.bindingOf(buffer)),
      byteLength: accesses.reduce((sum, { start, end }) => sum + end - start, 0),
    });
    for (const { buffer, start, end, place, isWritten } of relocated) {
      if (isWritten) this.#submissions.copy(spare!, place, buffer, start, end - start);
    }
  }
}

function onHost(memory: Memory): TypedArray {
  return memory instanceof DeviceMemory ? memory.view(Uint8Array) : memory;
}
