/** One call under way: the memory of its operands, and the steps from there to its results. */
import { exclusively } from "../array/communicator.ts";
import { SolveError } from "../array/errors.ts";
import { layoutOf, packedLayout, type Layout } from "../array/layout.ts";
import { spannedData, type CheckedArray, type NdArray } from "../array/ndarray.ts";
import {
  attachmentCheck,
  DeviceArray,
  freshArray,
  queueJob,
  runJob,
  snapshotOf,
  withArena,
  withinReach,
} from "../device/index.ts";
import type { Backlog, Job, Memory, Program } from "../device/index.ts";
import type { Arrangement, PlacedPlan } from "./arrangement.ts";
import { checked, insteadOfWaiting, runInTurn } from "./asynchronous.ts";
import { copyProgram, copySpan, type Span } from "./copy-span.ts";
import { checkNotTiny, isOfKind, memoryOf, outputLayout, storeNumber } from "./operands.ts";
import type { AnyArray, Given } from "./operands.ts";
import { placeInputs, placeOutput } from "./placing.ts";
import { onHost, scratchBeside } from "./residency.ts";
import type { Run } from "./solver.ts";

export type Results = (NdArray | DeviceArray)[];

export class Call<State> implements Run {
  bindings: Memory[];
  readonly report: Int32Array;
  readonly #results: Results;
  #placed!: PlacedPlan<State>;
  /** What is left to do once the plan has succeeded, and however the call ends. */
  #onSuccess?: (() => void)[];
  #onEnd?: (() => void)[];

  constructor(
    readonly arrangement: Arrangement<State>,
    readonly inputs: readonly Given[],
    readonly outs: readonly (AnyArray | undefined)[],
    private readonly state: State,
    readonly isSynchronous: boolean,
  ) {
    const { report, outputs } = arrangement;
    const count = inputs.length + outputs.length;
    this.bindings = new Array<Memory>(report.length > 0 ? count + 1 : count);
    this.#results = new Array<Results[number]>(outputs.length);
    this.report = isSynchronous ? report : new Int32Array(report.length);
    // A loop is quicker than `fill`.
    for (let word = 0; word < report.length; word++) this.report[word] = 0;
    if (report.length > 0) this.bindings[count] = this.report;
  }

  run(): Results {
    try {
      this.#bind();
      this.#place();
      this.#copyInputs();
      const hasRun = this.#placed.direct?.runByShortcut(this.bindings) === true;
      if (!hasRun || !this.#isDone()) {
        // A program waits by itself for any host array. Without one, a GPU goes on after the call.
        (this.#placed.plan.finish === undefined ? queueJob : runJob)(
          this.arrangement.site.device,
          this.#job(hasRun),
        );
      }
      return this.#succeed();
    } catch (error) {
      throw this.#fail(error);
    } finally {
      this.#end();
    }
  }

  /** A synchronous call on a device that cannot wait. Its work may go on after it has returned. */
  queue(backlog: Backlog): Results {
    const { solver, problem } = this.arrangement;
    try {
      this.#bind();
      this.#place();
      const staysThere = this.#results.every((result) => result instanceof DeviceArray);
      if (!staysThere || problem.cluster !== undefined) backlog.refuse(insteadOfWaiting(solver));
      this.#holdDeviceArrays();
      for (const which of backlog.isHolding ? this.inputs.keys() : [])
        this.bindings[which] = snapshotOf(this.bindings[which]);
      backlog.queue(this.#queuedJob());
      return this.#results;
    } catch (error) {
      this.#end();
      throw this.#fail(error);
    }
  }

  async runAsync(signal?: AbortSignal): Promise<Results> {
    const { site, problem, backlog } = this.arrangement;
    try {
      this.#bind();
      const checkAttached = attachmentCheck(this.bindings);
      this.#place();
      this.#holdDeviceArrays();
      if (backlog === undefined) this.#copyInputs();
      const job = backlog === undefined ? this.#job(false) : this.#queuedJob(checkAttached);
      const keepsOrder = backlog !== undefined && !site.isOnHost;
      await runInTurn(
        site.device,
        checked(checkAttached, job),
        signal,
        problem.cluster,
        keepsOrder,
      );
      checkAttached();
      return this.#succeed();
    } catch (error) {
      throw this.#fail(error);
    } finally {
      this.#end();
    }
  }

  *perform(program: Program, bindings: readonly Memory[] = this.bindings): Job {
    if (!this.isSynchronous || !program.runByShortcut(bindings)) yield* program.job(bindings);
  }

  *read(position: number): Job<CheckedArray> {
    const layout = this.#placed.layouts[position];
    const data = yield* onHost(this.arrangement.site.device, this.bindings[position], layout);
    return { ...layout, data };
  }

  *write(position: number, array: CheckedArray): Job {
    const { device, threads } = this.arrangement.site;
    const program = copyProgram(device, layoutOf(array), this.#placed.layouts[position], threads);
    yield* this.perform(program, [spannedData(array), this.bindings[position]]);
  }

  #bind(): void {
    const { arrangement, inputs, bindings } = this;
    for (let which = 0; which < inputs.length; which++) bindings[which] = this.#inputMemory(which);
    const outputs = arrangement.outputs.length;
    for (let which = 0; which < outputs; which++)
      bindings[inputs.length + which] = this.#outputMemory(which);
  }

  /** Finds the plan, and binds stand-ins for the outputs that it cannot take as they are. */
  #place(): void {
    const { arrangement, inputs } = this;
    const outputs = arrangement.outputs.length;
    let placings = arrangement.usualPlacings;
    for (let which = this.isSynchronous ? 1 : 0; which < outputs; which++)
      placings = placeOutput(this, placings, which);
    for (let which = 0; which < outputs; which++) {
      if (placings[inputs.length + which] === "copied") this.#standIn(which);
      else if (this.outs[which] !== undefined) placings = placeInputs(this, placings, which);
    }
    this.#placed = arrangement.planFor(placings);
  }

