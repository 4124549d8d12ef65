/** Finds the routines of the FFT by planning many transforms, and running none. */
import { sum, tabulate } from "../../array/arithmetic.ts";
import { arrayClassOf, complexOf, type DType, type RealDType } from "../../array/dtype.ts";
import type { NdArray } from "../../array/ndarray.ts";
import type { Dispatch } from "../../device/device.ts";
import type { Device, DeviceOptions } from "../../device/index.ts";
import { convolve, dctn, dstn, fftn, idctn, ifftn, irfftn, rfftn } from "../../fft/index.ts";
import { fftshift, nextFastLength } from "../../fft/index.ts";
import { hasThreadGroups } from "../../kernel/index.ts";
import { istft, stft } from "../../signal/index.ts";

/** Elements. A GPU gives a larger transform a kernel for its length, and those are too many. */
const largest = { cpu: 2 ** 24, gpu: 2 ** 12 };
/** Few shapes are larger than this, and those have quick lengths, since their tables take long. */
const modest = 2 ** 17;

const frameSizes = [64, 128, 256, 320, 400, 480, 512, 800, 960, 1024, 2048, 4096, 8192];

/** The dispatches that `calls` would need, which are given a device that only notes them. */
export function dispatchesOf(device: Device, calls: (device: Device) => void): Dispatch[] {
  const dispatches: Dispatch[] = [];
  calls({
    name: device.name,
    description: device.description,
    target: device.target,
    sharesHostMemory: true,
    freeBytes: () => device.freeBytes(),
    allocate: (byteLength) => device.allocate(byteLength, "device"),
    prepare: (each) => (dispatches.push(...each), each),
    shortcut: () => () => true,
    perform() {},
    performAsync: async () => {},
  });
  return dispatches;
}

/** Every kind of transform, on shapes of one to three axes that are spread evenly in logarithm. */
export function transformMany(
  real: RealDType,
  options: DeviceOptions & { device: Device },
  shapeCount = 1000,
): void {
  const complex = complexOf(real);
  const most = hasThreadGroups(options.device.target) ? largest.gpu : largest.cpu;
  const data = new (arrayClassOf(real))(2 * most);
  const array = (dtype: DType, shape: number[]): NdArray => ({ data, dtype, shape });
  for (let i = 0; i < shapeCount; i++) {
    const shape = shapeAt(i, most);
    const [x, z] = [array(real, shape), array(complex, shape)];
    const each = { ...options, axes: [[-1], [0], undefined][Math.floor(i / 3) % 3] };
    for (const transform of [fftn, ifftn]) transform(z, each);
    irfftn(rfftn(x, each), { ...each, shape: each.axes?.map((axis) => shape.at(axis)!) ?? shape });
    const filter = shape.map((length) => Math.ceil(length ** spread(i, 7)));
    const others = [
      () => [dctn(x, each), idctn(x, each)],
      () => [dctn(x, { ...each, type: 1 }), dstn(x, { ...each, type: 1 })],
      () => [dstn(x, each), dstn(x, { ...each, type: 3 }), dctn(x, { ...each, type: 4 })],
      () => [fftn(x, each), rfftn(x, { ...each, norm: "ortho" }), fftshift(z, options)],
      () => convolve(x, array(real, filter), options),
      () => convolve(x, array(real, filter), { ...options, mode: "same" }),
      () => convolve(z, array(complex, filter), options),
    ];
    others[i % others.length]();
  }
  const audio = array(real, [most / 16]);
  for (const size of frameSizes.filter((size) => size <= most / 16)) {
    stft(audio, { ...options, size, power: true });
    istft(stft(audio, { ...options, size }), options);
  }
}

function shapeAt(i: number, most: number): number[] {
  const weights = tabulate(1 + (i % 3), (axis) => 0.2 + spread(i, [3, 5, 11][axis]));
  const isLarge = i % 16 === 0 && most > modest;
  const [from, to] = isLarge
    ? [modest, most / 2]
    : [2 ** weights.length, Math.min(modest, most / 2)];
  const bits = Math.log2(from * (to / from) ** spread(i, 2)) - weights.length;
  const total = sum(weights);
  const shape = weights.map((weight) => Math.round(2 ** (1 + (bits * weight) / total)));
  return i % 2 === 0 ? shape.map((length) => nextFastLength(length)) : shape;
}

/** Weyl's sequence, which fills (0, 1) evenly, and independently for each prime. */
function spread(i: number, prime: number): number {
  return ((i + 1) * Math.sqrt(prime)) % 1;
}
