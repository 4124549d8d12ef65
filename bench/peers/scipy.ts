/** SciPy in a child process, which times itself. MANYCORE_PYTHON names the interpreter. */
import { spawn, spawnSync } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { memoize } from "../../src/array/bounded-cache.ts";
import { bytesOf } from "../../src/array/dtype.ts";
import { checkArray, type NdArray } from "../../src/array/ndarray.ts";
import { writeNpy } from "../../src/io/index.ts";
import type { Contender, Missing } from "../case.ts";
import { scratchFolder } from "../scratch.ts";

export const python = process.env.MANYCORE_PYTHON ?? "python3";

const canImport = memoize(16, (module: string) => {
  return spawnSync(python, ["-c", `import scipy, ${module}`]).status === 0;
});

/** A peer that is a Python module, and runs beside SciPy. */
export function missingModule(name: string, module: string): Missing | undefined {
  if (canImport(module)) return undefined;
  const needed = [...new Set([module, "scipy"])].join(" and ");
  return { name, missing: `set MANYCORE_PYTHON to a Python that has ${needed}` };
}

export function missingScipy(): Missing | undefined {
  return missingModule("SciPy", "scipy");
}

/** For a case whose answer only SciPy can check. */
export function requireScipy(): void {
  const missing = missingScipy();
  if (missing !== undefined) throw new Error(`this needs SciPy: ${missing.missing}`);
}

/** Each line is a statement and a count. The answer is the mean time of that many runs. */
const server = `
import json, sys, timeit
import numpy as np, scipy.fft, scipy.linalg, scipy.signal
for line in sys.stdin:
    statement, count = json.loads(line)
    seconds = timeit.timeit(statement, number=count, globals=globals()) / count if count else exec(statement)
    print(seconds or globals().pop("answer", 0), flush=True)
`;

/** The child ends when this process does. */
export class Scipy {
  readonly #child = spawn(python, ["-c", server], { stdio: ["pipe", "pipe", "inherit"] });
  readonly #answers = createInterface(this.#child.stdout)[Symbol.asyncIterator]();

  /** Runs a statement once, and keeps the names that it binds. */
  async execute(statement: string): Promise<void> {
    await this.time(statement, 0);
  }

  /** The value of an expression, which is a number. */
  evaluate(expression: string): Promise<number> {
    return this.time(`answer = float(${expression})`, 0);
  }

  dispose(): void {
    this.#child.stdin.end();
  }

  /** Binds `name` to a copy of an array that has the same strides, by way of a file in `folder`. */
  async give(name: string, array: NdArray, folder: string): Promise<void> {
    const { data, dtype, shape, stride, offset } = checkArray(array, name);
    const path = join(folder, "given.npy");
    await writeNpy(path, data);
    const [start, ...steps] = [offset, ...stride].map((elements) => elements * bytesOf(dtype));
    const memory = `np.load(${JSON.stringify(path)})`;
    await this.execute(
      `${name} = np.ndarray([${shape}], "${dtype}", ${memory}, ${start}, [${steps}])`,
    );
  }

  async giveAll(arrays: Record<string, NdArray>): Promise<void> {
    const { folder, dispose } = scratchFolder();
    for (const [name, array] of Object.entries(arrays)) await this.give(name, array, folder);
    dispose();
  }

  /** A side whose answer is the reference. Each of its samples is a batch of about 10 ms. */
  async contender(statement: string): Promise<Contender> {
    const count = Math.ceil(0.01 / (await this.time(statement, 1)));
    return { name: "SciPy", run: () => this.time(statement, count), isBatch: true, error: () => 0 };
  }

  async time(statement: string, count: number): Promise<number> {
    this.#child.stdin.write(`${JSON.stringify([statement, count])}\n`);
    const { value, done } = await this.#answers.next();
    if (done) throw new Error(`SciPy failed on ${statement}`);
    return Number(value);
  }
}
