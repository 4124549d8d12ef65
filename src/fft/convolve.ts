/** Convolution by three transforms, whose loads and stores do the padding, product and cropping. */
import { ceilDiv, product } from "../array/arithmetic.ts";
import { checkChoice } from "../array/checks.ts";
import { bytesOf, complexOf, isComplex, realOf, type DType } from "../array/dtype.ts";
import { ArgumentError } from "../array/errors.ts";
import { formatShape, packedStride } from "../array/ndarray.ts";
import {
  copyLaunch,
  DeviceArray,
  deviceFor,
  launch,
  slot,
  temporary,
  threadLimit,
} from "../device/index.ts";
import type { DeviceOptions, Launch, StridedPlace } from "../device/index.ts";
import {
  buffer,
  defineKernel,
  family,
  floatOf,
  index,
  type Float,
  type Target,
} from "../kernel/index.ts";
import { checkOptions } from "./calls.ts";
import { smoothLengthsFrom } from "./math/lengths.ts";
import {
  bindingOf,
  cachedProgram,
  checkInput,
  layoutOf,
  outputSlot,
  placeIn,
  resultFor,
} from "./operands.ts";
import type { AnyArray, Draft, Layout, Result } from "./operands.ts";
import { fftPasses } from "./passes.ts";
import { alongAxes, type FftProblem, type Sign } from "./problem.ts";
import { checkAxes, type ArrayKind } from "./recipe.ts";

const modes = ["full", "same", "valid"] as const;

export interface ConvolveOptions<Out = AnyArray | undefined> extends DeviceOptions {
  /**
   * `"full"`, the default, gives every overlap; `"same"` the middle of that, in the shape of `a`;
   * `"valid"` only the places where one array lies wholly inside the other.
   */
  mode?: (typeof modes)[number];
  /** All unless given. Along the others the arrays have one length, or one of them has 1. */
  axes?: readonly number[];
  /** Takes the result, and may overlap the inputs. */
  out?: Out;
}

/** y[k] = Σ a[j]·b[k − j], as `scipy.signal.fftconvolve`. The result has the wider of the dtypes. */
export function convolve<
  A extends AnyArray,
  B extends AnyArray,
  Out extends AnyArray | undefined = undefined,
>(a: A, b: B, options: ConvolveOptions<Out> = {}): Result<A, Out> {
  return slide(a, b, options, false) as Result<A, Out>;
}

/** The convolution of `a` with `b` reversed and conjugated, as `scipy.signal.correlate`. */
export function correlate<
  A extends AnyArray,
  B extends AnyArray,
  Out extends AnyArray | undefined = undefined,
>(a: A, b: B, options: ConvolveOptions<Out> = {}): Result<A, Out> {
  return slide(a, b, options, true) as Result<A, Out>;
}

/** The part of the full result that is wanted. */
interface Crop extends ArrayKind {
  readonly axes: readonly number[];
  readonly origin: readonly number[];
}

function slide(
  a: AnyArray,
  b: AnyArray,
  options: ConvolveOptions,
  isCorrelation: boolean,
): AnyArray {
  checkOptions(options);
  const device = deviceFor(options.device, a, b, options.out);
  const threads = threadLimit(device, options.threads);
  const inputs = [checkInput(a, "a"), checkInput(b, "b")];
  const crop = cropOf(inputs[0], inputs[1], options);
  const [result, output] = resultFor(device, crop, options.out, a instanceof DeviceArray);
  const arrays = [...inputs, output];
  const layouts = arrays.map(layoutOf);
  const draft = (): Draft =>
    new Convolution(device.target, threads, crop).draft(layouts, isCorrelation);
  cachedProgram(device, [threads, crop, layouts, isCorrelation], draft).run(arrays.map(bindingOf));
  return result;
}

function cropOf(a: ArrayKind, b: ArrayKind, options: ConvolveOptions): Crop {
  const mode = checkChoice(options.mode ?? "full", "mode", modes);
  const refuse = (expected: string): never => {
    const given = `a has shape ${formatShape(a.shape)} and b ${formatShape(b.shape)}`;
    throw new ArgumentError(`${given}; expected ${expected}`);
  };
  if (a.shape.length !== b.shape.length) refuse("as many axes in each");
  const axes = checkAxes(options.axes ?? [...a.shape.keys()], a.shape.length).sort((x, y) => x - y);
  if (axes.length === 0) refuse("one axis or more to slide along");
  if (axes.some((axis) => a.shape[axis] * b.shape[axis] === 0))
    refuse("no empty axis to slide along");
  const excesses = axes
    .filter((axis) => a.shape[axis] > 1 && b.shape[axis] > 1)
    .map((axis) => Math.sign(a.shape[axis] - b.shape[axis]));
  if (mode === "valid" && excesses.includes(1) && excesses.includes(-1)) {
    refuse('one to be at least as long as the other along every axis, for mode "valid"');
  }

  const extents = a.shape.map((m, axis): [origin: number, length: number] => {
    const n = b.shape[axis];
    if (!axes.includes(axis)) {
      if (m !== n && m !== 1 && n !== 1) refuse(`equal lengths, or a 1, along axis ${axis}`);
      return [0, m === 1 ? n : m];
    }
    if (mode === "full") return [0, m + n - 1];
    return mode === "same"
      ? [Math.floor((n - 1) / 2), m]
      : [Math.min(m, n) - 1, Math.abs(m - n) + 1];
  });
  const precision = [a, b].every(({ dtype }) => realOf(dtype) === "float32")
    ? "float32"
    : "float64";
  return {
    dtype: isComplex(a.dtype) || isComplex(b.dtype) ? complexOf(precision) : precision,
    shape: extents.map(([, length]) => length),
    origin: extents.map(([origin]) => origin),
    axes,
  };
}

