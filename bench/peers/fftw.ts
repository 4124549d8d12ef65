/** FFTW through its guru interface, planned with FFTW_MEASURE. MANYCORE_FFTW names its prefix. */
import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import koffi from "koffi";
import type { FloatArray } from "../../src/array/dtype.ts";
import type { Dimension } from "../../src/array/loop-nest.ts";
import { packedStride } from "../../src/array/ndarray.ts";
import type { Missing } from "../case.ts";
import { wisdomPath } from "./wisdom.ts";

/** The values of `fftw_r2r_kind` in fftw3.h. */
const realKinds = {
  r2hc: 0,
  hc2r: 1,
  hartley: 2,
  dct1: 3,
  dct3: 4,
  dct2: 5,
  dct4: 6,
  dst1: 7,
  dst3: 8,
  dst2: 9,
  dst4: 10,
};
export type FftwRealKind = keyof typeof realKinds;
const measure = 0;

export interface FftwProblem {
  /** A list makes it real to real, with one kind for each dimension. */
  readonly kind: "forward" | "inverse" | "realToComplex" | "complexToReal" | FftwRealKind[];
  /** Strides count elements of the input (`from`) and of the output (`to`). */
  readonly dimensions: readonly Dimension[];
  readonly batch?: readonly Dimension[];
  /** Planning overwrites both. They may be one array. "complexToReal" destroys its input. */
  readonly input: FloatArray;
  readonly output: FloatArray;
  readonly threads: number;
}

export interface FftwPlan {
  run(): void;
  dispose(): void;
}

/** The dimensions of a transform along `axes` between packed arrays. */
export function packedDimensions(
  shape: readonly number[],
  axes: readonly number[],
  inputShape = shape,
  outputShape = shape,
): Pick<FftwProblem, "dimensions" | "batch"> {
  const [from, to] = [inputShape, outputShape].map(packedStride);
  const all = shape.map((length, axis) => ({ length, from: from[axis], to: to[axis] }));
  return {
    dimensions: axes.map((axis) => all[axis]),
    batch: all.filter((_, axis) => !axes.includes(axis)),
  };
}

export function libraryPath(name: string): string {
  return join(process.env.MANYCORE_FFTW ?? "", "lib", `lib${name}.so`);
}

export function missingFftw(): Missing | undefined {
  if (process.env.MANYCORE_FFTW !== undefined && existsSync(libraryPath("fftw3"))) return undefined;
  return { name: "FFTW", missing: "set MANYCORE_FFTW to the prefix of a build with threads" };
}

/** One precision's library. Its wisdom is kept on disk, so each plan is measured once. */
class Library {
  readonly #main;
  readonly #threads;
  readonly #wisdom: string;

  constructor(private readonly prefix: "fftw" | "fftwf") {
    const name = prefix.replace("fftw", "fftw3");
    this.#main = koffi.load(libraryPath(name), { global: true });
    this.#threads = koffi.load(libraryPath(`${name}_threads`));
    this.#threads.func(`int ${prefix}_init_threads()`)();
    this.#wisdom = wisdomPath(name);
  }

  plan({ kind, dimensions, batch = [], input, output, threads }: FftwProblem): FftwPlan {
    const [name, extraType, ...extra] = Array.isArray(kind)
      ? ["r2r", "void*, ", Int32Array.from(kind, (each) => realKinds[each])]
      : kind === "forward" || kind === "inverse"
        ? ["dft", "int, ", kind === "forward" ? -1 : 1]
        : [kind === "realToComplex" ? "dft_r2c" : "dft_c2r", ""];
    const parameters = `int, void*, int, void*, void*, void*, ${extraType}unsigned int`;
    const planner = this.#function("void*", `plan_guru64_${name}`, parameters);
    const lists = [dimensions, batch].flatMap((list) => [
      list.length,
      BigInt64Array.from(
        [...list.flatMap(({ length, from, to }) => [length, from, to]), 0],
        BigInt,
      ),
    ]);

    this.#threads.func(`void ${this.prefix}_plan_with_nthreads(int)`)(threads);
    this.#importWisdom();
    const plan = planner(...lists, input, output, ...extra, measure);
    if (plan === null) throw new Error("FFTW has no plan for this problem");
    this.#exportWisdom();
    const [execute, destroy] = ["execute", "destroy_plan"].map((each) =>
      this.#function("void", each, "void*"),
    );
    // The plan knows the arrays only by address, so they are held here.
    const held = {
      input,
      output,
      run: () => void execute(plan),
      dispose: () => void destroy(plan),
    };
    return held;
  }

  #importWisdom(): void {
    this.#function("int", "import_wisdom_from_filename", "const char*")(this.#wisdom);
  }

  /** Other processes may have planned meanwhile, and may be reading. */
  #exportWisdom(): void {
    const draft = `${this.#wisdom}.${process.pid}`;
    this.#importWisdom();
    this.#function("int", "export_wisdom_to_filename", "const char*")(draft);
    renameSync(draft, this.#wisdom);
  }

  #function(result: string, name: string, parameters: string) {
    return this.#main.func(`${result} ${this.prefix}_${name}(${parameters})`);
  }
}

const libraries: { fftw?: Library; fftwf?: Library } = {};

export function planFftw(problem: FftwProblem): FftwPlan {
  const prefix = problem.input instanceof Float32Array ? "fftwf" : "fftw";
  return (libraries[prefix] ??= new Library(prefix)).plan(problem);
}
