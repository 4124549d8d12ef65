/** Problems of every kind for the GPU schedule, and their answers from the CPU's. */
import { product } from "../../src/array/arithmetic.ts";
import { arrayClassOf, complexOf, partsOf } from "../../src/array/dtype.ts";
import { packedStride } from "../../src/array/ndarray.ts";
import { getDevice, Program, slot } from "../../src/device/index.ts";
import { lineTransforms } from "../../src/fft/plan/axes.ts";
import { lower } from "../../src/fft/plan/lowering.ts";
import { fftPasses, transformTable } from "../../src/fft/plan/passes.ts";
import {
  inputLength,
  multiplying,
  outputLength,
  yieldsComplex,
} from "../../src/fft/plan/problem.ts";
import { uniform } from "../support/random.ts";

/** One transform of a packed array. A twist is "padded", "cropped", "multiplied" or "twiddled". */
export function problemOf({ shape, axis, kind = "complex", sign = -1, real = "float32", twist }) {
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
  const across = (axis + 1) % shape.length;
  return {
    shape,
    transforms: [{ axis, kind, sign }],
    scale: 0.75,
    orthogonalize: sign > 0,
    input,
    output: { ...place("write", yieldsComplex(kind), kept), origin },
    onLoad:
      twist === "multiplied" && readsComplex ? multiplying(place("read", true, has)) : undefined,
    twiddle:
      twist === "twiddled" && kind === "complex" && across !== axis
        ? { axis: across, offset: 900, total: length * (shape[across] + 1000) }
        : undefined,
  };
}

export function passesOf(schedule, problem) {
  return schedule.passes(
    lineTransforms(problem).flatMap((each) => lower(each, schedule, transformTable)),
  );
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
  const expected = solve(cpu, fftPasses(cpu.target, 1, problem), problem);
  const actual = solve(device, passesOf(schedule, problem), problem);
  let [error, norm] = [0, 0];
  expected.forEach((value, i) => {
    error += (actual[i] - value) ** 2;
    norm += value ** 2;
  });
  return Math.sqrt(error / norm) * 2 ** (actual instanceof Float32Array ? 24 : 53);
}
