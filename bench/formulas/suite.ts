/** Formulas beside numexpr, and whole time steps beside NumPy and JAX or, on a GPU, CuPy. */
import { tabulate } from "../../src/array/arithmetic.ts";
import { arrayClassOf, bytesOf, type RealDType } from "../../src/array/dtype.ts";
import type { Device } from "../../src/device/index.ts";
import { fuse, realArray, type Value, type Values } from "../../src/index.ts";
import { hasThreadGroups } from "../../src/kernel/index.ts";
import type { Case, Comparison, Contender, Suite } from "../case.ts";
import { relativeError, roundoffOf } from "../error.ts";
import { fillWithNoise } from "../noise.ts";
import { missingModule, Scipy } from "../peers/scipy.ts";
import { runModuleCold } from "../process.ts";
import { compareSteps } from "./taylor-green.ts";

interface Sample {
  readonly ours: (values: Values) => Value;
  readonly numexpr: string;
  readonly plain: (x: number, y: number) => number;
  /** Read or written. */
  readonly arrays: number;
}

const light: Record<string, Sample> = {
  axpy: {
    ours: ({ a, x, y }) => a.mul(x).add(y),
    numexpr: "a * x + y",
    plain: (x, y) => a * x + y,
    arrays: 3,
  },
  scale: { ours: ({ a, x }) => x.mul(a), numexpr: "x * a", plain: (x) => x * a, arrays: 2 },
  select: {
    ours: ({ x, y }) => x.gt(y).select(x.sub(y), y.abs2()),
    numexpr: "where(x > y, x - y, y * y)",
    plain: (x, y) => (x > y ? x - y : y * y),
    arrays: 3,
  },
};
const heavy: Record<string, Sample> = {
  wave: {
    ours: ({ x, y }) => x.abs2().neg().exp().mul(y.mul(10).sin()),
    numexpr: "exp(-x * x) * sin(10 * y)",
    plain: (x, y) => Math.exp(-x * x) * Math.sin(10 * y),
    arrays: 3,
  },
  mish: {
    ours: ({ x }) => x.mul(x.exp().add(1).log().tanh()),
    numexpr: "x * tanh(log(exp(x) + 1))",
    plain: (x) => x * Math.tanh(Math.log(Math.exp(x) + 1)),
    arrays: 2,
  },
  polar: {
    ours: ({ x, y }) => x.abs().pow(y.abs()).mul(y.atan2(x)),
    numexpr: "abs(x) ** abs(y) * arctan2(y, x)",
    plain: (x, y) => Math.abs(x) ** Math.abs(y) * Math.atan2(y, x),
    arrays: 3,
  },
};
const a = 1.5;
/** Elements at the start of each answer that are checked. */
const checked = 4096;

async function compare(
  sample: Sample,
  dtype: RealDType,
  length: number,
  device: Device,
  threads: number,
): Promise<Comparison> {
  const [x, y, out] = [1, 2, 3].map((seed) =>
    fillWithNoise(new (arrayClassOf(dtype))(length), seed),
  );
  const formula = fuse(sample.ours);
  const places = tabulate(
    Math.min(length, checked),
    (i) => (i * Math.ceil((length - 1) / checked)) % length,
  );
  const expected = places.map((i) => sample.plain(x[i], y[i]));
  const ours = {
    name: "manycore",
    run: () => void formula({ a, x, y }, { out, device, threads }),
    error: () =>
      relativeError(
        places.map((i) => out[i]),
        expected,
      ),
  };
  const comparison = {
    ours,
    tolerance: 20 * roundoffOf(x),
    bytes: sample.arrays * length * bytesOf(dtype),
  };
  const missing = missingModule("numexpr", "numexpr");
  if (missing !== undefined) return { ...comparison, peers: [missing] };

  const python = new Scipy();
  await python.giveAll({ x: realArray(x), y: realArray(y), out: realArray(out) });
  await python.execute(
    `import numexpr; numexpr.set_num_threads(${threads}); a = np.${dtype}(${a})`,
  );
  await python.execute(`places = [${places.join()}]; expected = np.array([${expected.join()}])`);
  const peer: Contender = {
    ...(await python.contender(`numexpr.evaluate("${sample.numexpr}", out=out)`)),
    name: "numexpr",
    error: () =>
      python.evaluate("np.linalg.norm(out[places] - expected) / np.linalg.norm(expected)"),
  };
  return { ...comparison, peers: [peer], dispose: () => python.dispose() };
}

function squaredDistance(length: number, device: Device, threads: number): Comparison {
  const [x, y] = [1, 2].map((seed) => fillWithNoise(new Float64Array(length), seed));
  const out = { data: new Float64Array(1), dtype: "float64", shape: [] } as const;
  const distance = fuse(({ x, y }) => x.sub(y).abs2().sum());
  const ours = {
    name: "manycore",
    run: () => void distance({ x, y }, { out, device, threads }),
    error: () => relativeError(out.data, [x.reduce((sum, each, i) => sum + (each - y[i]) ** 2, 0)]),
  };
  return { ours, peers: [], tolerance: 1e-10, bytes: 2 * x.byteLength };
}

/** A fresh process with an empty cache of kernels: from `fuse` to the first result. */
function firstCall({ ours, plain }: Sample, device: Device): Comparison {
  const program = `import { fuse } from "manycore";
    const x = new Float64Array(1000).fill(0.5), start = performance.now();
    const { data } = fuse(${String(ours)})({ a: ${a}, x, y: x }, { device: "${device.name}" });
    console.log(JSON.stringify([(performance.now() - start) / 1000, data[999]]));`;
  let last = NaN;
  const run = (): number => {
    const [seconds, value] = runModuleCold<number[]>(program);
    last = value;
    return seconds;
  };
  const error = (): number => relativeError([last], [plain(0.5, 0.5)]);
  return { ours: { name: "manycore", run, error }, peers: [], tolerance: 1e-15 };
}

export const formulaSuite: Suite = ({ device }) => {
  const steps = (prefix: string, sides: number[]): Case[] =>
    sides.map((side) => ({
      name: `${prefix}taylor-green ${side}x${side}x${side}`,
      setUp: (threads) => compareSteps(side, device, threads),
    }));
  if (hasThreadGroups(device.target))
    return steps("gpu ", device.freeBytes() >= 2 ** 34 ? [128, 256] : [32]);
  const large = (weight: string, samples: Record<string, Sample>, bytes: number): Case[] =>
    Object.entries(samples).flatMap(([name, sample]) =>
      (["float32", "float64"] as const).map((dtype) => ({
        name: `formula ${weight} ${name} ${bytes / bytesOf(dtype)} ${dtype}`,
        group: `formula ${weight}`,
        setUp: (threads: number) => compare(sample, dtype, bytes / bytesOf(dtype), device, threads),
      })),
    );
  return [
    ...large("light", light, 2 ** 28),
    {
      name: `formula light sum ${2 ** 25} float64`,
      setUp: (threads) => squaredDistance(2 ** 25, device, threads),
    },
    ...large("heavy", heavy, 2 ** 24),
    {
      name: "formula small axpy 100 float64",
      setUp: (threads) => compare(light.axpy, "float64", 100, device, threads),
    },
    { name: "formula first call axpy", setUp: () => firstCall(light.axpy, device) },
    { name: "formula first call wave", setUp: () => firstCall(heavy.wave, device) },
    ...steps("", [96, 128]),
  ];
};
