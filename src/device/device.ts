import type { TypedArray } from "../array/dtype.ts";
import type { Kernel, Routine } from "../kernel/define.ts";
import type { Target } from "../kernel/target.ts";
import type { Grid, Place } from "./launch.ts";
import type { DeviceMemory, Memory } from "./memory.ts";
import type { GPUBufferLike } from "./webgpu/types.ts";

/** Somewhere to run kernels: a printer for the IR, and a runtime. */
export interface Device {
  readonly name: string;
  /** The hardware and the compiler, for people. */
  readonly description: string;
  readonly target: Target;
  /** Whether kernels work on typed arrays where they lie, so that nothing needs copying. */
  readonly sharesHostMemory: boolean;
  /**
   * Set if the host has no way to block. `perform` then refuses a copy to the host, and has nothing
   * to wait for, since the device takes what it needs of a host array at once. See `Backlog`.
   */
  readonly cannotWait?: true;

  /** Bytes that could be allocated now. */
  freeBytes(): number;
  /**
   * Memory of undefined content, aligned to 64 bytes; throws `OutOfMemoryError`. Pinned memory is
   * on the host, can be viewed, and is copied to and from the device while kernels run. Solvers
   * allocate through `poolOf(device)`.
   */
  allocate(byteLength: number, place: "device" | "pinned"): DeviceMemory;
  /** The first bytes of a caller's buffer. */
  wrap?(buffer: GPUBufferLike, byteLength: number): DeviceMemory;
  /** Whether an array lies in pinned memory, and so is copied with no staging. */
  isPinned?(array: TypedArray): boolean;
  /** Tells the device that a fresh buffer on the host is about to be used whole. */
  adviseFresh?(buffer: ArrayBuffer): void;

  /** Compiles whatever the dispatches need and is not cached. */
  prepare(dispatches: readonly Dispatch[]): Prepared;
  /** A quicker way to run small programs, whose operands are `places` and start with the slots. */
  shortcut?(prepared: Prepared, places: readonly Place[]): Shortcut | undefined;
  /** A CPU device finishes the command before it returns; a GPU may only queue it. */
  perform(command: Command): void;
  /** The same, without blocking the event loop. */
  performAsync(command: Command): Promise<void>;
}

/** How to open each device in this environment. An opener throws a `DeviceError` that says why not. */
export type Openers = Record<"native" | "wasm" | "cuda" | "opencl", () => Device>;

/** @internal How this environment reaches WebGPU. */
export interface WebGpuHost {
  findGpu(): Promise<GPU>;
  readonly howToGetGpu: string;
  /** Gives a device its saved tuning. */
  tuned<D extends Device>(device: D): D;
}

/** One kernel over one grid. Each dispatch sees all that the dispatches before it wrote. */
export interface Dispatch extends Grid {
  readonly kernel: Kernel;
  /** One for each parameter: a scalar, or a place in an operand of the run command. */
  readonly args: readonly (number | OperandPlace)[];
  readonly rest: readonly (OperandPlace | Routine)[];
}

/** The kernels and the routines that these dispatches run, with repeats. */
export function definitionsOf(dispatches: readonly Dispatch[]): (Kernel | Routine)[] {
  return dispatches.flatMap(({ kernel, rest }) => [kernel, ...rest.filter((arg) => "role" in arg)]);
}

export interface OperandPlace {
  readonly operand: number;
  readonly byteOffset: number;
}

/** A word of a CPU device's script, which gets the address of a place at each run. */
export interface Patch extends OperandPlace {
  readonly word: number;
}

/** A device's own form of a list of dispatches. It holds nothing that needs freeing. */
export type Prepared = object;

/** Does all that `Program.run` does, or else nothing and returns false. */
export type Shortcut = (bindings: readonly Memory[]) => boolean;

/** Runs of `byteLength` bytes, each `pitch` bytes after the last. A pitch is below 2³¹. */
export interface Rows {
  readonly count: number;
  readonly byteLength: number;
  readonly pitch: number;
}

export type { Memory };

/**
 * Commands on one stream (0 unless given) run in order; different streams may overlap. What a copy
 * reads or writes on the host must be left alone until its stream has been waited for.
 */
export type Command =
  /** Operands may be typed arrays only where the device shares host memory. */
  | { kind: "run"; prepared: Prepared; operands: readonly Memory[]; stream?: number }
  /**
   * Copies all of `from` to the start of `to`. They do not overlap. Between pinned memory and a GPU,
   * the host's side may be `rows`, which lie packed on the device.
   */
  | { kind: "copy"; from: Memory; to: Memory; rows?: Rows; stream?: number }
  | { kind: "clear"; memory: DeviceMemory; stream?: number }
  /** Later commands on `stream` wait for those issued so far on `after`. */
  | { kind: "order"; stream: number; after: number }
  /** The host waits for one stream, or for all. */
  | { kind: "wait"; stream?: number };
