import { solveAll, transforms } from "./solvers.js";

/** The three solvers on the default device, and transforms on wasm whichever that is. */
export async function survey() {
  return { ...(await solveAll()), onWasm: await transforms("wasm") };
}
