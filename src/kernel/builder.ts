import { roundUp } from "../array/arithmetic.ts";
import { Buffer } from "./buffer.ts";
import type { Arguments, Signature } from "./signature.ts";
import { KernelError } from "./ir.ts";
import type { Literal, LocalRegion, Procedure, Value } from "./ir.ts";
import { Lanes, stage, Variable, type Expr, type LanesOrLiteral } from "./lanes.ts";
import type { Recorder } from "./recorder.ts";
import { hasThreadGroups, lanesOf, type Architecture } from "./target.ts";
import { globalPointer, i32, index, localPointer, sameType } from "./types.ts";
import type { Bool, I32, Index, Integer, ScalarType } from "./types.ts";

/** What a body asks of its procedure while it is built. */
export interface Resources {
  readonly role: Procedure["role"];
  readonly groupSize: number;
  readonly locals: LocalRegion[];
  localBytes: number;
  scratch?: Value;
}

/**
 * The `k` of a kernel's body. Its methods record control flow and declarations that run in the
 * kernel; JavaScript's own `for` and `if` run now, while the kernel is generated.
 */
export class Builder {
  #loopDepth = 0;

  constructor(
    private readonly recorder: Recorder,
    private readonly resources: Resources,
  ) {}

  get target(): Architecture {
    return this.recorder.target;
  }

  /** This workgroup's number, from 0 to `groups` − 1. Groups run in no set order. */
  get group(): Expr<Index> {
    return this.#builtin("group", index);
  }

  get groups(): Expr<Index> {
    return this.#builtin("groups", index);
  }

  /** This thread's number in its workgroup, from 0 to `groupSize` − 1. */
  get thread(): Expr<I32> {
    return this.groupSize === 1 ? this.constant(i32, 0) : this.#builtin("thread", i32);
  }

  get groupSize(): number {
    return this.resources.groupSize;
  }

  /** How many values of `type` one thread computes on at once. */
  lanesOf(type: ScalarType): number {
    return lanesOf(this.target, type);
  }

  /** One literal in every lane, or a list with one for each lane. */
  constant<T extends ScalarType>(
    type: T,
    value: Literal | readonly Literal[],
    lanes = 1,
  ): Lanes<T> {
    const valueType = { scalar: type, lanes: typeof value === "object" ? value.length : lanes };
    return new Lanes(this.recorder, this.recorder.constant(valueType, value));
  }

  variable<T extends ScalarType>(initial: Lanes<T>): Variable<T>;
  variable<T extends ScalarType>(type: T, initial: LanesOrLiteral<T>, lanes?: number): Variable<T>;
  variable<T extends ScalarType>(
    first: T | Lanes<T>,
    initial: LanesOrLiteral<T> = 0,
    lanes = initial instanceof Lanes ? initial.lanes : 1,
  ): Variable<T> {
    if (first instanceof Lanes) return new Variable(first);
    const value = stage(this.recorder, initial, { scalar: first, lanes });
    return new Variable(new Lanes(this.recorder, value));
  }

  /** Memory that the workgroup's threads share, aligned to 64 bytes. It starts undefined. */
  local<T extends ScalarType>(type: T, length: number, label = "local"): Buffer<T> {
    this.#checkInKernel("local memory");
    const pointer = this.recorder.boundEverywhere(localPointer, label);
    this.resources.locals.push({ pointer, byteOffset: this.resources.localBytes });
    this.resources.localBytes += roundUp(length * type.bytes, 64);
    return new Buffer(this.recorder, pointer, type);
  }

  /** Like `local`, but the launch sets its size with `scratchBytes`. A kernel has one. */
  scratch<T extends ScalarType>(type: T): Buffer<T> {
    this.#checkInKernel("scratch memory");
    this.resources.scratch ??= this.recorder.boundEverywhere(localPointer, "scratch");
    return new Buffer(this.recorder, this.resources.scratch, type);
  }

