/** `convolve` and `correlate`. */
import type { DTypeOf } from "../../array/ndarray.ts";
import { deviceOptions, Operation } from "../../call/index.ts";
import type { AnyArray, Problem, Result, Solver, Widened } from "../../call/index.ts";
import type { DeviceArray, DeviceOptions } from "../../device/index.ts";
import { convolutionLaunches } from "../convolution/choice.ts";
import type { Crop } from "../convolution/method.ts";
import { convolutionHints, convolutionOf, cropOf, inPrecisionOf } from "./crop.ts";
import type { SlidingOptions } from "./crop.ts";

/** The result stays on a device if either operand is there. */
type Slid<A, B, Out> = Result<B extends DeviceArray ? B : A, Out, Widened<DTypeOf<A>, B>>;

export interface ConvolveOptions<Out = AnyArray | undefined> extends SlidingOptions, DeviceOptions {
  /** Takes the result, and may overlap the inputs. */
  out?: Out;
}

/** y[k] = Σ a[j]·b[k − j], as `scipy.signal.convolve`. The result has the wider of the dtypes. */
export function convolve<
  A extends AnyArray,
  B extends AnyArray,
  Out extends AnyArray | undefined = undefined,
>(a: A, b: B, options: ConvolveOptions<Out> = {}): Slid<A, B, Out> {
  return convolving.run([a, b], [options?.out], options)[0] as Slid<A, B, Out>;
}

/** The convolution of `a` with `b` reversed and conjugated, as `scipy.signal.correlate`. */
export function correlate<
  A extends AnyArray,
  B extends AnyArray,
  Out extends AnyArray | undefined = undefined,
>(a: A, b: B, options: ConvolveOptions<Out> = {}): Slid<A, B, Out> {
  return correlating.run([a, b], [options?.out], options)[0] as Slid<A, B, Out>;
}

const convolving = new Operation(slidingSolver(false));
const correlating = new Operation(slidingSolver(true));

function slidingSolver(isCorrelation: boolean): Solver<ConvolveOptions, Problem & { crop: Crop }> {
  return {
    options: { mode: true, axes: true, out: true, ...deviceOptions },
    hints: convolutionHints,
    inputs: ["a", "b"],
    problemOf([a, b], options) {
      const crop = cropOf({ a, b }, options);
      return { outputs: [crop], inputDTypes: [a, b].map((x) => inPrecisionOf(crop, x)), crop };
    },
    plan({ crop }, planner) {
      const [[signal, filter], [output]] = [planner.inputs, planner.outputs];
      const convolution = convolutionOf(crop, planner, { signal, filter, output }, isCorrelation);
      return {
        program: planner.compile(convolution === undefined ? [] : convolutionLaunches(convolution)),
      };
    },
  };
}
