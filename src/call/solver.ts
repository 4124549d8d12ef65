/** What a solver gives `call/`. Everything else about a call is written once, in this folder. */
import type { Communicator } from "../array/communicator.ts";
import type { DType } from "../array/dtype.ts";
import type { Layout } from "../array/layout.ts";
import type { ArrayKind, CheckedArray } from "../array/ndarray.ts";
import type { Device, Job, Launch, Memory, Program, Reference, Slot } from "../device/index.ts";
import type { Hints, OptionNames } from "./options.ts";

/**
 * `State` is whatever a caller hands on to the plan's last step. No method but that step runs again
 * for a call whose options and layouts have been seen.
 */
export interface Solver<Options, P extends Problem = Problem, State = void> {
  readonly options: OptionNames<Options>;
  readonly hints?: Hints;
  /** The inputs' names, for messages. */
  readonly inputs: readonly string[];
  /** The inputs that may be plain numbers. Such a one is 0-D, and has no dtype of its own. */
  readonly takesNumbers?: readonly number[];
  /** Checks the options' values and the inputs' kinds. */
  problemOf(inputs: readonly InputKind[], options: Options, site: Site): P;
  /** Whether an output may lie over an input that starts where it does. If not, that is copied. */
  worksInPlace?(problem: P, input: number, from: Layout, to: Layout): boolean;
  plan(problem: P, planner: Planner): Plan<State>;
}

export interface InputKind extends ArrayKind {
  readonly isNumber?: boolean;
}

/** What is to be computed, wherever the arrays lie. */
export interface Problem {
  readonly outputs: readonly ArrayKind[];
  /** Words in which kernels tell the host what they found; none unless given. They start as zeros. */
  readonly reportLength?: number;
  /** Inputs of other dtypes are converted first. */
  readonly inputDTypes?: readonly DType[];
  /** Whether a strided `out` needs a packed array to stand in for it. */
  readonly packsOutputs?: boolean;
  /** Fresh results stay on the device if this input is there. By default, if any is. */
  readonly followedInput?: number;
  /** The ranks that make this call together. */
  readonly cluster?: Communicator;
  /** Whether other such calls may be under way on the cluster. */
  readonly sharesCluster?: boolean;
}

/** An input or an output, as launches see it. An input that is worked on in place has the output's slot. */
export interface Operand extends Layout {
  readonly slot: Slot;
  /** The element whose indices are all zero. */
  readonly start: Reference;
}

/** Where a call runs. */
export interface Site {
  readonly device: Device;
  readonly threads: number;
  /** Whether no operand is a device array. */
  readonly isOnHost: boolean;
}

/** All that a plan may depend on, but for its problem. */
export interface Planner extends Site {
  readonly inputs: readonly Operand[];
  readonly outputs: readonly Operand[];
  readonly report: Slot;
  /** The inputs', the outputs', and the report's if there is one. */
  readonly slots: readonly Slot[];
  /** Makes a program on those slots. A plan may call this at any time. */
  readonly compile: (launches: readonly Launch[]) => Program;
  /** Tells the cache of other host memory that the plan holds. */
  readonly charge: (byteLength: number) => void;
}

export interface Plan<State = void> {
  /** The work, or its first part. */
  readonly program?: Program;
  /** Whether the program left nothing for `finish` to do. It never does, unless this is given. */
  readonly isDone?: (report: Int32Array, state: State) => boolean;
  /**
   * Runs whatever else is needed, and turns the report into an error if it shows one. It reaches the
   * device only by yielding, since on one that cannot wait it goes on after the call has returned.
   */
  finish?(run: Run, state: State): Job;
  /** Whether `finish` takes host arrays as they are, and moves them through the device itself. */
  readonly streams?: boolean;
  /** For people: each trip through the data. */
  describe?(): readonly { description: string; bytes: number }[];
}

/** One call under way. */
export interface Run {
  /** For `Planner.slots`: the inputs' spans, the outputs', and any report. */
  readonly bindings: readonly Memory[];
  readonly report: Int32Array;
  /** If so, no other call is under way in the meantime. */
  readonly isSynchronous: boolean;
  /** Runs a program, by default one from `Planner.compile`. */
  perform(program: Program, bindings?: readonly Memory[]): Job;
  /** An input or an output, by its place among the bindings, on the host. It may be the caller's own array. */
  read(position: number): Job<CheckedArray>;
  /** Replaces an output's elements with those of another array, which is on the host. */
  write(position: number, array: CheckedArray): Job;
}