  /** Counts from `start` while below `end`. The counter has the bounds' type, or else index. */
  loop<T extends Integer = Index>(
    start: Expr<T> | number,
    end: Expr<T> | number,
    body: (counter: Expr<T>) => void,
    { step = 1 }: { step?: Expr<T> | number } = {},
  ): void {
    const bounds = [start, end, step];
    const scalar = bounds.find((bound) => bound instanceof Lanes)?.type ?? index;
    const args = bounds.map((bound) => stage(this.recorder, bound, { scalar, lanes: 1 }));
    const counter = this.recorder.bound(scalar, "i");
    const fill = (): void => this.#inLoop(() => body(new Lanes(this.recorder, counter)));
    this.recorder.effect(
      { kind: "for", counter, body: this.recorder.block(fill, [counter]) },
      args,
    );
  }

  /** Visits `end` − 1, `end` − 2, …, `start`. */
  loopDown(
    start: Expr<Index> | number,
    end: Expr<Index> | number,
    body: (counter: Expr<Index>) => void,
  ): void {
    const mirror = this.constant(index, -1).add(start).add(end);
    this.loop(start, end, (counter) => body(mirror.sub(counter)));
  }

  /** Repeats `body` as long as `condition`, computed anew each time, holds. */
  while(condition: () => Expr<Bool>, body: () => void): void {
    const round = (): void => {
      this.when(condition().not(), () => this.break());
      body();
    };
    this.recorder.effect({ kind: "forever", body: this.recorder.block(() => this.#inLoop(round)) });
  }

  /** Leaves the innermost loop. */
  break(): void {
    if (this.#loopDepth === 0) throw new KernelError("break outside a loop");
    this.recorder.effect({ kind: "break" });
  }

  when(condition: Expr<Bool>, then: () => void, otherwise?: () => void): void {
    this.recorder.when(condition.value, then, otherwise);
  }

  /** Waits for the workgroup's threads, all of which must come, and publishes their writes. */
  barrier(): void {
    if (this.groupSize > 1) this.recorder.effect({ kind: "barrier" });
  }

  /** The buffer at `position` of the launch's rest arguments, or `otherwise` if that is negative. */
  restBuffer<T extends ScalarType>(position: Expr<Index>, otherwise: Buffer<T>): Buffer<T> {
    const args = [this.#restPosition(position), otherwise.pointer];
    const pointer = this.recorder.value(
      { kind: "rest" },
      { scalar: globalPointer, lanes: 1 },
      args,
    );
    return new Buffer(this.recorder, pointer, otherwise.type);
  }

  /** Runs the routine at `position` of the launch's rest arguments, which has these parameters. */
  call<S extends Signature>(
    position: Expr<Index> | number,
    parameters: S,
    args: Arguments<S>,
  ): void {
    const values = Object.entries(parameters).map(([name, parameter]) => {
      const given: Buffer<ScalarType> | LanesOrLiteral<ScalarType> = args[name];
      if ("element" in parameter && given instanceof Buffer) return given.pointer;
      if ("kind" in parameter && !(given instanceof Buffer)) {
        const type = { scalar: parameter, lanes: 1 };
        const value = stage(this.recorder, given, type);
        if (sameType(value.type, type)) return value;
      }
      throw new KernelError(`argument ${name} of a routine has the wrong type`);
    });
    this.recorder.effect({ kind: "call" }, [this.#restPosition(position), ...values]);
  }

  #restPosition(position: Expr<Index> | number): Value {
    if (this.resources.role === "routine" || hasThreadGroups(this.target)) {
      throw new KernelError("only a CPU's kernel has rest arguments");
    }
    return stage(this.recorder, position, { scalar: index, lanes: 1 });
  }

  #builtin<T extends ScalarType>(name: "group" | "groups" | "thread", scalar: T): Expr<T> {
    this.#checkInKernel(`k.${name}`);
    const value = this.recorder.value({ kind: "builtin", name }, { scalar, lanes: 1 }, []);
    return new Lanes(this.recorder, value);
  }

  #inLoop(body: () => void): void {
    this.#loopDepth++;
    body();
    this.#loopDepth--;
  }

  #checkInKernel(what: string): void {
    if (this.resources.role === "kernel") return;
    throw new KernelError(`${what} belongs to the kernel; pass it to the routine as an argument`);
  }
}
