import { product, tabulate } from "../../src/array/arithmetic.ts";
import { bytesOf, type DType, type RealDType } from "../../src/array/dtype.ts";
import { leastSmoothLength } from "../../src/fft/math/lengths.ts";
import { randomSource } from "../../test/support/random.ts";
import type { Case, Suite } from "../case.ts";
import { compareConvolution } from "./convolution.ts";
import { compareTransform, type Work } from "./transforms.ts";

type Shaped = Pick<Work, "shape" | "axes">;

const cube = (side: number, rank: number): Shaped => ({ shape: tabulate(rank, () => side) });

const large: Shaped[] = [
  ...[2 ** 22, 2 ** 26, 10 ** 7].map((length) => cube(length, 1)),
  ...[cube(4096, 2), cube(6000, 2), cube(256, 3), cube(360, 3), cube(512, 3)],
  { shape: [16384, 1024], axes: [1] },
];

const smallLengths = [
  ...[256, 512, 1024, 4096, 16384, 65536, 2 ** 18],
  ...[360, 1000, 2187, 6000, 44100, 100000],
  ...[257, 1009, 10007, 65537],
];

/** Shapes of about ten million points, with no prime factor above 7. */
function randomShapes(seed: number): Shaped[] {
  const random = randomSource(seed);
  const near = (length: number): number =>
    leastSmoothLength(Math.round(length * (0.6 + random())), [2, 3, 5, 7]);
  return [1, 2, 3].map((rank) => ({ shape: tabulate(rank, () => near(1e7 ** (1 / rank))) }));
}

/** Complex transforms of several axes work in place, which the peers do best. */
function inEveryDType({ shape, axes }: Shaped): Work[] {
  return (["complex128", "complex64", "float64", "float32"] as DType[]).map((dtype) => {
    const isComplex = dtype.startsWith("complex");
    return {
      kind: isComplex ? "fft" : "rfft",
      dtype,
      shape,
      axes,
      isInPlace: isComplex && shape.length > 1,
    };
  });
}

const otherLarge: Work[] = [cube(2 ** 22, 1), cube(4096, 2), cube(256, 3)].flatMap(({ shape }) => [
  { kind: "irfft", dtype: "float64", shape },
  { kind: "fft", dtype: "complex128", shape, isInPlace: shape.length === 1 },
]);

const trigonometric: Work[] = [
  { kind: "dct2", dtype: "float64", ...cube(2048, 2) },
  { kind: "dct3", dtype: "float32", ...cube(3000, 2) },
  { kind: "dct4", dtype: "float64", ...cube(2000, 2) },
  { kind: "dct2", dtype: "float64", ...cube(256, 3) },
  { kind: "dst1", dtype: "float64", ...cube(255, 3) },
  { kind: "dst2", dtype: "float32", ...cube(200, 3) },
];

const convolutions: { dtype: RealDType; shapes: [number[], number[]] }[] = [
  {
    dtype: "float64",
    shapes: [
      [2000, 2000],
      [49, 49],
    ],
  },
  {
    dtype: "float32",
    shapes: [
      [1024, 1024],
      [1024, 1024],
    ],
  },
  {
    dtype: "float64",
    shapes: [
      [128, 128, 128],
      [65, 65, 65],
    ],
  },
  { dtype: "float64", shapes: [[10 ** 6], [48577]] },
];

export const fftSuite: Suite = ({ device, seed }) => {
  const caseOf = (group: string, work: Work, threads?: number): Case => {
    const { kind, shape, axes, dtype, isInPlace } = work;
    const remarks = [axes && `axes ${axes}`, dtype, isInPlace && "in place"].filter(Boolean);
    return {
      name: `${group}: ${kind} ${shape.join("x")} ${remarks.join(" ")}`,
      group,
      threads,
      isLong: product(shape) * bytesOf(dtype) > 2 ** 28,
      setUp: (count) => compareTransform(work, device, count),
    };
  };
  return [
    ...[...large, ...randomShapes(seed)]
      .flatMap(inEveryDType)
      .map((work) => caseOf("fft large", work)),
    ...otherLarge.map((work) => caseOf("fft other", work)),
    ...smallLengths
      .flatMap((n) => inEveryDType(cube(n, 1)))
      .map((work) => caseOf("fft small", work, 1)),
    ...convolutions.map(({ dtype, shapes }) => ({
      name: `fft convolve: ${shapes.map((shape) => shape.join("x")).join(" by ")} ${dtype}`,
      group: "fft convolve",
      setUp: (threads: number) => compareConvolution(dtype, shapes, device, threads),
    })),
    ...trigonometric.map((work) => caseOf("fft dct", work)),
  ];
};
