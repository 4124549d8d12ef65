import { roundUp } from "../../array/arithmetic.ts";
import type { TypedArray } from "../../array/dtype.ts";
import { pageBytes, useHugePages } from "../host/huge-pages.ts";
import { koffi } from "../host/koffi.ts";
import { hostFreeBytes } from "../host/processor.ts";
import { shortage } from "../memory.ts";
import type { Handle } from "./binding.ts";
import type { Driver, Resource } from "./driver.ts";

/** Its handle is the address of the pinned pages. */
export interface PinnedBlock extends Resource {
  readonly buffer: ArrayBuffer;
  /** Where in the buffer the pinned pages start. */
  readonly byteOffset: number;
  readonly byteLength: number;
}

/** Page-locked host memory. It lies in ArrayBuffers, so a view that outlives its block is harmless. */
export class PinnedBlocks {
  /** Also keeps each buffer from the garbage collector while the driver knows its address. */
  readonly #blocks = new Map<ArrayBufferLike, PinnedBlock>();

  constructor(private readonly driver: Driver) {}

  allocate(leastBytes: number): PinnedBlock {
    const byteLength = roundUp(Math.max(1, leastBytes), pageBytes);
    if (byteLength > 2 ** 26 && byteLength > hostFreeBytes()) {
      throw shortage(this.driver.name, "pinned host memory", byteLength, hostFreeBytes());
    }
    // Two blocks must not share a page.
    const buffer = new ArrayBuffer(byteLength + pageBytes);
    useHugePages(buffer);
    const start = koffi().address(new Uint8Array(buffer, 0, 1));
    const byteOffset = pageBytes - Number(start % BigInt(pageBytes));
    const address = start + BigInt(byteOffset);
    const pin = this.driver.pin(address, byteLength);
    const release = (): void => {
      pin.release();
      this.#blocks.delete(buffer);
    };
    const block = { buffer, byteOffset, byteLength, handle: address, release };
    this.#blocks.set(buffer, block);
    return block;
  }

  /** The address of an array that lies in pinned memory. */
  addressOf(array: TypedArray): Handle | undefined {
    const block = this.#blocks.get(array.buffer);
    if (block === undefined) return undefined;
    const start = array.byteOffset - block.byteOffset;
    const isInside = start >= 0 && start + array.byteLength <= block.byteLength;
    return isInside ? block.handle + BigInt(start) : undefined;
  }
}
