/** Whole jobs on signals, beside NumPy and SciPy or, on a GPU, CuPy. */
import { readFileSync } from "node:fs";
import { arrayClassOf, type RealDType } from "../../src/array/dtype.ts";
import type { Device } from "../../src/device/index.ts";
import { convolve, copy, fuse, getWindow, planConvolution, realArray } from "../../src/index.ts";
import { stft, synchronize, toDevice, type DeviceOptions, type NdArray } from "../../src/index.ts";
import { hasThreadGroups } from "../../src/kernel/index.ts";
import type { Case, Comparison, Contender, Suite } from "../case.ts";
import { relativeError, roundoffOf } from "../error.ts";
import { noise } from "../noise.ts";
import { missingModule, Scipy } from "../peers/scipy.ts";

const recipes = readFileSync(new URL("recipes.py", import.meta.url), "utf8");

interface Job {
  run(): void;
  result(): NdArray;
  /** The arrays that Python is given, and what it does with them before any timing. */
  readonly arrays: Record<string, NdArray>;
  readonly setUp?: string;
  /** The CPU's answer in double precision. Every side must match it, so the peers check it too. */
  readonly reference: NdArray;
  /** A Python expression for each peer. */
  readonly peers: Record<string, string>;
  /** The module that the peers need. */
  readonly module?: string;
}

async function compare(job: Job, threads: number): Promise<Comparison> {
  const { reference, module = "scipy" } = job;
  const error = (): number => relativeError(job.result().data, reference.data);
  const ours = { name: "manycore", run: job.run, error };
  const tolerance = 50 * roundoffOf(Object.values(job.arrays)[0].data);
  const missing = missingModule(Object.keys(job.peers)[0], module);
  if (missing !== undefined) return { ours, peers: [missing], tolerance };

  const python = new Scipy();
  await python.giveAll({ ...job.arrays, reference });
  await python.execute(recipes);
  await python.execute(`workers = scipy.fft.set_workers(${threads}); workers.__enter__()`);
  await python.execute(job.setUp ?? "");
  const peers: Contender[] = [];
  for (const [name, expression] of Object.entries(job.peers)) {
    const answer = module === "cupy" ? `${expression}.get()` : expression;
    const distance = `np.linalg.norm(${answer} - reference) / np.linalg.norm(reference)`;
    const error = (): Promise<number> => python.evaluate(distance);
    peers.push({ ...(await python.contender(expression)), name, error });
  }
  return { ours, peers, tolerance, dispose: () => python.dispose() };
}

function inDouble(x: NdArray): NdArray {
  return copy(x, { dtype: "float64" });
}

/** Ten minutes at 16 kHz. */
const samples = 600 * 16000;

function spectrogram(size: number, hop: number, device: Device, threads: number): Job {
  const x = noise("float32", [samples]);
  const onGpu = hasThreadGroups(device.target);
  const input = onGpu ? toDevice(x, device) : x;
  const options = { size, hop, power: true, device, threads };
  const out = stft(input, options);
  const shared = `x, window, ${hop}, ${threads}, out`;
  return {
    run() {
      stft(input, { ...options, out });
      synchronize(device);
    },
    result: () => ("read" in out ? out.read() : out),
    arrays: { x, window: getWindow("hann", size, { dtype: "float32" }) },
    reference: stft(inDouble(x), { size, hop, power: true }),
    ...(onGpu
      ? {
          module: "cupy",
          setUp: `run = cupy_spectrogram(x, window, ${hop})`,
          peers: { CuPy: "run()" },
        }
      : {
          setUp: "out = np.zeros(reference.shape, np.float32)",
          peers: {
            SciPy: `spectrogram(${shared})`,
            "SciPy in blocks": `blocked_spectrogram(${shared})`,
          },
        }),
  };
}

const quotient = fuse(({ a, b }) => a.div(b));
const times = fuse(({ a, b }) => a.mul(b));
const iterations = 3;

