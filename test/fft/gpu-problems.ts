/** Problems of every kind for the GPU schedule, and their answers from the CPU's. */
import { product } from "../../src/array/arithmetic.ts";
import { arrayClassOf, complexOf, partsOf } from "../../src/array/dtype.ts";
import { packedStride } from "../../src/array/ndarray.ts";
import { getDevice, Program, slot, temporaryArray } from "../../src/device/index.ts";
import { isSmooth } from "../../src/fft/math/lengths.ts";
import { lineTransforms } from "../../src/fft/plan/axes.ts";
import { fftPasses, loweredPasses } from "../../src/fft/plan/passes.ts";
import {
  inputLength,
  multiplying,
  outputLength,
  yieldsComplex,
} from "../../src/fft/plan/problem.ts";
import { uniform } from "../support/random.ts";

/**
 * One transform of a packed array, and then complex ones along the axes `then`. A twist is "padded",
 * "cropped", "multiplied", "twiddled" or "filtered", which makes a complex transform a round trip.
 */
export function problemOf(choices) {
  const { shape, axis, then = [], kind = "complex", sign = -1, real = "float32", twist } = choices;
  const { firstColumn = 900 } = choices;
  const length = shape[axis];
  const [has, yields] = [inputLength(kind, length), outputLength(kind, length)];
  const place = (access, isComplex, along) => {
    const lengths = shape.with(axis, along);
    const dtype = isComplex ? complexOf(real) : real;
    return { start: slot(access), dtype, shape: lengths, stride: packedStride(lengths) };
  };
  const readsComplex = kind === "complex" || kind === "complexToReal";
  const input = place("read", readsComplex, twist === "padded" ? Math.ceil(has * 0.6) : has);
  const kept = twist === "cropped" ? Math.ceil(yields / 2) : yields;
  const origin = shape.map(() => 0).with(axis, Math.floor((yields - kept) / 2));
  const isRoundTrip =
    twist === "filtered" && kind === "complex" && then.length === 0 && isSmooth(length);
  const hasFactor = isRoundTrip || (twist === "multiplied" && readsComplex);
  const across = (axis + 1) % shape.length;
  return {
    shape,
    transforms: [{ axis, kind, sign }, ...then.map((axis) => ({ axis, kind: "complex", sign }))],
    scale: 0.75,
    orthogonalize: sign > 0,
    input,
    output: { ...place("write", yieldsComplex(kind), kept), origin },
    isRoundTrip,
    onLoad: hasFactor ? multiplying(place("read", true, has)) : undefined,
    twiddle:
      twist === "twiddled" && kind === "complex" && across !== axis && then.length === 0
        ? { axis: across, offset: firstColumn, total: length * (shape[across] + firstColumn + 100) }
        : undefined,
  };
}

export function passesOf(schedule, problem) {
  const { isRoundTrip } = problem;
  const transforms = lineTransforms(problem).map((each) => ({ ...each, isRoundTrip }));
  return loweredPasses(schedule, transforms);
}

/** A round trip is two plain transforms here. */
function cpuPassesOf(target, problem) {
  if (!problem.isRoundTrip) return fftPasses(target, 1, problem);
  const spectrum = temporaryArray(problem.output.dtype, problem.shape);
  const along = (sign) => problem.transforms.map((each) => ({ ...each, sign }));
  return [
    { ...problem, transforms: along(-1), output: spectrum, scale: 1, onLoad: undefined },
    { ...problem, transforms: along(1), input: spectrum },
  ].flatMap((each) => fftPasses(target, 1, each));
}

function solve(device, passes, { output, input, onLoad }) {
  const places = [output, input, onLoad?.factor].filter((place) => place !== undefined);
  const arrays = places.map(({ dtype, shape }, seed) =>
    uniform(product(shape) * partsOf(dtype), seed + 1, arrayClassOf(dtype)),
  );
  const launches = passes.map(({ launch }) => launch);
  new Program(
    device,
    places.map(({ start }) => start),
    launches,
  ).run(arrays);
  return arrays[0];
}

/** The relative L2 distance from the CPU's answer, in units of roundoff. */
export function distanceFromCpu(device, schedule, problem) {
  const cpu = getDevice();
  const expected = solve(cpu, cpuPassesOf(cpu.target, problem), problem);
  const actual = solve(device, passesOf(schedule, problem), problem);
  return roundoffsBetween(actual, expected);
}

export function roundoffsBetween(actual, expected) {
  let [error, norm] = [0, 0];
  expected.forEach((value, i) => {
    error += (actual[i] - value) ** 2;
    norm += value ** 2;
  });
  return Math.sqrt(error / norm) * 2 ** (actual instanceof Float32Array ? 24 : 53);
}
