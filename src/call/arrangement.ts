/** A solver's problem on arrays of given layouts: all of a call that does not change with the data. */
import type { DType, FloatArray } from "../array/dtype.ts";
import { unexpected } from "../array/errors.ts";
import { packedLayout, type Layout } from "../array/layout.ts";
import { isPacked, type ArrayKind } from "../array/ndarray.ts";
import { backlogs, slot, type Backlog, type Program, type Slot } from "../device/index.ts";
import { operandIn, outputSlot } from "./copy-span.ts";
import { inputLayout, outputLayout, type AnyArray, type Given } from "./operands.ts";
import { compile, sameKey, type Charge } from "./plan-cache.ts";
import { paysToKeepOn } from "./residency.ts";
import type { Plan, Problem, Site, Solver } from "./solver.ts";

/**
 * Where the plan finds an operand: in the caller's array, in a packed one that is copied from it or
 * to it, or, for an input, under the output of that number.
 */
export type Placing = "apart" | "copied" | number;

export interface CallArguments {
  readonly inputs: readonly Given[];
  readonly outs: readonly (AnyArray | undefined)[];
  readonly options: object;
  /** Whether the inputs are only the kinds of packed arrays that are to come. */
  readonly areKinds: boolean;
}

/** A plan, and how a call binds its programs. */
export interface PlacedPlan<State> {
  readonly plan: Plan<State>;
  /** The plan's program, if a synchronous call should offer it the arrays as they are. */
  readonly direct?: Program;
  readonly isDone: (report: Int32Array, state: State) => boolean;
  readonly placings: readonly Placing[];
  /** Of the inputs and then the outputs, with copies and stand-ins in place of the caller's arrays. */
  readonly layouts: readonly Layout[];
  /** How the call as a whole uses each of those. */
  readonly uses: readonly Slot[];
  readonly keepsArraysOnDevice: boolean;
}

const [always, never] = [() => true, () => false];

export class Arrangement<State, P extends Problem = Problem> {
  readonly problem: P;
  /** Of the caller's own arrays. */
  readonly inputs: readonly Layout[];
  readonly outputs: readonly Layout[];
  readonly inputNames: readonly string[];
  /** The dtype in which the plan reads each input. */
  readonly dtypes: readonly DType[];
  /** Where synchronous calls, which cannot overlap, put plain numbers and the report. */
  readonly numbers: FloatArray[] = [];
  readonly report: Int32Array;
  /** Of the inputs and then the outputs, when none of them overlap. */
  readonly usualPlacings: readonly Placing[];
  readonly backlog?: Backlog;
  readonly #plans: PlacedPlan<State>[] = [];

  /** Checks the arguments in full. */
  constructor(
    readonly solver: Solver<never, P, State>,
    readonly site: Site,
    call: CallArguments,
    private readonly charge: Charge,
  ) {
    const kinds = call.inputs.map((x, which) => {
      const [name, isNumber] = [solver.inputs[which], typeof x === "number"];
      if (isNumber && solver.takesNumbers?.includes(which) !== true) {
        throw unexpected(name, x, "an array of numbers");
      }
      const layout = isNumber
        ? packedLayout({ dtype: "float64", shape: [] })
        : call.areKinds
          ? packedLayout(x as ArrayKind)
          : inputLayout(x as AnyArray, name);
      return { layout, kind: { dtype: layout.dtype, shape: layout.shape, isNumber } };
    });
    this.problem = solver.problemOf(
      kinds.map(({ kind }) => kind),
      call.options as never,
      site,
    );
    this.dtypes = kinds.map(({ kind }, which) => this.problem.inputDTypes?.[which] ?? kind.dtype);
    this.inputs = kinds.map(({ layout, kind }, which) =>
      kind.isNumber ? { ...layout, dtype: this.dtypes[which] } : layout,
    );
    this.outputs = this.problem.outputs.map((kind, which) => outputLayout(call.outs[which], kind));
    this.inputNames = solver.inputs;
    this.backlog = backlogs.get(site.device);
    this.report = new Int32Array(this.problem.reportLength ?? 0);
    const needsPacking = (layout: Layout): boolean =>
      this.problem.packsOutputs === true && (!isPacked(layout) || layout.offset > 0);
    this.usualPlacings = [
      ...this.inputs.map(({ dtype }, which) => dtype !== this.dtypes[which]),
      ...this.outputs.map(needsPacking),
    ].map((isCopied) => (isCopied ? "copied" : "apart"));
  }

  /** Each is planned when first needed. */
  planFor(placings: readonly Placing[]): PlacedPlan<State> {
    for (const placed of this.#plans) if (sameKey(placed.placings, placings)) return placed;
    this.#plans.push(this.#plan(placings));
    return this.#plans.at(-1)!;
  }

  #plan(placings: readonly Placing[]): PlacedPlan<State> {
    const { site, charge } = this;
    const { reportLength = 0 } = this.problem;
    const written = this.outputs.map((given, which) =>
      placings[this.inputs.length + which] === "copied" ? packedLayout(given) : given,
    );
    const outputUses = written.map((layout, which) =>
      placings.includes(which) ? slot("update") : outputSlot(layout),
    );
    // After a report, another program may go on from what the first one wrote.
    const outputs = written.map((layout, which) =>
      operandIn(reportLength > 0 ? slot("update") : outputUses[which], layout),
    );
    const inputSlots = this.inputs.map(() => slot("read"));
    const inputs = this.inputs.map((given, which) => {
      const [placing, dtype] = [placings[which], this.dtypes[which]];
      const layout = placing === "copied" ? packedLayout({ dtype, shape: given.shape }) : given;
      return operandIn(
        typeof placing === "number" ? outputs[placing].slot : inputSlots[which],
        layout,
      );
    });
    const report = slot("update");
    const slots = [...inputSlots, ...outputs.map((output) => output.slot)];
    if (reportLength > 0) slots.push(report);
    const plan = this.solver.plan(this.problem, {
      ...site,
      inputs,
      outputs,
      report,
      slots,
      charge,
      compile: (launches) => compile(charge, site.device, slots, launches),
    });
    const layouts = [...inputs, ...outputs];
    const hasPrograms = plan.finish !== undefined && plan.streams !== true;
    const keepsArraysOnDevice = hasPrograms && paysToKeepOn(site.device, layouts);
    const uses = [...inputSlots, ...outputUses];
    const direct = keepsArraysOnDevice ? undefined : plan.program;
    const { isDone = plan.finish === undefined ? always : never } = plan;
    return { plan, direct, isDone, placings, layouts, uses, keepsArraysOnDevice };
  }
}
