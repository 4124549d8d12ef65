/**
 * Convolution by three transforms, whose loads and stores do the padding, product and cropping, or
 * by direct sums where those are quicker.
 */
import { ceilDiv, product } from "../../array/arithmetic.ts";
import { bytesOf, complexOf, isComplex, realOf } from "../../array/dtype.ts";
import { packedStride, type ArrayKind } from "../../array/ndarray.ts";
import { copyLaunch, launch, offsetBy } from "../../device/index.ts";
import type { Launch } from "../../device/index.ts";
import {
  buffer,
  defineKernel,
  family,
  floatOf,
  forEachElement,
  groupSizeOf,
  hasThreadGroups,
  index,
  lanesOf,
} from "../../kernel/index.ts";
import type { Float, Target } from "../../kernel/index.ts";
import type { Slide } from "../cpu/direct-kernel.ts";
import { directCycles, directLaunch, type DirectSums } from "../cpu/direct-sums.ts";
import { leastSmoothLength } from "../math/lengths.ts";
import { convolutionPasses } from "./passes.ts";
import { alongAxes, temporaryArray, type FftProblem, type Placed, type Sign } from "./problem.ts";

/** The part of the full result that is wanted. */
export interface Crop extends ArrayKind {
  readonly axes: readonly number[];
  readonly origin: readonly number[];
}

/** A quick length. Long ones are multiples of a whole vector of complex values, even if real. */
function paddedLength(least: number): number {
  const unit = least > 256 ? 32 : 2;
  return unit * leastSmoothLength(ceilDiv(least, unit), [2, 3, 5]);
}

function reversed(array: Placed, axes: readonly number[]): Placed {
  const { start, dtype, shape, stride } = array;
  const last = axes.reduce((sum, axis) => sum + (shape[axis] - 1) * stride[axis], 0);
  return {
    ...array,
    start: offsetBy(start, last * bytesOf(dtype)),
    stride: stride.map((each, axis) => (axes.includes(axis) ? -each : each)),
  };
}

/** Rough cycles of the three transforms for each vector of the padded array, and vectors' worth to start. */
const transformCycles = 110;
const startVectors = 50;

/** Writes the launches of one convolution or correlation. */
export class Convolution {
  readonly #launches: Launch[] = [];

  constructor(
    private readonly target: Target,
    private readonly threads: number,
    private readonly crop: Crop,
    private readonly isCorrelation: boolean,
  ) {}

  /** The output overlaps neither input. */
  launches(a: Placed, b: Placed, output: Placed): Launch[] {
    if (output.shape.includes(0)) return [];
    // What wraps around may land on the parts that are cropped.
    const shape = output.shape.map((length, axis) => {
      const [m, n, first] = [a.shape[axis], b.shape[axis], this.crop.origin[axis]];
      return this.crop.axes.includes(axis)
        ? paddedLength(Math.max(first + length, m + n - 1 - first, n))
        : length;
    });
    const operands = [a, b].map((array) => this.#inPrecision(array));
    if (this.#areSumsQuicker(operands, output, shape)) this.#sum(operands, output);
    else this.#multiplySpectra(operands, output, shape);
    return this.#launches;
  }

  #areSumsQuicker(operands: Placed[], output: Placed, padded: readonly number[]): boolean {
    const { target, crop } = this;
    if (hasThreadGroups(target) || isComplex(crop.dtype)) return false;
    const sums = this.#sums(operands, output);
    const vectors = product(padded) / lanesOf(target, sums.type);
    return directCycles(target, sums) < transformCycles * (vectors + startVectors);
  }

  #sum(operands: Placed[], output: Placed): void {
    this.#launches.push(directLaunch(this.target, this.threads, this.#sums(operands, output)));
  }

