/** FFTs beside cuFFT, and beside bare copies over the link. The CPU's answer is the reference. */
import { product } from "../../src/array/arithmetic.ts";
import { complexOf, isComplex, type DType, type FloatArray } from "../../src/array/dtype.ts";
import type { GpuDevice } from "../../src/device/gpu/runtime.ts";
import { toDevice } from "../../src/call/index.ts";
import { DeviceArray, freshArray, type Command } from "../../src/device/index.ts";
import { fftn, pinnedArray, planFft, rfftn, type NdArray } from "../../src/index.ts";
import type { Comparison, Contender, Missing } from "../case.ts";
import { relativeError, roundoffOf } from "../error.ts";
import { fillWithNoise } from "../noise.ts";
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
    dispose: () => api.cufftDestroy(plan),
  };
}

function finish(device: GpuDevice, ...commands: Command[]): void {
  for (const command of [...commands, { kind: "wait" } as const]) device.perform(command);
}

/** Out of place. Axes that are not the last ones are single passes, measured against bandwidth only. */
export function onDevice(device: GpuDevice, problem: Shape): Comparison {
  const { shape, axes, dtype } = problem;
  const host = freshArray(device, dtype, shape, "zeros");
  fillWithNoise(host.data, 1);
  const { spectrumShape, errorOf, tolerance } = referenceOf(host, problem);
  const [x, y] = [toDevice(host, device), new DeviceArray(device, complexOf(dtype), spectrumShape)];
  const error = (): number => {
    const result = errorOf(y.read().data);
    // The next contender must not find the answer in place.
    finish(device, { kind: "clear", memory: y.memory });
    return result;
  };
  const plan = planFft({ shape, dtype, axes, real: !isComplex(dtype), device });
  const peer = axes.at(-1) === shape.length - 1 ? planCufft(device, problem, x, y) : undefined;
  const peers: (Contender | Missing)[] = [];
  if (peer !== undefined && "missing" in peer) peers.push(peer);
  else if (peer !== undefined)
    peers.push({ name: "cuFFT", run: () => (peer.queue(), finish(device)), error });
  return {
    ours: { name: "manycore", run: () => (plan.run(x, y), finish(device)), error },
    peers,
    tolerance,
    // One pass for each axis.
    bytes: axes.length * (x.memory.byteLength + y.memory.byteLength),
    dispose() {
      for (const each of [x, y, peer]) if (each !== undefined && "dispose" in each) each.dispose();
    },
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
