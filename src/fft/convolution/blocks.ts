/**
 * Overlap-save: a long signal goes in blocks, each there and back while it is in cache. A block's
 * cyclic convolution is right but for its start, where the filter wraps around, so blocks overlap:
 *
 *     block b       | overlap |     hop     |
 *     block b + 1                 | overlap |     hop     |
 */
import { ceilDiv, roundUp } from "../../array/arithmetic.ts";
import { bytesOf, isComplex } from "../../array/dtype.ts";
import { offsetBy, startingAt, temporaryArray, type Launch } from "../../device/index.ts";
import { cacheLineBytes, floatOf, hasThreadGroups } from "../../kernel/index.ts";
import { cheapest } from "../cpu/costs.ts";
import { copyMap } from "../math/reductions.ts";
import { stridedLines } from "../plan/axes.ts";
import { mapping, multiplied, windowed, type Lines, type LineTransform } from "../plan/lines.ts";
import { fftLaunches, loweredPasses, scheduleFor } from "../plan/passes.ts";
import { outputLength, type Placed } from "../plan/problem.ts";
import { asConvolution, broadcast, type Convolution, type Method } from "./method.ts";
import { forwardOf, into, transformCycles } from "./spectra.ts";

interface Blocks {
  readonly length: number;
  readonly count: number;
  readonly hop: number;
  readonly cost: number;
}

/** A shorter block spends too much of its time starting. */
const leastLength = 1024;

export function inBlocks(given: Convolution): Method | undefined {
  if (given.axes.length > 1 || given.isCircular) return undefined;
  const convolution = asConvolution(given);
  const { target, threads, axes, filter } = convolution;
  const blocks = blocksOf(convolution);
  if (blocks === undefined) return undefined;
  const forward = forwardOf(convolution, filter, filter.shape.with(axes[0], blocks.length));
  return {
    kept: forward.output,
    cycles: { keep: transformCycles(convolution, forward.shape), apply: blocks.cost },
    keep: (kept) =>
      fftLaunches(target, threads, { ...into(forward, kept), scale: 1 / blocks.length }),
    apply: (kept) => launchesOf(convolution, blocks, into(forward, kept).output),
  };
}

/** Lengths are powers of two, so that few kernels serve every filter. */
function blocksOf(convolution: Convolution): Blocks | undefined {
  const { target, axes, filter, output } = convolution;
  const [taps, outputs] = [filter, output].map(({ shape }) => shape[axes[0]]);
  const mostBytes = hasThreadGroups(target) ? target.localBytes / 2 : target.cacheBytes.l2 / 2;
  const unit = cacheLineBytes / bytesOf(output.dtype);
  const choices: Blocks[] = [];
  for (let length = leastLength; length * bytesOf(output.dtype) <= mostBytes; length *= 2) {
    const longestHop = length - roundUp(taps - 1, unit);
    if (longestHop <= 0 || longestHop >= outputs) continue;
    const count = ceilDiv(outputs, longestHop);
    const cost = 2 * count * transformCycles(convolution, output.shape.with(axes[0], length));
    choices.push({ length, count, hop: longestHop, cost });
  }
  return cheapest(choices);
}

/** The batch counts the blocks along the sliding axis. */
function launchesOf(convolution: Convolution, blocks: Blocks, spectrum: Placed): Launch[] {
  const { target, threads, axes, origin, output } = convolution;
  const [[axis], { length, count, hop }] = [axes, blocks];
  const signal = broadcast(convolution.signal, convolution);
  const batch = output.shape.with(axis, count);
  const overlap = length - hop;

  /** Block 0 starts at element `first`, which may lie before the array. */
  const blocksIn = (array: Placed, first: number): Lines => {
    const lines = stridedLines(array, axis);
    const { window } = windowed(lines, -first, array.shape[axis]);
    return {
      ...lines,
      start: startingAt(array, axis, first).start,
      strides: lines.strides.with(axis, hop * lines.step),
      window: { ...window!, strides: window!.strides.with(axis, hop) },
    };
  };
  const workLines = ({ dtype }: Placed, elements: number): Lines => {
    const lines = stridedLines(temporaryArray(dtype, [...batch, elements]), batch.length);
    return { ...lines, strides: lines.strides.slice(0, -1) };
  };

  const isReal = !isComplex(output.dtype);
  const kind = isReal ? "realToComplex" : "complex";
  const spectra = workLines(spectrum, outputLength(kind, length));
  const results = workLines(output, length);
  const input = { ...blocksIn(signal, origin[axis] - overlap), formula: signal.onLoad?.formula };
  const common = { type: floatOf(output.dtype), batch, length, scale: 1 };
  const forward: LineTransform = { ...common, kind, sign: -1, input, output: spectra };
  const inverse: LineTransform = {
    ...common,
    kind: isReal ? "complexToReal" : "complex",
    sign: 1,
    input: multiplied(spectra, stridedLines(broadcast(spectrum, convolution), axis)),
    output: results,
  };
  const right = { ...results, start: offsetBy(results.start, overlap * bytesOf(output.dtype)) };
  const save = mapping(inverse, copyMap(hop), right, blocksIn(output, 0));
  const schedule = scheduleFor(target, threads, { shape: batch, input: signal, output });
  return loweredPasses(schedule, [forward, inverse, save]).map(({ launch }) => launch);
}
