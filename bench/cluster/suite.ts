/** The distributed FFT beside FFTW-MPI, with the result in its first layout and transposed. */
import { tabulate } from "../../src/array/arithmetic.ts";
import type { Box } from "../../src/array/box.ts";
import type { MpiCommunicator } from "../../src/cluster/mpi-communicator.ts";
import { complexArray, fft, planFft } from "../../src/index.ts";
import { uniform } from "../../test/support/random.ts";
import type { Case, Comparison, Contender, Settings, Suite } from "../case.ts";
import { relativeError } from "../error.ts";
import { alignedArray } from "../fft/arrays.ts";
import { missingFftwMpi, planFftwMpi } from "../peers/fftw-mpi.ts";

export const clusterSuite: Suite = (settings) => [
  exchange,
  ...[256, 512].flatMap((side) =>
    [false, true].map((transposed): Case => ({
      name: `mpi fft ${side}x${side}x${side} complex128${transposed ? " transposed" : ""}`,
      ranks: 2,
      isLong: side > 256,
      setUp: (threads, cluster) => compare(side, transposed, { ...settings, threads, cluster }),
    })),
  ),
];

/** The speed of the link, for the model of docs/clusters.md. */
const exchange: Case = {
  name: "mpi exchange of 64 MiB each way",
  ranks: 2,
  setUp(_, cluster) {
    const peer = 1 - cluster.rank;
    const [sent, received] = [cluster.rank, -1].map((mark) => new Float64Array(2 ** 18).fill(mark));
    const run = (): void => {
      for (let i = 0; i < 32; i++) {
        for (const each of [cluster.receive(peer, received), cluster.send(peer, sent)]) each.wait();
      }
    };
    const error = (): number => Math.abs(received[received.length - 1] - peer);
    return { ours: { name: "manycore", run, error }, peers: [], tolerance: 0 };
  },
};

function compare(
  side: number,
  transposed: boolean,
  { device, threads, cluster }: Settings & { threads: number; cluster: MpiCommunicator },
): Comparison {
  const plan = planFft({ shape: [side, side, side], transposed, cluster, device, threads });
  // The transform of an outer product is the outer product of three short transforms.
  const factors = tabulate(3, (axis) => uniform(2 * side, axis + 1));
  const spectra = factors.map((factor) => fft(complexArray(factor)).data);
  const original = outerProduct(factors, plan.inputBox);
  const [input, output] = [plan.inputBox, plan.outputBox].map(({ shape }) =>
    alignedArray("complex128", shape),
  );
  const reset = (): void => input.data.set(original);

  const ourResult = transposed ? output : input;
  const ours: Contender = {
    name: "manycore",
    reset,
    run: () => void plan.run(input, ourResult),
    error: () => relativeError(ourResult.data, outerProduct(spectra, plan.outputBox)),
  };
  const fftw = (name: string, result: typeof input): Contender => {
    const { run } = planFftwMpi(
      cluster,
      side,
      [input.data, result.data] as Float64Array[],
      transposed,
    );
    // FFTW's transposed result has its first two axes exchanged.
    const order = transposed ? [spectra[1], spectra[0], spectra[2]] : spectra;
    return {
      name,
      reset,
      run,
      error: () => relativeError(result.data, outerProduct(order, plan.inputBox)),
    };
  };
  const missing = missingFftwMpi();
  const peers = missing ? [missing] : [fftw("FFTW-MPI in place", input), fftw("FFTW-MPI", output)];
  // The engine optimises a plan's own code during its first few runs, on the rank's only core.
  return { ours, peers, tolerance: 1e-14, rounds: side > 256 ? 5 : 15 };
}

function outerProduct(factors: readonly ArrayLike<number>[], { start, shape }: Box): Float64Array {
  return factors.reduce<Float64Array>(
    (outer, factor, axis) => {
      const result = new Float64Array(outer.length * shape[axis]);
      for (let i = 0, at = 0; i < outer.length; i += 2) {
        for (let j = 2 * start[axis]; j < 2 * (start[axis] + shape[axis]); j += 2) {
          result[at++] = outer[i] * factor[j] - outer[i + 1] * factor[j + 1];
          result[at++] = outer[i] * factor[j + 1] + outer[i + 1] * factor[j];
        }
      }
      return result;
    },
    Float64Array.of(1, 0),
  );
}