function deconvolver(image: NdArray, psf: NdArray, site: DeviceOptions = {}): () => NdArray {
  const [blur, blurBack] = [psf.data, psf.data.toReversed()].map((data) =>
    planConvolution({ ...psf, data }, { shape: image.shape, mode: "same", ...site }),
  );
  const [estimate, ratio, correction] = [1, 2, 3].map(() => copy(image));
  return () => {
    estimate.data.fill(0.5);
    for (let iteration = 0; iteration < iterations; iteration++) {
      blur.run(estimate, { out: ratio });
      quotient({ a: image, b: ratio }, { out: ratio, ...site });
      blurBack.run(ratio, { out: correction });
      times({ a: estimate, b: correction }, { out: estimate, ...site });
    }
    return estimate;
  };
}

/** `peer` names the recipe of the convolutions. Each side makes what it keeps of the filters beforehand. */
function richardsonLucy(peer: string, device: Device, threads: number): Job {
  const [image, psf] = [noise("float32", [64, 256, 256]), noise("float32", [31, 21, 21], 2)];
  for (const { data } of [image, psf]) data.forEach((value, i) => (data[i] = 1 + Math.abs(value)));
  const deconvolve = deconvolver(image, psf, { device, threads });
  return {
    run: () => void deconvolve(),
    result: deconvolve,
    arrays: { image, psf },
    setUp: `blurs = [${peer}(image.shape, h) for h in (psf, np.flip(psf))]`,
    reference: deconvolver(inDouble(image), inDouble(psf))(),
    peers: { SciPy: `richardson_lucy(image, *blurs, ${iterations})` },
  };
}

/** Each chunk is copied in behind the samples before it, as a stream's would be. */
function filteredStream(dtype: RealDType, chunk: number, device: Device, threads: number): Job {
  const [x, h, y] = [noise(dtype, [2 ** 23]), noise(dtype, [4097], 2), noise(dtype, [2 ** 23])];
  const past = h.data.length - 1;
  const recent = new (arrayClassOf(dtype))(past + chunk);
  const plan = planConvolution(h, { shape: [recent.length], mode: "valid", device, threads });
  return {
    run() {
      recent.fill(0);
      for (let start = 0; start < x.data.length; start += chunk) {
        recent.copyWithin(0, chunk);
        recent.set(x.data.subarray(start, start + chunk), past);
        plan.run(recent, { out: y.data.subarray(start, start + chunk) });
      }
    },
    result: () => y,
    arrays: { x, h },
    reference: realArray(convolve(inDouble(x), h).data.subarray(0, x.data.length)),
    peers: { oaconvolve: "scipy.signal.oaconvolve(x, h)[: len(x)]" },
  };
}

export const signalSuite: Suite = ({ device }) => {
  const caseOf = (name: string, jobOf: (threads: number) => Job): Case => ({
    name,
    setUp: (threads) => compare(jobOf(threads), threads),
  });
  const onGpu = hasThreadGroups(device.target);
  const spectrograms = Object.entries({ 400: 160, 512: 128, 2048: 512 }).map(([size, hop]) =>
    caseOf(`${onGpu ? "gpu" : "signal"} spectrogram ${size} hop ${hop} float32`, (threads) =>
      spectrogram(Number(size), hop, device, threads),
    ),
  );
  if (onGpu) return spectrograms;
  return [
    ...spectrograms,
    ...["by_fftconvolve", "by_kept_spectrum"].map((peer) =>
      caseOf(`signal richardson-lucy 64x256x256 float32 ${peer}`, (threads) =>
        richardsonLucy(peer, device, threads),
      ),
    ),
    ...(["float32", "float64"] as const).flatMap((dtype) =>
      [8192, 65536].map((chunk) =>
        caseOf(`signal stream 4097 taps, chunks of ${chunk} ${dtype}`, (threads) =>
          filteredStream(dtype, chunk, device, threads),
        ),
      ),
    ),
  ];
};
