/** FFTs beside cuFFT, and beside bare copies over the link. The CPU's answer is the reference. */
import { product } from "../../src/array/arithmetic.ts";
import { complexOf, isComplex, type DType, type FloatArray } from "../../src/array/dtype.ts";
import type { GpuDevice } from "../../src/device/gpu/runtime.ts";
import { toDevice } from "../../src/call/index.ts";
import { DeviceArray, type Command } from "../../src/device/index.ts";
import { fftn, fuse, pinnedArray, planConvolution, planFft, rfftn } from "../../src/index.ts";
import { synchronize, type NdArray } from "../../src/index.ts";
import type { Comparison, Contender, Missing } from "../case.ts";
import { relativeError, roundoffOf } from "../error.ts";
import { fillWithNoise, noise } from "../noise.ts";
import { cufft, loadPeer, pointerTo, streamOf } from "./libraries.ts";

/** A real dtype means a real transform. */
export interface Shape {
  readonly shape: number[];
  readonly axes: number[];
  readonly dtype: DType;
}

function referenceOf(x: NdArray, { axes, dtype }: Shape) {
  const expected = (isComplex(dtype) ? fftn : rfftn)(x, { axes });
  return {
    spectrumShape: expected.shape,
    errorOf: (data: FloatArray) => relativeError(data, expected.data),
    tolerance: 20 * roundoffOf(x.data),
  };
}

/** Queues cuFFT's transform of the last axes. */
function planCufft(
  device: GpuDevice,
  { shape, axes, dtype }: Shape,
  x: DeviceArray,
  y: DeviceArray,
) {
  const api = loadPeer(device, "cuFFT", cufft.signatures);
  if ("missing" in api) return api;
  const type = ({ complex64: "C2C", complex128: "Z2Z", float32: "R2C", float64: "D2Z" } as const)[
    dtype
  ];
  const lengths = Int32Array.from(shape.slice(axes[0]));
  const packed = [null, 1, 0] as const;
  const rest = [cufft.constants[`CUFFT_${type}`], product(shape.slice(0, axes[0]))] as const;
  const plan = api.cufftPlanMany(lengths.length, lengths, ...packed, ...packed, ...rest);
  api.cufftSetStream(plan, streamOf(device));
  const [from, to] = [x, y].map(({ memory }) => pointerTo(device, memory));
  return {
    queue: () => api[`cufftExec${type}`](plan, from, to, cufft.constants.CUFFT_FORWARD),
    /** The inverse of a complex transform, in place in `y`. */
    queueBack: () => api[`cufftExec${type}`](plan, to, to, cufft.constants.CUFFT_INVERSE),
    dispose: () => api.cufftDestroy(plan),
  };
}

function finish(device: GpuDevice, ...commands: Command[]): void {
  for (const command of [...commands, { kind: "wait" } as const]) device.perform(command);
}

/** Makes sides that queue their work `calls` times, wait once, and leave their answer in `y`. */
function contendersFor(
  device: GpuDevice,
  y: DeviceArray,
  errorOf: (data: FloatArray) => number,
  calls = 1,
) {
  return (name: string, queue: () => unknown): Contender => ({
    name,
    run() {
      for (let call = 0; call < calls; call++) queue();
      synchronize(device);
    },
    error() {
      const error = errorOf(y.read().data);
      // The next side must not find the answer in place.
      finish(device, { kind: "clear", memory: y.memory });
      return error;
    },
  });
}

function disposeAll(...all: (undefined | Missing | { dispose(): unknown })[]): void {
  for (const each of all) if (each !== undefined && "dispose" in each) each.dispose();
}

/**
 * Out of place, with one wait after so many `calls`. Axes that are not the last ones are single
 * passes, measured against bandwidth only.
 */
export function onDevice(device: GpuDevice, problem: Shape, calls = 1): Comparison {
  const { shape, axes, dtype } = problem;
  const host = noise(dtype, shape, 1);
  const { spectrumShape, errorOf, tolerance } = referenceOf(host, problem);
  const [x, y] = [toDevice(host, device), new DeviceArray(device, complexOf(dtype), spectrumShape)];
  const contender = contendersFor(device, y, errorOf, calls);
  const plan = planFft({ shape, dtype, axes, real: !isComplex(dtype), device });
  const peer = axes.at(-1) === shape.length - 1 ? planCufft(device, problem, x, y) : undefined;
  return {
    ours: contender("manycore", () => plan.run(x, y)),
    peers: peer === undefined ? [] : ["missing" in peer ? peer : contender("cuFFT", peer.queue)],
    tolerance,
    // One pass for each axis.
    bytes: calls * axes.length * (x.memory.byteLength + y.memory.byteLength),
    dispose: () => disposeAll(x, y, peer),
  };
}