  #copyInputs(): void {
    const { placings } = this.#placed;
    for (let which = 0; which < this.inputs.length; which++) {
      if (placings[which] === "copied") this.#copyInput(which);
    }
  }

  #holdDeviceArrays(): void {
    for (const array of [...this.inputs, ...this.#results]) {
      if (array instanceof DeviceArray) (this.#onEnd ??= []).push(array.hold());
    }
  }

  #inputMemory(which: number): Memory {
    const { inputNames, inputs, dtypes, numbers } = this.arrangement;
    const x = this.inputs[which];
    const name = inputNames[which];
    if (typeof x !== "number") return memoryOf(x, inputs[which], name);
    if (!this.isSynchronous) return storeNumber(x, name, dtypes[which]);
    return (numbers[which] = storeNumber(x, name, dtypes[which], numbers[which]));
  }

  #outputMemory(which: number): Memory {
    const { arrangement } = this;
    const out = this.outs[which];
    const layout = arrangement.outputs[which];
    const { dtype, shape } = layout;
    if (out === undefined) {
      const { device } = arrangement.site;
      const fresh = this.#staysOnDevice()
        ? new DeviceArray(device, dtype, shape)
        : freshArray(device, dtype, shape);
      this.#results[which] = fresh;
      return fresh instanceof DeviceArray ? fresh.memory : fresh.data;
    }
    if (!isOfKind(out, layout)) outputLayout(out, layout);
    const array = out as Exclude<Given, number>;
    this.#results[which] = ArrayBuffer.isView(array)
      ? { data: array, dtype, shape: [shape[0]] }
      : array;
    return memoryOf(array, layout, "out");
  }

  #standIn(output: number): void {
    const position = this.inputs.length + output;
    const [memory, layout] = [this.bindings[position], this.arrangement.outputs[output]];
    const packed = packedLayout(layout);
    const standIn = (this.bindings[position] = this.#scratch(memory, packed));
    (this.#onSuccess ??= []).push(() => this.#copy([standIn, packed], [memory, layout]));
  }

  #staysOnDevice(): boolean {
    const { site, problem } = this.arrangement;
    if (site.isOnHost) return false;
    const followed = problem.followedInput;
    const leaders = followed === undefined ? this.inputs : [this.inputs[followed]];
    return leaders.some((x) => x instanceof DeviceArray);
  }

  #copyInput(which: number): void {
    const [source, layout] = [this.bindings[which], this.#placed.layouts[which]];
    this.bindings[which] = this.#scratch(source, layout);
    this.#copy([source, this.arrangement.inputs[which]], [this.bindings[which], layout]);
  }

  #copy(from: Span, to: Span): void {
    const { device, threads } = this.arrangement.site;
    copySpan(from, to, threads, device);
  }

  #scratch(beside: Memory, layout: Layout): Memory {
    const [memory, release] = scratchBeside(this.arrangement.site.device, beside, layout);
    (this.#onEnd ??= []).push(release);
    return memory;
  }

  #isDone(): boolean {
    return this.#placed.isDone(this.report, this.state);
  }

  #job(hasRun: boolean): Job {
    const { site, problem } = this.arrangement;
    const { uses, keepsArraysOnDevice } = this.#placed;
    // The report stays on the host, where each program's words are read.
    const [operands, report] = [
      this.bindings.slice(0, uses.length),
      this.bindings.slice(uses.length),
    ];
    const work = (reachable: Memory[]): Job => this.#work([...reachable, ...report], hasRun);
    const job = keepsArraysOnDevice
      ? withArena(site.device, (arena) => withinReach(arena, uses, operands, work))
      : this.#work(this.bindings, hasRun);
    return problem.cluster === undefined || problem.sharesCluster === true
      ? job
      : exclusively(problem.cluster, job);
  }

  *#work(bindings: Memory[], hasRun: boolean): Job {
    const { plan } = this.#placed;
    this.bindings = bindings;
    if (plan.program !== undefined && !hasRun) {
      yield* this.perform(plan.program);
      if (this.#isDone()) return;
    }
    if (plan.finish !== undefined) yield* plan.finish(this, this.state);
  }

  /** All of the call that touches its arrays, which earlier calls may not have finished with yet. */
  *#queuedJob(checkAttached?: () => void): Job {
    try {
      this.#copyInputs();
      yield* this.#job(false);
      checkAttached?.();
      this.#succeed();
    } catch (error) {
      throw this.#explain(error);
    } finally {
      this.#end();
    }
  }

  #succeed(): Results {
    this.#onSuccess?.splice(0).forEach((action) => action());
    return this.#results;
  }

  #end(): void {
    this.#onEnd?.splice(0).forEach((action) => action());
  }

  #fail(error: unknown): unknown {
    this.#results.forEach((result, which) => {
      if (result instanceof DeviceArray && result !== this.outs[which]) result.dispose();
    });
    return this.#explain(error);
  }

  #explain(error: unknown): unknown {
    const { inputNames, dtypes } = this.arrangement;
    for (const [which, x] of error instanceof SolveError ? this.inputs.entries() : []) {
      if (typeof x === "number") checkNotTiny(x, inputNames[which], dtypes[which]);
    }
    return error;
  }
}
