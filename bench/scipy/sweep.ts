/** Every public function on arrays beside SciPy, on shapes and layouts that `--seed` draws. */
import { join } from "node:path";
import { checkArray } from "../../src/array/ndarray.ts";
import { packedData } from "../../src/call/index.ts";
import { getDevice, setOpened } from "../../src/device/select.ts";
import type { ArrayInput, DeviceOptions } from "../../src/index.ts";
import { readNpy } from "../../src/io/index.ts";
import { randomSource } from "../../test/support/random.ts";
import type { Case, Comparison, Settings } from "../case.ts";
import { relativeError } from "../error.ts";
import { requireScipy, Scipy } from "../peers/scipy.ts";
import { scratchFolder } from "../scratch.ts";
import { arrayDrawers } from "./array-calls.ts";
import { bandedDrawers } from "./banded-calls.ts";
import { copyDrawers, viewDrawers } from "./copy-calls.ts";
import { Draw, type Call } from "./draw.ts";
import { fftDrawers } from "./fft-calls.ts";
import { formulaDrawers } from "./formula-calls.ts";
import { signalDrawers } from "./signal-calls.ts";
import { poissonBatchDrawers, solverDrawers } from "./solver-calls.ts";

/** Each size is drawn from between two of these. */
const bounds = [100, 2000, 3e4, 4e5, 4e6];
/** New groups go last, so that a seed still draws the same cases for the others. */
const groups = {
  FFT: fftDrawers,
  solvers: solverDrawers,
  "arrays and files": arrayDrawers,
  "banded solvers": bandedDrawers,
  "Poisson batches": poissonBatchDrawers,
  copies: copyDrawers,
  views: viewDrawers,
  formulas: formulaDrawers,
  signals: signalDrawers,
};

export function sweepCases({ device, seed }: Settings): Case[] {
  const random = randomSource(seed);
  return Object.entries(groups).flatMap(([group, drawers]) =>
    Object.entries(drawers).flatMap(([name, drawer]) =>
      bounds.slice(1).map((most, band) => {
        const draw = new Draw(randomSource(Math.floor(random() * 2 ** 31)));
        const size = Math.round(most * (bounds[band] / most) ** draw.random());
        const precision = draw.pick(["float32", "float64"]);
        const call = drawer(draw, size, precision);
        const tolerance = call.tolerance ?? (precision === "float32" ? 1e-4 : 1e-11);
        return {
          name: `sweep ${name} ${call.title}`,
          group: `sweep of ${group}`,
          isLong: true,
          setUp: (threads) => compare(call, { device, threads }, tolerance),
        };
      }),
    ),
  );
}

let scipy: Scipy | undefined;

async function compare(call: Call, options: DeviceOptions, tolerance: number): Promise<Comparison> {
  requireScipy();
  const python = (scipy ??= new Scipy());
  const { folder, dispose } = scratchFolder();
  const arrays = Object.fromEntries(
    Object.entries(call.views).map(([name, view]) => [name, view.make()]),
  );
  await python.giveAll(arrays);
  await python.execute(`threads, folder = ${options.threads}, ${JSON.stringify(folder)}`);
  await python.execute(call.scipySetUp ?? "");
  await python.execute(`np.save(folder + "/answer.npy", ${call.scipyAnswer ?? call.scipy})`);
  const expected = (await readNpy(join(folder, "answer.npy"))).data;

  const peers = [await python.contender(call.scipy)];
  for (const [name, way] of Object.entries(call.otherWays ?? {})) {
    peers.push({ ...(await python.contender(way)), name });
  }

  // Copies and files take no device. They use the default, which is wasm where there is no compiler.
  const [usual, device] = [getDevice(), getDevice(options.device)];
  if (device.name === "wasm") setOpened("cpu", device);
  const run = call.ours(arrays, options, folder);
  const answer = async (): Promise<ArrayInput> =>
    (await call.answer?.(folder)) ?? ((await run()) as ArrayInput);
  return {
    ours: {
      name: "manycore",
      run,
      error: async () => relativeError(packedData(checkArray(await answer(), "answer")), expected),
    },
    peers,
    tolerance,
    dispose() {
      setOpened("cpu", usual);
      dispose();
    },
  };
}
