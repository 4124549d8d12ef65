/** The one way in which host arrays come to a device that cannot work on them where they lie. */
import type { TypedArray } from "../array/dtype.ts";
import type { Memory } from "./device.ts";
import { upload, type Job } from "./job.ts";
import type { Slot } from "./launch.ts";
import { DeviceMemory } from "./memory.ts";
import type { Arena } from "./pool.ts";

const unchanging = new WeakSet<TypedArray>();

/** Promises that an array will never change, so its copy stays on a device while the pool has room. */
export function markUnchanging(array: TypedArray): void {
  unchanging.add(array);
}

/** Memory that keeps what a host array holds now. */
export function snapshotOf(memory: Memory): Memory {
  return memory instanceof DeviceMemory || unchanging.has(memory) ? memory : memory.slice();
}

/** The copy on the arena's device of an array that never changes. */
export function* constantCopy(arena: Arena, array: TypedArray, stream: number): Job<DeviceMemory> {
  const loan = arena.loan(array.byteLength, { stream, content: array });
  if (!loan.isFilled) yield* upload(array, loan.memory, stream);
  loan.isFilled = true;
  return loan.memory;
}

/**
 * Runs `work` on the bindings of `slots`, with each host array copied in and out as its slots need.
 * One array given for two slots is one piece of memory. It waits only if there is an array to copy.
 */
export function* withinReach(
  arena: Arena,
  slots: readonly Slot[],
  bindings: readonly Memory[],
  work: (reachable: Memory[]) => Job,
  stream = 0,
): Job {
  const copies = new Map<Memory, DeviceMemory>();
  const isUsed = (array: Memory, unless: Slot["access"]): boolean =>
    slots.some(({ access }, i) => bindings[i] === array && access !== unless);
  for (const array of arena.device.sharesHostMemory ? [] : new Set(bindings)) {
    if (array instanceof DeviceMemory || !isUsed(array, "number")) continue;
    const isKept = unchanging.has(array);
    const memory = isKept
      ? yield* constantCopy(arena, array, stream)
      : arena.borrow(array.byteLength, { stream });
    copies.set(array, memory);
    if (!isKept && isUsed(array, "write")) yield { kind: "copy", from: array, to: memory, stream };
  }
  yield* work(bindings.map((binding) => copies.get(binding) ?? binding));
  for (const [array, memory] of copies) {
    if (isUsed(array, "read")) yield { kind: "copy", from: memory, to: array, stream };
  }
  if (copies.size > 0) yield { kind: "wait", stream };
}
