import { clamp, tabulate } from "../array/arithmetic.ts";
import { getDevice, threadLimit, type Device } from "../device/index.ts";
import {
  hasThreadGroups,
  maxVectorBytes,
  type Architecture,
  type Target,
} from "../kernel/index.ts";

/** All that a schedule knows of where it runs. */
export interface Machine {
  readonly target: Target;
  readonly threads: number;
}

/** A machine that can run kernels. */
export interface MachineWithDevice extends Machine {
  readonly device: Device;
}

/** The machine itself or, for a GPU, the CPU beside it. */
export function cpuOf(machine: MachineWithDevice): MachineWithDevice {
  return hasThreadGroups(machine.target) ? cpuBeside(machine) : machine;
}

/** The CPU that works beside a GPU. */
export function cpuBeside({ threads }: Machine): MachineWithDevice {
  const device = getDevice("cpu");
  return {
    device,
    target: device.target,
    threads: Math.min(threads, threadLimit(device, undefined)),
  };
}

/** A second core pays once each has about this many words to move. */
const wordsPerThread = 2 ** 14;

export function threadsFor({ threads }: Machine, words: number): number {
  return clamp(Math.floor(words / wordsPerThread), 1, threads);
}

/** How many workgroups keep the device busy. */
export function busyGroups({ target, threads }: Machine): number {
  return hasThreadGroups(target) ? 8 * target.processors : threads;
}

/** The 64-bit words in the largest vector. */
export function vectorWords(target: Architecture): number {
  return maxVectorBytes(target) / 8;
}

/** The vectors that cover a row of `words`: their size, and where each one starts. */
export function rowVectors(
  target: Architecture,
  words: number,
): { lanes: number; vectors: number[] } {
  const lanes = Math.min(words, vectorWords(target));
  return { lanes, vectors: tabulate(words / lanes, (vector) => vector * lanes) };
}
