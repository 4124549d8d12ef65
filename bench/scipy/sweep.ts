/** Every public function beside SciPy, on shapes and layouts that `--seed` draws. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bytesOf } from "../../src/array/dtype.ts";
import { checkArray } from "../../src/array/ndarray.ts";
import { packedData } from "../../src/device/index.ts";
import { readNpy, writeNpy } from "../../src/io/index.ts";
import { randomSource } from "../../test/support/random.ts";
import type { Case, Comparison, Settings } from "../case.ts";
import { relativeError } from "../error.ts";
import { missingScipy, Scipy } from "../peers/scipy.ts";
import { Draw, drawers, type Call } from "./calls.ts";

const sizes = [300, 5000, 1e5, 2e6];

export function sweepCases({ device, seed }: Settings): Case[] {
  const random = randomSource(seed);
  return Object.entries(drawers).flatMap(([name, drawer]) =>
    sizes.map((size) => {
      const draw = new Draw(randomSource(Math.floor(random() * 2 ** 31)));
      const precision = draw.pick(["float32", "float64"]);
      const call = { ...drawer(draw, size, precision), precision };
      const setUp = (threads: number): Promise<Comparison> => compare(call, { device, threads });
      return {
        name: `sweep ${name} ${call.title}`,
        group: "sweep against SciPy",
        isLong: true,
        setUp,
      };
    }),
  );
}

let scipy: Scipy | undefined;

async function compare(
  call: Call,
  options: Pick<Settings, "device"> & { threads: number },
): Promise<Comparison> {
  const missing = missingScipy();
  if (missing !== undefined) throw new Error(`the sweep needs SciPy: ${missing.missing}`);
  const python = (scipy ??= new Scipy());
  const folder = mkdtempSync(join(tmpdir(), "manycore-bench-"));
  const path = join(folder, "array.npy");
  const arrays = call.arrays();
  for (const [name, array] of Object.entries(arrays)) {
    const { data, dtype, shape, stride, offset } = checkArray(array, name);
    await writeNpy(path, data);
    const strides = stride.map((step) => step * bytesOf(dtype));
    const view = `[${shape}], "${dtype}", np.load(${JSON.stringify(path)}), ${offset * bytesOf(dtype)}, [${strides}]`;
    await python.execute(`${name} = np.ndarray(${view})`);
  }
  await python.execute(`threads = ${options.threads}\n${call.scipySetUp ?? ""}`);
  await python.execute(`np.save(${JSON.stringify(path)}, ${call.scipy})`);
  const expected = (await readNpy(path)).data;
  rmSync(folder, { recursive: true });

  const run = call.ours(arrays, options);
  const count = Math.ceil(0.01 / (await python.time(call.scipy, 1)));
  return {
    ours: {
      name: "manycore",
      run: () => void run(),
      error: () => relativeError(packedData(checkArray(run(), "result")), expected),
    },
    // SciPy's answer is the reference. Each of its samples is a batch that it times itself.
    peers: [
      { name: "SciPy", run: () => python.time(call.scipy, count), isBatch: true, error: () => 0 },
    ],
    tolerance: call.precision === "float32" ? 1e-4 : 1e-11,
  };
}
