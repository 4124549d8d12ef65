/** How much memory a transform takes, and how much it may. */
import { checkInteger } from "../../array/checks.ts";
import { bytesIn } from "../../array/ndarray.ts";
import { poolOf, type Device } from "../../device/index.ts";
import { isSmooth } from "../math/lengths.ts";
import type { Recipe } from "../plan/recipe.ts";

export interface MemoryOptions {
  /**
   * Most bytes of the device's memory to use. A transform that needs more streams through the
   * device in tiles. By default it follows what is free.
   */
  memory?: number;
}

const leastMemory = 2 ** 16;

/** A transform of awkward length is a convolution of up to four times its size, in two copies. */
const chirpExpansion = 8;

/** The working memory that transforming these lengths may take, in copies of the data. */
export function expansionOf(lengths: readonly number[]): number {
  return lengths.every((length) => isSmooth(length)) ? 1 : chirpExpansion;
}

export function checkMemory(memory: unknown): number | undefined {
  return memory === undefined ? undefined : checkInteger(memory, "memory", leastMemory);
}

/** The bytes that it takes to transform whole arrays, working memory included. */
export function footprintOf({ input, output, shape, transforms }: Recipe): number {
  const [from, to] = [input, output].map(bytesIn);
  return from + to + Math.max(from, to) * expansionOf(transforms.map(({ axis }) => shape[axis]));
}

/** The memory to plan for where the caller names none, with some left for others. */
export function spareBytes(device: Device): number {
  return Math.floor(0.8 * poolOf(device).availableBytes());
}