/** A quick length. Long ones are multiples of a whole vector of complex values, even if real. */
function paddedLength(least: number): number {
  const unit = least > 256 ? 32 : 2;
  return unit * smoothLengthsFrom(ceilDiv(least, unit), [2, 3, 5])[0];
}

type Placed = StridedPlace & { readonly shape: readonly number[] };

function temporaryArray(dtype: DType, shape: readonly number[]): Placed {
  return {
    start: temporary(product(shape) * bytesOf(dtype)),
    dtype,
    shape,
    stride: packedStride(shape),
  };
}

/** Writes the launches of one convolution or correlation. */
class Convolution {
  readonly #launches: Launch[] = [];

  constructor(
    private readonly target: Target,
    private readonly threads: number,
    private readonly crop: Crop,
  ) {}

  /**
   * A correlation multiplies by the conjugate of b's spectrum, which puts lag 0 at the start of the
   * cyclic result. So `a` is shifted, to bring the first lag that is wanted there.
   */
  draft(layouts: readonly Layout[], isCorrelation: boolean): Draft {
    const slots = [slot("read"), slot("read"), outputSlot(layouts[2])];
    const [a, b, output] = layouts.map((layout, i) => ({
      ...placeIn(slots[i], layout),
      shape: layout.shape,
    }));
    const { axes, origin, dtype } = this.crop;
    if (output.shape.includes(0)) return { slots, launches: [] };
    // What wraps around may land on the parts that are cropped.
    const shape = output.shape.map((length, axis) => {
      const [m, n, first] = [a.shape[axis], b.shape[axis], origin[axis]];
      return axes.includes(axis)
        ? paddedLength(Math.max(first + length, m + n - 1 - first, n))
        : length;
    });
    const shift = shape.map((_, axis) => b.shape[axis] - 1 - origin[axis]);

    const wide = this.#broadcast(this.#inPrecision(a), output.shape);
    const input = this.#spectrum(wide, shape, -1, isCorrelation ? shift : undefined);
    const filter = isCorrelation && isComplex(b.dtype) ? this.#conjugated(b) : this.#inPrecision(b);
    const factor = this.#broadcast(
      this.#spectrum(filter, shape, isCorrelation ? 1 : -1),
      output.shape,
    );
    this.#transform({
      ...{ shape, input, factor, overwritesInput: true },
      transforms: alongAxes(isComplex(dtype) ? "complex" : "complexToReal", axes, 1),
      output: { ...output, origin: isCorrelation ? undefined : origin },
      scale: 1 / product(axes.map((axis) => shape[axis])),
    });
    return { slots, launches: this.#launches };
  }

  #spectrum(
    array: Placed,
    padded: readonly number[],
    sign: Sign,
    origin?: readonly number[],
  ): Placed {
    const { axes, dtype } = this.crop;
    const shape = array.shape.map((length, axis) => (axes.includes(axis) ? padded[axis] : length));
    const last = axes[axes.length - 1];
    const output = temporaryArray(
      complexOf(dtype),
      isComplex(dtype) ? shape : shape.with(last, shape[last] / 2 + 1),
    );
    const transforms = alongAxes(isComplex(dtype) ? "complex" : "realToComplex", axes, sign);
    this.#transform({ shape, transforms, input: { ...array, origin }, output });
    return output;
  }

  #transform(problem: FftProblem): void {
    this.#launches.push(
      ...fftPasses(this.target, this.threads, problem).map(({ launch }) => launch),
    );
  }

  #broadcast(array: Placed, shape: readonly number[]): Placed {
    const isRepeated = (axis: number): boolean =>
      array.shape[axis] === 1 && !this.crop.axes.includes(axis);
    return {
      ...array,
      shape: array.shape.map((length, axis) => (isRepeated(axis) ? shape[axis] : length)),
      stride: array.stride.map((stride, axis) => (isRepeated(axis) ? 0 : stride)),
    };
  }

  #inPrecision(array: Placed): Placed {
    return realOf(array.dtype) === realOf(this.crop.dtype) ? array : this.#copied(array);
  }

  #copied(array: Placed): Placed {
    const copy = temporaryArray(this.crop.dtype, array.shape);
    this.#launches.push(copyLaunch(this.target, array.shape, array, copy, this.threads));
    return copy;
  }

  #conjugated(array: Placed): Placed {
    const copy = this.#copied(array);
    const count = product(array.shape);
    const kernel = conjugateKernel(floatOf(copy.dtype), Math.min(256, this.target.maxGroupSize));
    const grid = { groups: ceilDiv(count, conjugateTile), threads: this.threads };
    this.#launches.push(launch(kernel, grid, { values: copy.start, count }));
    return copy;
  }
}

const conjugateTile = 8192;

const conjugateKernel = family((type: Float, groupSize: number) => {
  const parameters = { values: buffer(type), count: index };
  return defineKernel({ name: "conjugate", parameters, groupSize }, (k, { values, count }) => {
    const start = k.group.mul(conjugateTile);
    const negate = (j: typeof start): void =>
      values.store(j.mulAdd(2, 1), values.load(j.mulAdd(2, 1)).neg());
    k.loop(start.add(k.thread.to(index)), start.add(conjugateTile).min(count), negate, {
      step: groupSize,
    });
  });
});
