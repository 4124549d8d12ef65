/** What CUDA and OpenCL each supply to `GpuDevice`. A call that fails throws a `DeviceError`. */
import type { Procedure } from "../../kernel/ir.ts";
import type { Target } from "../../kernel/target.ts";
import type { Rows } from "../device.ts";
import type { Handle } from "./binding.ts";

export interface Driver {
  readonly name: string;
  readonly description: string;
  readonly target: Target;

  freeBytes(): number;
  /** Device memory, never empty. Throws `OutOfMemoryError`. */
  allocate(byteLength: number): Resource;
  /** Locks whole pages of host memory, so that copies of them overlap with kernels. */
  pin(address: Handle, byteLength: number): Resource;
  /** Compiles a kernel, or takes it from the cache. */
  load(procedure: Procedure): LoadedKernel;
  createStream(): Stream;
}

export interface Resource {
  readonly handle: Handle;
  /** No queued work may still use it. */
  release(): void;
}

export interface LoadedKernel extends Resource {
  /** The threads to launch it with, which a driver may hold below the procedure's own. */
  readonly groupSize: number;
}

/** A place in device memory. OpenCL's handles are not addresses, so the offset travels apart. */
export interface Location {
  readonly handle: Handle;
  readonly byteOffset: number;
}

export interface KernelCall {
  readonly kernel: Handle;
  readonly groups: number;
  readonly groupSize: number;
  /** The fixed regions and the scratch together. */
  readonly localBytes: number;
}

/** A scalar argument, whose bytes are the low ones of `bits`. */
export interface Word {
  readonly bits: bigint;
  readonly byteLength: number;
}

export type KernelArgument = Word | Location;

/** A queue of work that runs in order. No method waits, and host addresses are of pinned memory. */
export interface Stream {
  launch(call: KernelCall, args: readonly KernelArgument[]): void;
  upload(from: Handle, to: Location, byteLength: number): void;
  download(from: Location, to: Handle, byteLength: number): void;
  /** The rows lie packed on the device. */
  copyRows(direction: "upload" | "download", host: Handle, device: Location, rows: Rows): void;
  copy(from: Location, to: Location, byteLength: number): void;
  clear(start: Location, byteLength: number): void;
  /** An event that happens once the work queued so far is done. */
  record(): Event;
  /** Holds back later work until `event` has happened. The event may be released at once. */
  follow(event: Event): void;
  /** Starts what has been queued, where that does not start by itself. */
  flush?(): void;
}

export interface Event extends Resource {
  hasHappened(): boolean;
  wait(): void;
}
