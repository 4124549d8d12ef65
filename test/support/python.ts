import { execFileSync, spawnSync } from "node:child_process";
import { describe } from "vitest";
import { reportMissing } from "./devices.ts";

const program = process.env.MANYCORE_PYTHON ?? "python3";

/** Runs Python statements in `cwd`, with `np` and `scipy` imported, and returns what they print. */
export function python(statements, cwd) {
  const source = `import numpy as np, scipy, scipy.fft\n${statements}`;
  return execFileSync(program, ["-c", source], { cwd, encoding: "utf8" }).trim();
}

/** Declares a suite whose oracle is NumPy and SciPy. MANYCORE_PYTHON names the interpreter. */
export function withScipy(title, suite) {
  describe(title, () => {
    if (spawnSync(program, ["-c", "import scipy"]).status === 0) suite();
    else reportMissing("SciPy", `${program} cannot import it; name another in MANYCORE_PYTHON`);
  });
}
