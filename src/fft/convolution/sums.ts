/** Convolution by direct sums, which a CPU takes for a small real filter. */
import { product } from "../../array/arithmetic.ts";
import { isComplex } from "../../array/dtype.ts";
import { copyLaunch, packedAt, type Launch } from "../../device/index.ts";
import { floatOf, hasThreadGroups } from "../../kernel/index.ts";
import type { Slide } from "../cpu/direct-kernel.ts";
import { directCycles, directLaunch, type DirectSums } from "../cpu/direct-sums.ts";
import type { Placed } from "../plan/problem.ts";
import { asConvolution, broadcast, reversed, type Convolution, type Method } from "./method.ts";

export function bySums(convolution: Convolution): Method | undefined {
  const { target, threads, filter, output, isCircular } = convolution;
  if (hasThreadGroups(target) || isComplex(output.dtype) || isCircular) return undefined;
  const { dtype, shape } = filter;

  const sumWith = (taps: Placed): Launch[] => [
    directLaunch(target, threads, sumsOf({ ...convolution, filter: taps })),
  ];
  return {
    kept: { dtype, shape },
    cycles: { keep: 0, apply: directCycles(target, sumsOf(convolution)) },
    keep: (kept) => [copyLaunch(target, shape, filter, packedAt(kept, filter), threads)],
    apply: (kept) => sumWith(packedAt(kept, filter)),
    once: () => sumWith(filter),
  };
}

/** Convolution commutes, so the smaller operand is the filter. */
function sumsOf(given: Convolution): DirectSums {
  const convolution = asConvolution(given);
  const { axes, origin, output } = convolution;
  const sizeOf = ({ shape }: Placed): number => product(axes.map((axis) => shape[axis]));
  const [signal, small] = [convolution.signal, convolution.filter]
    .map((array) => broadcast(array, convolution))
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
  return { type: floatOf(output.dtype), slides, arrays };
}
