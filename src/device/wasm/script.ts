/** A list of dispatches as the dispatcher reads it: for each dispatch a header, and then its arguments. */
import { ceilDiv, clamp, roundUp } from "../../array/arithmetic.ts";
import { totalBytes } from "../../array/dtype.ts";
import { DeviceError } from "../../array/errors.ts";
import type { Kernel, Routine } from "../../kernel/define.ts";
import { f32, f64, index } from "../../kernel/types.ts";
import { definitionsOf, type Patch, type Dispatch } from "../device.ts";
import { argumentBytes } from "./printer.ts";

/**
 * The words of a dispatch's header. Its groups are cut into `shares` runs of `shareLength` neighbours,
 * from which threads claim `claimLength` at a time.
 */
export const headerFields = [
  "byteLength",
  "entry",
  "groups",
  "threads",
  "localBytes",
  "shares",
  "shareLength",
  "claimLength",
] as const;
export type HeaderField = (typeof headerFields)[number];
export const headerBytes = 4 * headerFields.length;

/** Fine enough that a thread which comes late or is descheduled holds up little. */
const claimsPerShare = 16;
/** Threads' local memories lie a page apart, so that no prefetcher pulls in another core's lines. */
const pageBytes = 4096;

/** A kernel's or a routine's place in the dispatcher's table, and the local memory that it declares. */
export interface TableEntry {
  readonly number: number;
  readonly localBytes: number;
}

export interface Script {
  readonly words: Int32Array;
  readonly patches: readonly Patch[];
  /** Holding them keeps their code in the table. */
  readonly entries: readonly TableEntry[];
  readonly dispatches: readonly { byteOffset: number; groups: number }[];
  /** The most that any dispatch uses. */
  readonly threads: number;
  /** The local memory of all threads together. */
  readonly localBytes: number;
}

export function writeScript(
  dispatches: readonly Dispatch[],
  entryOf: (definition: Kernel | Routine) => TableEntry,
  maxThreads: number,
): Script {
  const headers = dispatches.map((dispatch) =>
    headerOf(dispatch, entryOf(dispatch.kernel), maxThreads),
  );
  const words = new Int32Array(totalBytes(headers) / 4);
  const view = new DataView(words.buffer);
  const patches: Patch[] = [];
  let [next, threads, localBytes] = [0, 1, 0];
  const places = dispatches.map(({ kernel, args, rest, groups }, position) => {
    const [header, byteOffset] = [headers[position], next];
    headerFields.forEach((field, word) => (words[byteOffset / 4 + word] = header[field]));
    const names = Object.keys(kernel.parameters);
    [...args, ...rest].forEach((arg, i) => {
      const at = byteOffset + headerBytes + argumentBytes * i;
      if (typeof arg === "number") writeScalar(view, at, kernel, names[i], arg);
      else if ("role" in arg) words[at / 4] = entryOf(arg).number;
      else patches.push({ word: at / 4, ...arg });
    });
    next += header.byteLength;
    threads = Math.max(threads, header.threads);
    localBytes = Math.max(localBytes, header.threads * header.localBytes);
    return { byteOffset, groups };
  });
  const entries = definitionsOf(dispatches).map(entryOf);
  return { words, patches, entries, dispatches: places, threads, localBytes };
}

/** Copies a script to `start` in memory, with its operands' addresses filled in. */
export function placeScript(
  { words, patches }: Script,
  memory: Int32Array,
  start: number,
  addressOfOperand: (operand: number) => number,
): void {
  const first = start / 4;
  memory.set(words, first);
  for (const { word, operand, byteOffset } of patches) {
    memory[first + word] = addressOfOperand(operand) + byteOffset;
  }
}

function headerOf(
  dispatch: Dispatch,
  entry: TableEntry,
  maxThreads: number,
): Record<HeaderField, number> {
  const { kernel, groups, args, rest } = dispatch;
  checkIndex(kernel, "groups", groups);
  const threads = clamp(Math.min(dispatch.threads ?? 1, groups), 1, maxThreads);
  const isDynamic = dispatch.balance === "dynamic";
  const shares = isDynamic ? 1 : threads;
  const shareLength = ceilDiv(groups, shares);
  return {
    byteLength: headerBytes + argumentBytes * (args.length + rest.length),
    entry: entry.number,
    groups,
    threads,
    localBytes: roundUp(entry.localBytes + (dispatch.scratchBytes ?? 0), pageBytes),
    shares,
    shareLength,
    claimLength: isDynamic ? 1 : ceilDiv(shareLength, claimsPerShare),
  };
}

function writeScalar(view: DataView, at: number, of: Kernel, parameter: string, x: number): void {
  const scalar = of.parameters[parameter];
  if (scalar === index) checkIndex(of, parameter, x);
  if (scalar === f64) view.setFloat64(at, x, true);
  else if (scalar === f32) view.setFloat32(at, x, true);
  else view.setInt32(at, x, true);
}

function checkIndex({ name }: Kernel, what: string, value: number): void {
  if (Math.abs(value) < 2 ** 31) return;
  throw new DeviceError(`${name}: ${what} is ${value}, but the wasm device counts only below 2³¹`);
}
