import { BoundedCache } from "../../array/bounded-cache.ts";
import type { FloatArray, TypedArray } from "../../array/dtype.ts";
import { DeviceError, messageOf, OutOfMemoryError } from "../../array/errors.ts";
import type { Kernel } from "../../kernel/define.ts";
import { normalize, writeLanes } from "../../kernel/literals.ts";
import type { Target } from "../../kernel/target.ts";
import { index, u64, type ScalarType } from "../../kernel/types.ts";
import type { Command, Device, Memory, OperandPlace, Rows, Dispatch } from "../device.ts";
import {
  checkCopyFits,
  DeviceMemory,
  isOnDevice,
  performOnHost,
  shortage,
  type Allocation,
} from "../memory.ts";
import { useHugePages } from "../host/huge-pages.ts";
import type { Handle } from "./binding.ts";
import { checkFits, maxLoadedKernels } from "./dispatch.ts";
import type { Driver, LoadedKernel, Location, Resource, Stream, Word } from "./driver.ts";
import { Fence, poll, type Waiting } from "./fence.ts";
import { IndexWidth, type IndexBits } from "./index-width.ts";
import { PinnedBlocks } from "./pinned.ts";
import { Staging } from "./staging.ts";

const launchesBetweenFences = 512;

interface GpuAllocation extends Allocation {
  /** The driver's handle or, for pinned memory, the host's address. Freeing removes it. */
  handle?: Handle;
}

type KeptKernel = LoadedKernel & { localBytes: number };

interface PreparedDispatch extends Pick<Dispatch, "kernel" | "groups"> {
  readonly localBytes: number;
  readonly indexWidth: IndexWidth;
  /** An operand that is given to a `scalar` parameter is a host array of one number. */
  readonly args: readonly (Word | (OperandPlace & { scalar?: ScalarType }))[];
}

/** All of a GPU's runtime that CUDA and OpenCL have in common. */
export class GpuDevice implements Device {
  readonly name: string;
  readonly description: string;
  readonly target: Target;
  readonly sharesHostMemory = false;
  readonly adviseFresh = useHugePages;
  readonly #kernels = { 32: this.#kernelCache(), 64: this.#kernelCache() };
  readonly #streams = new Map<number, Stream>();
  /** The last fence that was set to limit the queue, and the launches since. */
  #lead: { launches: number; fence?: Fence } = { launches: 0 };
  readonly #pinned: PinnedBlocks;
  readonly #staging: Staging;
  /** Queued work that fails takes other calls' work with it, so no later result can be trusted. */
  #failure?: DeviceError;

  constructor(readonly driver: Driver) {
    ({ name: this.name, description: this.description, target: this.target } = driver);
    this.#pinned = new PinnedBlocks(driver);
    this.#staging = new Staging(this.#pinned);
  }

  freeBytes(): number {
    return this.driver.freeBytes();
  }

  allocate(byteLength: number, place: "device" | "pinned"): DeviceMemory {
    const block = place === "pinned" ? this.#pinned.allocate(byteLength) : undefined;
    const resource = block ?? this.#reserve(byteLength);
    const allocation: GpuAllocation = {
      handle: resource.handle,
      host: block === undefined ? undefined : () => block,
      free: () => {
        if (allocation.handle !== undefined) this.#releaseWhenIdle(resource);
        allocation.handle = undefined;
      },
    };
    return new DeviceMemory(this, allocation, byteLength);
  }

  isPinned(array: TypedArray): boolean {
    return this.#pinned.addressOf(array) !== undefined;
  }

  prepare(dispatches: readonly Dispatch[]): PreparedDispatch[] {
    return dispatches.map((dispatch) => {
      const { kernel, groups, scratchBytes = 0, args } = dispatch;
      const indexWidth = new IndexWidth(dispatch);
      const localBytes = this.#load(kernel, indexWidth.leastBits).localBytes + scratchBytes;
      checkFits(this, dispatch, localBytes);
      const types = Object.values(kernel.parameters) as ScalarType[];
      const encoded = args.map((arg, i) => {
        if (typeof arg === "number") return encode(arg, types[i]);
        return "element" in types[i] ? arg : { ...arg, scalar: types[i] };
      });
      return { kernel, groups, localBytes, indexWidth, args: encoded };
    });
  }

