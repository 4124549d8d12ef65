/** A WebGPU device's memory: its own buffers, the caller's, and copies between them and the host. */
import { roundUp } from "../../array/arithmetic.ts";
import { bytePieces, byteView, type TypedArray } from "../../array/dtype.ts";
import { ArgumentError, DeviceError, OutOfMemoryError } from "../../array/errors.ts";
import type { Allocation, DeviceMemory } from "../memory.ts";
import type { Failures } from "./failures.ts";

/** GPUBufferUsage, which is no global in Node. */
export const usage = {
  mapRead: 1,
  copySource: 4,
  copyTarget: 8,
  vertex: 32,
  uniform: 64,
  storage: 128,
};
const arrayUsage = usage.storage | usage.copySource | usage.copyTarget;
/** GPUMapMode.READ. */
const forReading = 1;
/** A shader sees a buffer as an array of cells, which are at most this wide. */
export const cellBytes = 16;
/** Browsers pass writes through a ring of shared memory, which a larger one would outgrow. */
const pieceBytes = 2 ** 22;

export class Buffers {
  /** The most that one binding may hold. Shaders count bytes in 31 bits. */
  readonly maxBytes: number;
  /** A buffer has one allocation however often it is wrapped, so that calls see overlaps. */
  readonly #allocations = new WeakMap<GPUBuffer, Allocation>();

  constructor(
    private readonly gpu: GPUDevice,
    private readonly failures: Failures,
  ) {
    const { maxBufferSize, maxStorageBufferBindingSize } = gpu.limits;
    const most = Math.min(maxBufferSize, maxStorageBufferBindingSize, 2 ** 31 - 1);
    this.maxBytes = most - (most % cellBytes);
  }

  allocate(byteLength: number): Allocation {
    this.#checkFits(byteLength);
    const size = roundUp(Math.max(1, byteLength), cellBytes);
    const gpuBuffer = this.failures.watch(
      () => this.gpu.createBuffer({ label: "manycore", size, usage: arrayUsage | usage.vertex }),
      (error) => (allocation.failure = error),
    );
    const allocation: Allocation = { gpuBuffer, free: () => gpuBuffer.destroy() };
    this.#allocations.set(gpuBuffer, allocation);
    return allocation;
  }

  /** The allocation of a caller's buffer, whose first `byteLength` bytes are to be used. */
  wrap(gpuBuffer: GPUBuffer, byteLength: number): Allocation {
    if ((gpuBuffer.usage & arrayUsage) !== arrayUsage) {
      const expected = "expected one with STORAGE, COPY_SRC and COPY_DST";
      throw new ArgumentError(`the buffer's usage is ${gpuBuffer.usage}; ${expected}`);
    }
    const leastBytes = Math.max(cellBytes, byteLength);
    if (gpuBuffer.size < leastBytes) {
      throw new ArgumentError(
        `the buffer has ${gpuBuffer.size} bytes; expected ${leastBytes} or more`,
      );
    }
    this.#checkFits(byteLength);
    if (!this.#allocations.has(gpuBuffer))
      this.#allocations.set(gpuBuffer, { gpuBuffer, free() {} });
    return this.#allocations.get(gpuBuffer)!;
  }

  bufferOf({ allocation: { gpuBuffer, failure }, device }: DeviceMemory): GPUBuffer {
    if (failure !== undefined) throw failure;
    if (gpuBuffer !== undefined && this.#allocations.has(gpuBuffer)) return gpuBuffer;
    throw new DeviceError(`this webgpu device cannot use the memory of another (${device.name})`);
  }

  /** A caller's buffer may be longer than a binding, or end inside a word. */
  bindingOf(buffer: GPUBuffer): GPUBufferBinding {
    const size = Math.min(buffer.size, this.maxBytes);
    return { buffer, size: size - (size % 4) };
  }

  /** WebGPU takes the bytes at once, so the array may change afterwards. */
  upload(from: TypedArray, to: DeviceMemory): void {
    const buffer = this.bufferOf(to);
    for (const { start, bytes } of bytePieces(from, pieceBytes)) {
      this.gpu.queue.writeBuffer(buffer, to.byteOffset + start, inWholeWords(bytes));
    }
  }

  /** Queues the copy at once, and resolves when the bytes have reached the array. */
  download(from: DeviceMemory, to: TypedArray): Promise<void> {
    const size = roundUp(from.byteLength, 4);
    const source = this.bufferOf(from);
    const staging = this.gpu.createBuffer({ size, usage: usage.mapRead | usage.copyTarget });
    this.#submit((encoder) =>
      encoder.copyBufferToBuffer(source, from.byteOffset, staging, 0, size),
    );
    return this.whenMapped(staging, () => {
      // An array that was transferred meanwhile is reported by its call.
      if (to.byteLength < from.byteLength) return;
      const bytes = new Uint8Array(staging.getMappedRange(), 0, from.byteLength);
      byteView(to, 0, from.byteLength).set(bytes);
    });
  }

  /** Calls `read` once the host can see a buffer, and then destroys that. */
  whenMapped(staging: GPUBuffer, read: () => void): Promise<void> {
    return staging
      .mapAsync(forReading)
      .then(read)
      .finally(() => staging.destroy());
  }

  copy(from: DeviceMemory, to: DeviceMemory): void {
    const [source, target, size] = [this.bufferOf(from), this.bufferOf(to), from.byteLength];
    // WebGPU copies nothing within one buffer.
    const between =
      source === target ? this.gpu.createBuffer({ size, usage: arrayUsage }) : undefined;
    this.#submit((encoder) => {
      if (between !== undefined)
        encoder.copyBufferToBuffer(source, from.byteOffset, between, 0, size);
      const start = between === undefined ? from.byteOffset : 0;
      encoder.copyBufferToBuffer(between ?? source, start, target, to.byteOffset, size);
    });
    between?.destroy();
  }

  clear(memory: DeviceMemory): void {
    const buffer = this.bufferOf(memory);
    this.#submit((encoder) => encoder.clearBuffer(buffer, memory.byteOffset, memory.byteLength));
  }

  #submit(record: (encoder: GPUCommandEncoder) => void): void {
    const encoder = this.gpu.createCommandEncoder();
    record(encoder);
    this.gpu.queue.submit([encoder.finish()]);
  }

  #checkFits(byteLength: number): void {
    if (byteLength <= this.maxBytes) return;
    const limit = `this webgpu device binds at most ${this.maxBytes} at once`;
    throw new OutOfMemoryError(`an array needs ${byteLength} bytes; ${limit}`);
  }
}

/**
 * WebGPU writes whole words. Only a table of narrow elements ends inside one, and it has a buffer of
 * its own. Memory that is shared or can be resized is copied too, since Dawn crashes on the first.
 */
function inWholeWords(bytes: Uint8Array): Uint8Array<ArrayBuffer> {
  const { buffer, length } = bytes as {
    buffer: ArrayBufferLike & { resizable?: boolean };
    length: number;
  };
  const isPlain = buffer[Symbol.toStringTag] === "ArrayBuffer" && buffer.resizable !== true;
  if (isPlain && length % 4 === 0) return bytes as Uint8Array<ArrayBuffer>;
  const padded = new Uint8Array(roundUp(length, 4));
  padded.set(bytes);
  return padded;
}