  /** Convolution commutes, so the smaller operand is the filter. */
  #sums([a, b]: Placed[], output: Placed): DirectSums {
    const { axes, origin, dtype } = this.crop;
    const sizeOf = ({ shape }: Placed): number => product(axes.map((axis) => shape[axis]));
    const [signal, small] = [a, this.isCorrelation ? reversed(b, axes) : b]
      .map((array) => this.#broadcast(array, output.shape))
      .sort((x, y) => sizeOf(y) - sizeOf(x));
    const filter = reversed(small, axes);
    const slides = output.shape.map((outputs, axis): Slide => {
      const slidesAlong = axes.includes(axis);
      const taps = slidesAlong ? filter.shape[axis] : 1;
      return {
        outputs,
        taps,
        shift: origin[axis] - (taps - 1),
        inputs: signal.shape[axis],
        signal: signal.stride[axis],
        output: output.stride[axis],
        filter: filter.stride[axis],
        filterPerOutput: slidesAlong ? 0 : filter.stride[axis],
      };
    });
    const arrays = { signal: signal.start, filter: filter.start, output: output.start };
    return { type: floatOf(dtype), slides, arrays };
  }

  /**
   * A correlation multiplies by the conjugate of b's spectrum, which puts lag 0 at the start of the
   * cyclic result. So `a` is shifted, to bring the first lag that is wanted there.
   */
  #multiplySpectra([a, b]: Placed[], output: Placed, shape: readonly number[]): void {
    const { isCorrelation } = this;
    const { axes, origin, dtype } = this.crop;
    const shift = shape.map((_, axis) => b.shape[axis] - 1 - origin[axis]);

    const wide = this.#broadcast(a, output.shape);
    const signal = this.#forward(wide, shape, -1, isCorrelation ? shift : undefined);
    const taps = isCorrelation && isComplex(b.dtype) ? this.#conjugated(b) : b;
    const filter = this.#forward(taps, shape, isCorrelation ? 1 : -1);
    const inverse = {
      shape,
      input: signal.output,
      overwritesInput: true,
      factor: this.#broadcast(filter.output, output.shape),
      transforms: alongAxes(isComplex(dtype) ? "complex" : "complexToReal", axes, 1),
      output: { ...output, origin: isCorrelation ? undefined : origin },
      scale: 1 / product(axes.map((axis) => shape[axis])),
    };
    const passes = convolutionPasses(this.target, this.threads, [signal, filter, inverse]);
    this.#launches.push(...passes.map(({ launch }) => launch));
  }

  #forward(
    array: Placed,
    padded: readonly number[],
    sign: Sign,
    origin?: readonly number[],
  ): FftProblem & { output: Placed } {
    const { axes, dtype } = this.crop;
    const shape = array.shape.map((length, axis) => (axes.includes(axis) ? padded[axis] : length));
    const last = axes[axes.length - 1];
    const halved = isComplex(dtype) ? shape : shape.with(last, shape[last] / 2 + 1);
    const output = this.#spectrumArray(halved, padded);
    const transforms = alongAxes(isComplex(dtype) ? "complex" : "realToComplex", axes, sign);
    return { shape, transforms, input: { ...array, origin }, output };
  }

  /** Where the last axis is too short to fill a vector, the longest is made the contiguous one. */
  #spectrumArray(shape: readonly number[], padded: readonly number[]): Placed {
    const array = temporaryArray(complexOf(this.crop.dtype), shape);
    if (padded.at(-1)! >= 2 * lanesOf(this.target, floatOf(array.dtype))) return array;
    const longest = padded.indexOf(Math.max(...padded));
    const outer = packedStride([...shape.toSpliced(longest, 1), shape[longest]]).slice(0, -1);
    return { ...array, stride: outer.toSpliced(longest, 0, 1) };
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
    const kernel = conjugateKernel(floatOf(copy.dtype), groupSizeOf(this.target));
    const grid = { groups: ceilDiv(count, conjugateTile), threads: this.threads };
    this.#launches.push(launch(kernel, grid, { values: copy.start, count }));
    return copy;
  }
}

const conjugateTile = 8192;

const conjugateKernel = family((type: Float, groupSize: number) => {
  const parameters = { values: buffer(type), count: index };
  return defineKernel({ name: "conjugate", parameters, groupSize }, (k, { values, count }) => {
    forEachElement(k, count, { perGroup: conjugateTile }, (j) =>
      values.store(j.mulAdd(2, 1), values.load(j.mulAdd(2, 1)).neg()),
    );
  });
});
