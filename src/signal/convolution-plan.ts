/** A filter that is made ready once, for many signals of one shape. */
import { checkChoice } from "../array/checks.ts";
import { dtypes, floatTypeOf, type DType } from "../array/dtype.ts";
import { ArgumentError } from "../array/errors.ts";
import { checkArray, checkShape, formatShape, sameShape } from "../array/ndarray.ts";
import type { ArrayKind, DTypeOf, NdArray } from "../array/ndarray.ts";
import {
  checkOptions,
  commonDType,
  copy,
  copyOf,
  deviceFor,
  deviceOptions,
  Operation,
} from "../call/index.ts";
import type { AnyArray, AsyncOptions, Problem, Result, Site, Solver } from "../call/index.ts";
import type { Widened } from "../call/index.ts";
import {
  DeviceArray,
  getDevice,
  markUnchanging,
  temporaryArray,
  type DeviceOptions,
} from "../device/index.ts";
import { convolutionHints, convolutionOf, cropOf, inPrecisionOf } from "../fft/api/crop.ts";
import type { SlidingOptions } from "../fft/api/crop.ts";
import { bestToRepeat, methods, type MethodName } from "../fft/convolution/choice.ts";
import type { Convolution, Crop, Method } from "../fft/convolution/method.ts";
import type { Placed } from "../fft/plan/problem.ts";

export interface ConvolutionPlanOptions extends SlidingOptions, DeviceOptions {
  /** The shape of each signal. It has as many axes as the filter. */
  shape: readonly number[];
}

const planOptions = { shape: true, mode: true, axes: true, ...deviceOptions } as const;
const hints = { ...convolutionHints, out: "it in run's options", signal: "it in runAsync's" };

/** All that the launches depend on but strides. As text it is a single entry of a key. */
interface Design {
  readonly signal: ArrayKind;
  readonly filter: ArrayKind;
  readonly crop: Crop;
  /** None if the result is empty. */
  readonly method?: MethodName;
}

type Designed = DeviceOptions & { design: string };
type DesignProblem = Problem & { design: Design };
type Arrays = Partial<Record<"signal" | "filter" | "output", Placed>>;

/** Packed arrays stand in for those that are not given. */
function convolutionIn(
  { signal, filter, crop }: Design,
  site: Omit<Site, "isOnHost">,
  given: Arrays = {},
): Convolution | undefined {
  const packed = (kind: ArrayKind): Placed => temporaryArray(inPrecisionOf(crop, kind), kind.shape);
  const standIns = { signal: packed(signal), filter: packed(filter), output: packed(crop) };
  return convolutionOf(crop, site, { ...standIns, ...given });
}

function methodOf(
  design: Design,
  site: Omit<Site, "isOnHost">,
  given?: Arrays,
): Method | undefined {
  const { method } = design;
  return method === undefined ? undefined : methods[method](convolutionIn(design, site, given)!);
}

const nothingKept = { dtype: "float32", shape: [0] } as const;
const designOptions = { design: true, ...deviceOptions } as const;

const keepingSolver: Solver<Designed, DesignProblem> = {
  options: designOptions,
  inputs: ["filter"],
  problemOf([filter], options, site) {
    const design = JSON.parse(options.design) as Design;
    const outputs = [methodOf(design, site)?.kept ?? nothingKept];
    return { outputs, inputDTypes: [inPrecisionOf(design.crop, filter)], design };
  },
  plan({ design }, planner) {
    const [[filter], [kept]] = [planner.inputs, planner.outputs];
    return {
      program: planner.compile(methodOf(design, planner, { filter })?.keep(kept.start) ?? []),
    };
  },
};

const applyingSolver: Solver<Designed, DesignProblem> = {
  options: designOptions,
  hints: { signal: "runAsync" },
  inputs: ["x", "filter"],
  problemOf([x], options) {
    const design = JSON.parse(options.design) as Design;
    if (!sameShape(x.shape, design.signal.shape)) {
      const [given, planned] = [x, design.signal].map(({ shape }) => formatShape(shape));
      throw new ArgumentError(`x has shape ${given}; expected ${planned}, as planned`);
    }
    const inputDTypes = [inPrecisionOf(design.crop, x)];
    return { outputs: [design.crop], inputDTypes, followedInput: 0, design };
  },
  plan({ design }, planner) {
    const [[signal, kept], [output]] = [planner.inputs, planner.outputs];
    const launches = methodOf(design, planner, { signal, output })?.apply(kept.start);
    return { program: planner.compile(launches ?? []) };
  },
};

