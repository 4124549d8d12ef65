/** The way from a public function to a solver's launches. */
import type { ArrayKind } from "../array/ndarray.ts";
import { getDevice, threadLimit, type DeviceOptions } from "../device/index.ts";
import { Arrangement } from "./arrangement.ts";
import { Call, type Results } from "./call.ts";
import { describeInput, describeOutput, type AnyArray, type Given } from "./operands.ts";
import { checkOptions, plainOptions } from "./options.ts";
import { addToKey, cached, findCached, sameKey, type Key } from "./plan-cache.ts";
import { holderOf } from "./residency.ts";
import type { Plan, Problem, Solver } from "./solver.ts";

type Input = AnyArray | number;
type Outs = readonly (AnyArray | undefined)[];

/** Enough for a loop that goes in place and apart, on the host and on a device. */
const keptArrangements = 4;

export class Operation<Options extends DeviceOptions, State = void> {
  readonly #kept?: { key: Key; arrangement: Arrangement<State> }[];

  /** A plan that a user holds `keeps` its last few arrangements, whatever the cache does with them. */
  constructor(
    private readonly solver: Solver<Options, Problem, State>,
    { keeps = false } = {},
  ) {
    if (keeps) this.#kept = [];
  }

  /** Returns each of `outs`, or a fresh array in its place. The list of inputs is used up. */
  run(inputs: Input[], outs: Outs, options: Options, state: State): Results {
    const arrangement = this.#arrange(inputs, outs, options);
    return new Call(arrangement, inputs as Given[], outs, state, true).run();
  }

  async runAsync(
    inputs: Input[],
    outs: Outs,
    options: Options,
    signal: AbortSignal | undefined,
    state: State,
  ): Promise<Results> {
    const arrangement = this.#arrange(inputs, outs, options);
    return new Call(arrangement, inputs as Given[], outs, state, false).runAsync(signal);
  }

  /** Compiles what a call on packed host arrays would run. In place, the output is the first input. */
  plan(kinds: readonly ArrayKind[], options: Options, isInPlace = false): Plan<State> {
    const arrangement = this.#arrange(
      kinds.map(({ dtype, shape }) => ({ dtype, shape }) as AnyArray),
      [undefined],
      options,
      true,
    );
    const { usualPlacings } = arrangement;
    return arrangement.planFor(isInPlace ? usualPlacings.with(0, 0) : usualPlacings).plan;
  }

  /** The key is made of the arguments as they are, so a call that has been seen checks nothing twice. */
  #arrange(inputs: Input[], outs: Outs, given: Options, areKinds = false): Arrangement<State> {
    const { solver } = this;
    const options = plainOptions(given, solver.options);
    const asked = options.device === undefined ? undefined : getDevice(options.device);
    const holder = holderOf(outs, holderOf(inputs, asked) ?? asked) ?? holderOf(inputs);
    const device = asked ?? holder ?? getDevice();
    const threads = threadLimit(device, options.threads);

    const key: Key = [solver, device, threads, holder, inputs.length];
    for (let which = 0; which < inputs.length; which++) {
      inputs[which] = describeInput(key, inputs[which], solver.inputs[which]);
    }
    for (let which = 0; which < outs.length; which++) describeOutput(key, outs[which]);
    for (const name in options) {
      if (options[name] === undefined || name === "device") continue;
      if (name === "out" && "out" in solver.options) continue;
      key.push(name);
      addToKey(key, options[name]);
    }

    const known =
      this.#kept === undefined ? findCached<Arrangement<State>>(key) : this.#findKept(key);
    if (known !== undefined) return known;
    checkOptions(options, solver.options, solver.hints);
    const site = { device, threads, isOnHost: holder === undefined };
    const call = { inputs: inputs as Given[], outs, options, areKinds };
    const arrangement = cached(
      key,
      (charge) => new Arrangement(solver as Solver<never, Problem, State>, site, call, charge),
    );
    this.#kept?.unshift({ key, arrangement });
    this.#kept?.splice(keptArrangements);
    return arrangement;
  }

  #findKept(key: Key): Arrangement<State> | undefined {
    for (const kept of this.#kept!) if (sameKey(kept.key, key)) return kept.arrangement;
    return undefined;
  }
}
