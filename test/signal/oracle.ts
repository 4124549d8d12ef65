/** Has NumPy and SciPy evaluate many expressions in one process. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readNpy, writeNpy } from "../../src/io/index.ts";
import { python } from "../support/python.ts";

/** Each case is an expression, and the arrays that it names. They arrive in double precision. */
export async function evaluate(definitions, cases) {
  const folder = mkdtempSync(join(tmpdir(), "manycore-signal-"));
  try {
    const statements = ["import scipy.signal", definitions];
    for (const [i, { expression, arrays = {} }] of cases.entries()) {
      for (const [name, array] of Object.entries(arrays)) {
        await writeNpy(join(folder, `${name}${i}.npy`), array);
        statements.push(`${name} = np.load("${name}${i}.npy") * np.float64(1)`);
      }
      statements.push(`np.save("result${i}.npy", np.ascontiguousarray(${expression}))`);
    }
    python(statements.join("\n"), folder);
    return await Promise.all(cases.map((_, i) => readNpy(join(folder, `result${i}.npy`))));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** A value of JavaScript's as Python writes it. Lists become tuples. */
export function literal(value) {
  if (Array.isArray(value)) return `(${value.map(literal).join(", ")},)`;
  if (typeof value === "boolean") return value ? "True" : "False";
  return value === undefined ? "None" : JSON.stringify(value);
}
