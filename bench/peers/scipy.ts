/** SciPy in a child process, which times itself. MANYCORE_PYTHON names the interpreter. */
import { spawn, spawnSync } from "node:child_process";
import { createInterface } from "node:readline";
import type { Missing } from "../case.ts";

export const python = process.env.MANYCORE_PYTHON ?? "python3";

let isInstalled: boolean | undefined;

export function missingScipy(): Missing | undefined {
  isInstalled ??= spawnSync(python, ["-c", "import scipy"]).status === 0;
  if (isInstalled) return undefined;
  return { name: "SciPy", missing: "set MANYCORE_PYTHON to a Python that has it" };
}

/** Each line is a statement and a count. The answer is the mean time of that many runs. */
const server = `
import json, sys, timeit
import numpy as np, scipy.fft, scipy.linalg, scipy.signal
for line in sys.stdin:
    statement, count = json.loads(line)
    seconds = timeit.timeit(statement, number=count, globals=globals()) / count if count else exec(statement)
    print(seconds or 0, flush=True)
`;

/** The child ends when this process does. */
export class Scipy {
  readonly #child = spawn(python, ["-c", server], { stdio: ["pipe", "pipe", "inherit"] });
  readonly #answers = createInterface(this.#child.stdout)[Symbol.asyncIterator]();

  /** Runs a statement once, and keeps the names that it binds. */
  async execute(statement: string): Promise<void> {
    await this.time(statement, 0);
  }

  async time(statement: string, count: number): Promise<number> {
    this.#child.stdin.write(`${JSON.stringify([statement, count])}\n`);
    const { value, done } = await this.#answers.next();
    if (done) throw new Error(`SciPy failed on ${statement}`);
    return Number(value);
  }
}
