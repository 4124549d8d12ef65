// Makes small calls of every kind, drops their arrays, and counts those that survive a collection.
import { setImmediate as turn } from "node:timers/promises";
import * as manycore from "manycore";

const device = process.argv[2];
const plan = manycore.planFft({ shape: [8], device });
const references = [];

function callEverything() {
  const array = (length, value = 1) => {
    const data = new Float64Array(length).fill(value);
    references.push(new WeakRef(data.buffer));
    return data;
  };
  const complex = () => manycore.complexArray(array(16));
  const matrix = { lower: array(8), diagonal: array(8, 4), upper: array(8) };
  for (let repeat = 0; repeat < 2; repeat++) {
    manycore.fft(complex(), { out: complex(), device });
    plan.run(complex(), complex());
    manycore.convolve(array(8), array(3), { out: array(10), device });
    manycore.solveTridiagonal(matrix, array(8), { out: array(8), device });
    manycore.solvePoisson(array(8), { boundary: "dirichlet", spacing: [array(8)], device });
  }
}

callEverything();
await turn();
globalThis.gc();
console.log(`${references.filter((each) => each.deref() !== undefined).length} arrays are alive`);
