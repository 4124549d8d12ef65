import { byteView, type TypedArray, type TypedArrayClass } from "../array/dtype.ts";
import { ArgumentError, DeviceError, OutOfMemoryError } from "../array/errors.ts";
import type { GPUBufferLike } from "./webgpu/types.ts";

/** What a runtime knows of one allocation. Each runtime adds its own address or handle. */
export interface Allocation {
  /** Where the host sees these bytes, if it can. */
  host?(): { buffer: ArrayBufferLike; byteOffset: number };
  readonly gpuBuffer?: GPUBufferLike;
  /** Set if the device finds out later that it had no such memory to give. */
  failure?: DeviceError;
  free(): void;
}

/** A range of bytes on a device. */
export class DeviceMemory {
  constructor(
    readonly device: { readonly name: string },
    readonly allocation: Allocation,
    readonly byteLength: number,
    readonly byteOffset = 0,
  ) {}

  slice(byteOffset: number, byteLength = this.byteLength - byteOffset): DeviceMemory {
    if (byteOffset < 0 || byteLength < 0 || byteOffset + byteLength > this.byteLength) {
      throw new RangeError(`${byteLength} bytes at ${byteOffset} leave ${this.byteLength}`);
    }
    return new DeviceMemory(this.device, this.allocation, byteLength, this.byteOffset + byteOffset);
  }

  /** True on a CPU device and of pinned memory. */
  get isViewable(): boolean {
    return this.allocation.host !== undefined;
  }

  /** These bytes as a typed array, valid until the device next allocates. */
  view<A extends TypedArray>(type: TypedArrayClass<A>): A {
    const host = this.allocation.host?.();
    if (host === undefined) throw new DeviceError(`the host cannot see ${this.device.name} memory`);
    const length = Math.floor(this.byteLength / type.BYTES_PER_ELEMENT);
    return new type(host.buffer, host.byteOffset + this.byteOffset, length);
  }
}

export type Memory = DeviceMemory | TypedArray;

/** Whether the host cannot see it. */
export function isOnDevice(memory: Memory): memory is DeviceMemory & { isViewable: false } {
  return memory instanceof DeviceMemory && !memory.isViewable;
}

/** The error of a device that wants more bytes of `what` than are free. */
export function shortage(device: string, what: string, wanted: number, free: number): Error {
  const [more, left] = [Math.ceil(wanted / 2 ** 20), Math.floor(free / 2 ** 20)];
  return new OutOfMemoryError(
    `the ${device} device needs ${more} MiB more of ${what}; ${left} MiB is free`,
  );
}

/** Returns a function that throws if a buffer has since been transferred or shrunk. */
export function attachmentCheck(given: readonly Memory[]): () => void {
  const [arrays, byteLengths] = [[...given], given.map(({ byteLength }) => byteLength)];
  return () => {
    if (arrays.every(({ byteLength }, which) => byteLength >= byteLengths[which])) return;
    throw new ArgumentError("an array's buffer was transferred before the call had settled");
  };
}

export function checkCopyFits(from: Memory, to: Memory): void {
  if (from.byteLength <= to.byteLength) return;
  throw new RangeError(`cannot copy ${from.byteLength} bytes into ${to.byteLength}`);
}

/** A typed array holds at most 2³² elements, so bytes are handled in pieces. */
const pieceBytes = 2 ** 30;

/** Performs a copy or a clear on a device whose memory the host can see. */
export function performOnHost(
  command: { kind: "copy"; from: Memory; to: Memory } | { kind: "clear"; memory: DeviceMemory },
): void {
  const source = command.kind === "copy" ? command.from : command.memory;
  for (let start = 0; start < source.byteLength; start += pieceBytes) {
    const length = Math.min(pieceBytes, source.byteLength - start);
    const piece = bytesAt(source, start, length);
    if (command.kind === "copy") bytesAt(command.to, start, length).set(piece);
    else piece.fill(0);
  }
}

/** Some bytes of memory that the host can see. */
export function bytesAt(memory: Memory, start: number, length: number): Uint8Array {
  return memory instanceof DeviceMemory
    ? memory.slice(start, length).view(Uint8Array)
    : byteView(memory, start, length);
}