const multiply = fuse(({ a, b }) => a.mul(b));

/** Circular and complex, with a kept filter. cuFFT's two transforms have a formula between them. */
export function convolution(device: GpuDevice, problem: Shape): Comparison {
  const { shape, axes, dtype } = problem;
  const signal = noise(dtype, shape, 1);
  const filter = noise(
    dtype,
    shape.map(() => 9),
    2,
  );
  const options = { shape, mode: "circular" } as const;
  const expected = planConvolution(filter, options).run(signal).data;
  const [x, y] = [toDevice(signal, device), new DeviceArray(device, dtype, shape)];
  const contender = contendersFor(device, y, (data) => relativeError(data, expected));
  const plan = planConvolution(filter, { ...options, device });
  const spectrum = toDevice(fftn(filter, { shape, axes, norm: "forward" }), device);
  const peer = planCufft(device, problem, x, y);
  const peers = [
    "missing" in peer
      ? peer
      : contender("cuFFT and a product", () => {
          peer.queue();
          multiply({ a: y, b: spectrum }, { out: y });
          peer.queueBack();
        }),
  ];
  return {
    ours: contender("manycore", () => plan.run(x, { out: y })),
    peers,
    tolerance: 20 * roundoffOf(expected),
    dispose: () => disposeAll(x, y, spectrum, peer),
  };
}

/** Complex transforms from host memory to host memory. */
function hostSetUp(device: GpuDevice, problem: Shape, memory?: number) {
  const { shape, axes, dtype } = problem;
  const [x, y] = [0, 1].map(() => pinnedArray(dtype, shape, device));
  fillWithNoise(x.data, 1);
  const { errorOf, tolerance } = referenceOf(x, problem);
  const plan = planFft({ shape, dtype, axes, device, memory });
  const errorIn = (data: FloatArray) => (): number => {
    const result = errorOf(data);
    data.fill(0);
    return result;
  };
  const ours = (from: NdArray, to: NdArray): Contender => {
    return { name: "manycore", run: () => void plan.run(from, to), error: errorIn(to.data) };
  };
  const buffers = [0, 1].map(() => new DeviceArray(device, dtype, shape));
  const dispose = (): void => [x, y, ...buffers].forEach((array) => array.dispose());
  return { x, y, buffers, ours, errorIn, tolerance, dispose };
}

/** The peer's arrays are pinned either way. */
export function fromHost(device: GpuDevice, problem: Shape, isPinned: boolean): Comparison {
  const { x, y, buffers, ours, errorIn, tolerance, dispose } = hostSetUp(device, problem);
  const [from, to] = isPinned
    ? [x, y]
    : [x, y].map((each) => ({ ...each, data: each.data.slice() }));
  const peer = planCufft(device, problem, buffers[0], buffers[1]);
  if ("missing" in peer) return { ours: ours(from, to), peers: [peer], tolerance, dispose };
  const run = (): void => {
    device.perform({ kind: "copy", from: x.data, to: buffers[0].memory });
    peer.queue();
    finish(device, { kind: "copy", from: buffers[1].memory, to: y.data });
  };
  return {
    ours: ours(from, to),
    peers: [{ name: "pinned copies and cuFFT", run, error: errorIn(y.data) }],
    tolerance,
    dispose: () => (peer.dispose(), dispose()),
  };
}

/** With an eighth of the array on the device. The peers only move the data, so 0.8× is 80% of the link. */
export function streamed(device: GpuDevice, problem: Shape, byteLength: number): Comparison {
  const { x, y, buffers, ours, tolerance, dispose } = hostSetUp(device, problem, byteLength / 8);
  const link = (name: string, stream: number): Contender => {
    const up = { kind: "copy", from: x.data, to: buffers[0].memory } as const;
    const down = { kind: "copy", from: buffers[1].memory, to: y.data, stream } as const;
    return { name, run: () => finish(device, up, down, up, down), error: () => 0 };
  };
  const peers = [link("two round trips, both ways at once", 1), link("one way at a time", 0)];
  return { ours: ours(x, y), peers, tolerance, dispose, rounds: 3 };
}
