import type { Rows } from "../device.ts";
import type { Handle } from "../gpu/binding.ts";
import type { Event, KernelArgument, KernelCall, Location, Stream } from "../gpu/driver.ts";
import { koffi } from "../host/koffi.ts";
import { constants as c, structures, type Context } from "./api.ts";

/** A kernel takes 4 KiB of parameters at most. */
const maxParameters = 512;

export class CudaStream implements Stream {
  readonly handle: Handle;
  /** A launch copies its arguments, each from the address that `#pointers` gives for it. */
  readonly #words = new BigUint64Array(maxParameters);
  readonly #pointers: BigUint64Array;

  constructor(private readonly cu: Context) {
    this.handle = cu.cuStreamCreate(c.CU_STREAM_NON_BLOCKING);
    const start = koffi().address(this.#words);
    this.#pointers = this.#words.map((_, position) => start + BigInt(8 * position));
  }

  launch(
    { kernel, groups, groupSize, localBytes }: KernelCall,
    args: readonly KernelArgument[],
  ): void {
    for (let position = 0; position < args.length; position++) {
      const arg = args[position];
      this.#words[position] = "bits" in arg ? arg.bits : addressOf(arg);
    }
    const grid = [groups, 1, 1, groupSize, 1, 1] as const;
    this.cu.cuLaunchKernel(kernel, ...grid, localBytes, this.handle, this.#pointers, null);
  }

  upload(from: Handle, to: Location, byteLength: number): void {
    this.cu.cuMemcpyHtoDAsync_v2(addressOf(to), from, byteLength, this.handle);
  }

  download(from: Location, to: Handle, byteLength: number): void {
    this.cu.cuMemcpyDtoHAsync_v2(to, addressOf(from), byteLength, this.handle);
  }

  copyRows(direction: "upload" | "download", host: Handle, device: Location, rows: Rows): void {
    const [onHost, onDevice] = direction === "upload" ? ["src", "dst"] : ["dst", "src"];
    const fields: Record<string, number | bigint> = {
      [`${onHost}MemoryType`]: c.CU_MEMORYTYPE_HOST,
      [`${onHost}Host`]: host,
      [`${onHost}Pitch`]: rows.pitch,
      [`${onDevice}MemoryType`]: c.CU_MEMORYTYPE_DEVICE,
      [`${onDevice}Device`]: addressOf(device),
      [`${onDevice}Pitch`]: rows.byteLength,
      WidthInBytes: rows.byteLength,
      Height: rows.count,
    };
    const words = BigUint64Array.from(structures.CUDA_MEMCPY2D, (name) =>
      BigInt(fields[name] ?? 0),
    );
    this.cu.cuMemcpy2DAsync_v2(words, this.handle);
  }

  copy(from: Location, to: Location, byteLength: number): void {
    this.cu.cuMemcpyDtoDAsync_v2(addressOf(to), addressOf(from), byteLength, this.handle);
  }

  clear(start: Location, byteLength: number): void {
    this.cu.cuMemsetD8Async(addressOf(start), 0, byteLength, this.handle);
  }

  record(): Event {
    const { cu } = this;
    const handle = cu.cuEventCreate(c.CU_EVENT_DISABLE_TIMING);
    cu.cuEventRecord(handle, this.handle);
    return {
      handle,
      hasHappened: () => cu.cuEventQuery(handle) === c.CUDA_SUCCESS,
      wait: () => cu.cuEventSynchronize(handle),
      release: () => cu.cuEventDestroy_v2(handle),
    };
  }

  follow(event: Event): void {
    this.cu.cuStreamWaitEvent(this.handle, event.handle, 0);
  }
}

export function addressOf({ handle, byteOffset }: Location): Handle {
  return handle + BigInt(byteOffset);
}
