import { maxDimension } from "../gf2/index-lists.ts";
import type { OpenFile } from "./files.ts";

const allowedInAnyFile = 2 ** 24;

interface DimensionLimit {
  readonly most: number;
  /** The number and its reason, for a message. */
  readonly text: string;
}

/**
 * The most rows or columns that a file may have. Even empty ones cost memory, so without this a
 * damaged number in a tiny file would claim gigabytes.
 */
export function dimensionLimitOf({ byteLength }: OpenFile): DimensionLimit {
  const most = Math.min(maxDimension, Math.max(allowedInAnyFile, byteLength));
  return { most, text: `${most}, the limit for a file of ${byteLength} bytes` };
}