const keeping = new Operation(keepingSolver);

/** What a plan holds for signals of one dtype. */
interface Ready {
  readonly options: Designed;
  /** It lies where the plan's filter does. A GPU keeps its copy of a host's while its pool has room. */
  readonly kept: NdArray | DeviceArray;
}

/** A convolution with one filter, whose spectrum is kept. It needs no clean-up. */
export class ConvolutionPlan<D extends DType = DType> {
  readonly #applying = new Operation(applyingSolver, { keeps: true });
  readonly #ready: Partial<Record<DType, Ready>> = {};
  readonly #filter: NdArray | DeviceArray;
  readonly #signalShape: readonly number[];
  readonly #crop: Crop;
  readonly #site: DeviceOptions;

  /** @internal Use `planConvolution`. */
  constructor(filter: AnyArray, options: ConvolutionPlanOptions) {
    const { shape, threads } = options;
    const device = deviceFor(options.device, [filter]);
    this.#site = { device, threads };
    const given = filter instanceof DeviceArray ? filter : checkArray(filter, "filter");
    // The spectrum could not come back from a device that cannot wait.
    if (device.cannotWait) this.#filter = copy(given, { device });
    else this.#filter = given instanceof DeviceArray ? given.read() : copyOf(given);
    this.#signalShape = checkShape(shape, "shape");
    const x = { dtype: this.#filter.dtype, shape: this.#signalShape };
    this.#crop = cropOf({ x, filter: this.#filter }, options);
    const ready = this.#readyFor(x.dtype);
    this.#applying.plan([x, ready.kept], ready.options);
  }

  /** The shape of each result. */
  get outputShape(): number[] {
    return [...this.#crop.shape];
  }

  /** The same as `convolve(x, filter)`. `out` may overlap `x`. */
  run<X extends AnyArray, Out extends AnyArray | undefined = undefined>(
    x: X,
    options: { out?: Out } = {},
  ): Result<X, Out, Widened<D, X>> {
    const { out } = checkOptions(options, { out: true }, { signal: "runAsync" });
    const ready = this.#readyFor(dtypeOf(x));
    const [result] = this.#applying.run([x, ready.kept], [out], ready.options);
    return result as Result<X, Out, Widened<D, X>>;
  }

  /** The same, leaving the event loop free. Neither array may be touched until it settles. */
  async runAsync<X extends AnyArray, Out extends AnyArray | undefined = undefined>(
    x: X,
    options: { out?: Out } & AsyncOptions = {},
  ): Promise<Result<X, Out, Widened<D, X>>> {
    const { out, signal } = checkOptions(options, { out: true, signal: true });
    const ready = this.#readyFor(dtypeOf(x));
    const [result] = await this.#applying.runAsync([x, ready.kept], [out], ready.options, signal);
    return result as Result<X, Out, Widened<D, X>>;
  }

  /** A signal that is wider than the filter, or complex where that is real, needs another spectrum. */
  #readyFor(dtype: DType): Ready {
    return (this.#ready[dtype] ??= this.#prepare(dtype));
  }

  #prepare(dtype: DType): Ready {
    const device = getDevice(this.#site.device);
    const signal = { dtype, shape: this.#signalShape };
    const filter = { dtype: this.#filter.dtype, shape: this.#filter.shape };
    const arrays = {
      signal,
      filter,
      crop: { ...this.#crop, dtype: commonDType([signal, filter]) },
    };
    const convolution = convolutionIn(arrays, { device, threads: 1 });
    const design: Design = { ...arrays, method: convolution && bestToRepeat(convolution) };
    const options = { ...this.#site, design: JSON.stringify(design) };
    const [kept] = keeping.run([this.#filter], [undefined], options);
    if (!(kept instanceof DeviceArray)) markUnchanging(kept.data);
    return { options, kept };
  }
}

/** Whatever is no array is refused later, with the reason. */
function dtypeOf(x: AnyArray): DType {
  const isDescribed = typeof x === "object" && x !== null && "shape" in x;
  return isDescribed ? checkChoice(x.dtype, "x.dtype", dtypes) : (floatTypeOf(x) ?? "float64");
}

/** Plans `convolve(x, filter)` for signals of one shape. Later changes to `filter` do not reach the plan. */
export function planConvolution<F extends AnyArray>(
  filter: F,
  options: ConvolutionPlanOptions,
): ConvolutionPlan<DTypeOf<F>> {
  return new ConvolutionPlan(filter, checkOptions(options, planOptions, hints));
}
