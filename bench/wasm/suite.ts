/** The wasm device against npm's FFTs, from a caller's array to a caller's array. */
import { tabulate } from "../../src/array/arithmetic.ts";
import { arrayClassOf, type ComplexDType, type FloatArray } from "../../src/array/dtype.ts";
import { complexArray, planFft } from "../../src/index.ts";
import { uniform } from "../../test/support/random.ts";
import type { Case, Comparison, Contender, Suite } from "../case.ts";
import { fftJs, pffft, type Transform } from "./peers.ts";

const exponents = tabulate(11, (i) => 10 + i);

/** The peers have one thread. So do we on a page's main thread, which the second group stands for. */
export const wasmSuite: Suite = () =>
  [undefined, 1].flatMap((threads) =>
    (["complex128", "complex64"] as const).flatMap((dtype) => {
      const kind = `${dtype} ${threads === 1 ? "serial" : "threaded"}`;
      return exponents.map((exponent): Case => ({
        name: `wasm 2^${exponent} ${kind}`,
        group: `wasm ${kind}`,
        threads,
        setUp: (count) => compare(2 ** exponent, dtype, count),
      }));
    }),
  );

async function compare(length: number, dtype: ComplexDType, threads: number): Promise<Comparison> {
  const floats = arrayClassOf(dtype);
  const x = floats.from(uniform(2 * length));
  const contender = (transform: Transform): Contender => {
    const out = new floats(2 * length);
    return { name: transform.name, run: transform.bind(x, out), error: () => sampledError(x, out) };
  };
  const plan = planFft({ shape: [length], dtype, device: "wasm", threads });
  const ours: Transform = {
    name: "manycore",
    bind(...data) {
      const [input, output] = data.map((each) => complexArray(each));
      return () => void plan.run(input, output);
    },
  };
  const isSingle = dtype === "complex64";
  return {
    ours: contender(ours),
    peers: [contender(isSingle ? await pffft(length) : fftJs(length))],
    tolerance: isSingle ? 1e-5 : 1e-12,
  };
}

/** The worst error in a few bins, against direct sums, over the size of a typical bin. */
function sampledError(x: FloatArray, spectrum: FloatArray): number {
  const length = x.length / 2;
  const errors = tabulate(6, (sample) => {
    const bin = (sample * 2654435761) % length;
    let [re, im] = [spectrum[2 * bin], spectrum[2 * bin + 1]];
    for (let j = 0; j < length; j++) {
      const angle = (-2 * Math.PI * ((j * bin) % length)) / length;
      re -= x[2 * j] * Math.cos(angle) - x[2 * j + 1] * Math.sin(angle);
      im -= x[2 * j] * Math.sin(angle) + x[2 * j + 1] * Math.cos(angle);
    }
    return Math.hypot(re, im);
  });
  return Math.max(...errors) / Math.sqrt(length);
}