  perform(command: Command): void {
    for (const fence of this.#issue(command)) {
      try {
        fence.wait();
      } catch (error) {
        throw this.#fail(error);
      }
    }
  }

  async performAsync(command: Command): Promise<void> {
    for (const fence of this.#issue(command)) {
      await poll(fence).catch((error) => Promise.reject(this.#fail(error)));
    }
  }

  /** The driver's stream of that number. */
  stream(number = 0): Stream {
    const stream = this.#streams.get(number) ?? this.driver.createStream();
    this.#streams.set(number, stream);
    return stream;
  }

  /** Where device memory lies, in the driver's terms. */
  locate(memory: Memory, byteOffset = 0): Location {
    if (!isOnDevice(memory)) throw new DeviceError(`${this.name} kernels cannot reach host memory`);
    return { handle: this.#handleOf(memory), byteOffset: memory.byteOffset + byteOffset };
  }

  *#issue(command: Command): Waiting {
    if (this.#failure !== undefined) throw this.#failure;
    if (command.kind === "wait" && command.stream === undefined) {
      for (const stream of [...this.#streams.values()]) yield* this.#finish(stream);
      return;
    }
    const stream = this.stream(command.stream);
    switch (command.kind) {
      case "run":
        this.#run(stream, command.prepared as PreparedDispatch[], command.operands);
        return yield* this.#limitLead(stream);
      case "copy":
        if (command.rows === undefined) return yield* this.#copy(stream, command.from, command.to);
        return this.#copyRows(stream, command.from, command.to, command.rows);
      case "clear":
        return yield* this.#clear(stream, command.memory);
      case "order":
        return this.#order(stream, this.stream(command.after));
      case "wait":
        return yield* this.#finish(stream);
    }
  }

  #run(stream: Stream, dispatches: readonly PreparedDispatch[], operands: readonly Memory[]): void {
    for (const { kernel, groups, localBytes, indexWidth, args } of dispatches) {
      const located = args.map((arg) => {
        if ("bits" in arg) return arg;
        const memory = operands[arg.operand];
        if (arg.scalar === undefined) return this.locate(memory, arg.byteOffset);
        return encode((memory as FloatArray)[0], arg.scalar);
      });
      const { handle, groupSize } = this.#load(kernel, indexWidth.bitsFor(operands));
      stream.launch({ kernel: handle, groups, groupSize, localBytes }, located);
    }
    stream.flush?.();
    this.#lead.launches += dispatches.length;
    waitAtExit(this);
  }

  /** A loop of queued calls stays a few hundred launches ahead, so that its queue takes no more memory. */
  *#limitLead(stream: Stream): Waiting {
    const { launches, fence } = this.#lead;
    if (launches < launchesBetweenFences) return;
    this.#lead = { launches: 0, fence: new Fence(stream.record()) };
    if (fence !== undefined) yield fence;
  }

  #kernelCache(): BoundedCache<Kernel, KeptKernel> {
    const release = (loaded: KeptKernel): void => this.#releaseWhenIdle(loaded);
    return new BoundedCache(maxLoadedKernels, () => 1, release);
  }

  #load(kernel: Kernel, indexBits: IndexBits): KeptKernel {
    return this.#kernels[indexBits].obtain(kernel, () => {
      const procedure = { ...kernel.build(this.target), indexBits };
      return { ...this.driver.load(procedure), localBytes: procedure.localBytes };
    });
  }

  *#copy(stream: Stream, from: Memory, to: Memory): Waiting {
    const { byteLength } = from;
    checkCopyFits(from, to);
    if (byteLength === 0) return;
    if (isOnDevice(from) && isOnDevice(to)) {
      stream.copy(this.locate(from), this.locate(to), byteLength);
    } else if (isOnDevice(to)) {
      const [address, start] = [this.#pinnedAddress(from), this.locate(to)];
      if (address !== undefined) stream.upload(address, start, byteLength);
      else yield* this.#staging.upload(stream, from as TypedArray, start);
    } else if (isOnDevice(from)) {
      const [start, address] = [this.locate(from), this.#pinnedAddress(to)];
      if (address !== undefined) stream.download(start, address, byteLength);
      else yield* this.#staging.download(stream, start, to as TypedArray, byteLength);
    } else {
      yield* this.#finish(stream);
      performOnHost({ kind: "copy", from, to });
    }
  }

  #copyRows(stream: Stream, from: Memory, to: Memory, rows: Rows): void {
    const [host, device] = isOnDevice(to) ? [from, to] : [to, from];
    const address = isOnDevice(host) ? undefined : this.#pinnedAddress(host);
    if (address === undefined) throw new DeviceError("rows must lie in pinned memory");
    const { count, byteLength, pitch } = rows;
    if (
      (count - 1) * pitch + byteLength > host.byteLength ||
      count * byteLength > device.byteLength
    ) {
      throw new RangeError(`${count} rows of ${byteLength} bytes, ${pitch} apart, do not fit`);
    }
    stream.copyRows(host === from ? "upload" : "download", address, this.locate(device), rows);
  }

  *#clear(stream: Stream, memory: DeviceMemory): Waiting {
    if (memory.isViewable) {
      yield* this.#finish(stream);
      performOnHost({ kind: "clear", memory });
    } else if (memory.byteLength > 0) {
      stream.clear(this.locate(memory), memory.byteLength);
    }
  }

  #order(stream: Stream, after: Stream): void {
    const event = after.record();
    try {
      stream.follow(event);
    } finally {
      event.release();
    }
  }

  *#finish(stream: Stream): Waiting {
    yield new Fence(stream.record());
    yield* this.#staging.deliverFrom(stream);
  }

  #reserve(byteLength: number): Resource {
    try {
      return this.driver.allocate(Math.max(1, byteLength));
    } catch (error) {
      if (!(error instanceof OutOfMemoryError)) throw error;
      throw shortage(this.name, "its memory", byteLength, this.freeBytes());
    }
  }

  /** Timers and finalizers free memory too, and cannot catch, so a failure meets the next command. */
  #releaseWhenIdle(resource: Resource): void {
    try {
      for (const stream of this.#streams.values()) new Fence(stream.record()).wait();
      resource.release();
    } catch (error) {
      this.#fail(error);
    }
  }

  #fail(cause: unknown): DeviceError {
    const message = `the ${this.name} device failed, and stays unusable in this process`;
    return (this.#failure ??= new DeviceError(`${message}: ${messageOf(cause)}`, { cause }));
  }

  #pinnedAddress(memory: Memory): Handle | undefined {
    if (!(memory instanceof DeviceMemory)) return this.#pinned.addressOf(memory);
    return this.#handleOf(memory) + BigInt(memory.byteOffset);
  }

  #handleOf({ device, allocation }: DeviceMemory): Handle {
    const { handle } = allocation as GpuAllocation;
    if (device !== this) throw new DeviceError(`${this.name} cannot use ${device.name}'s memory`);
    if (handle === undefined) throw new DeviceError(`this ${this.name} memory has been freed`);
    return handle;
  }
}

const usedDevices = new Set<GpuDevice>();

/** A driver whose threads are still compiling or running queued work may crash as the process ends. */
function waitAtExit(device: GpuDevice): void {
  if (usedDevices.size === 0) process.once("exit", () => usedDevices.forEach(waitQuietly));
  usedDevices.add(device);
}

function waitQuietly(device: GpuDevice): void {
  try {
    device.perform({ kind: "wait" });
  } catch {
    // Nothing will read the results.
  }
}

const encoding = new DataView(new ArrayBuffer(8));

function encode(value: number, type: ScalarType): Word {
  // An index is passed in 64 bits, whatever the kernel counts in.
  const stored = type === index ? u64 : type;
  writeLanes(encoding, 0, stored, [normalize(stored, value)]);
  return { bits: encoding.getBigUint64(0, true), byteLength: stored.bytes };
}
