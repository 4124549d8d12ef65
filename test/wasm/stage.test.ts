import fc from "fast-check";
import { expect, it } from "vitest";
import { tabulate } from "../../src/array/arithmetic.ts";
import {
  download,
  launch,
  Program,
  runJob,
  slot,
  table,
  temporary,
  upload,
} from "../../src/device/index.ts";
import { nodePlatform } from "../../src/device/wasm/node.ts";
import { WasmDevice } from "../../src/device/wasm/runtime.ts";
import { buffer, defineKernel, f64 } from "../../src/kernel/index.ts";
import { uniform } from "../support/random.ts";

const n = 5;
const add = defineKernel(
  { name: "add", parameters: { a: buffer(f64), b: buffer(f64), sum: buffer(f64) } },
  (k, { a, b, sum }) => sum.store(k.group, a.load(k.group).add(b.load(k.group))),
);

/** out = (x + constants) + y, in the first n entries. Eight such tables overfill the stage. */
function adder(device, seed) {
  const constants = uniform(100_000, seed);
  const [x, y, out, partial] = [slot("read"), slot("read"), slot("update"), temporary(8 * n)];
  const launches = [
    launch(add, { groups: n }, { a: x, b: table(constants), sum: partial }),
    launch(add, { groups: n }, { a: partial, b: y, sum: out }),
  ];
  return { constants, program: new Program(device, [x, y, out], launches) };
}

it.each([true, false])("runs programs by turns on any bindings; shared memory: %s", (isShared) => {
  const device = new WasmDevice({ ...nodePlatform(), hasSharedMemory: isShared });
  const adders = tabulate(8, (seed) => adder(device, seed));
  // The last array is too large for the stage.
  const memories = [n, n, n + 3, 1000, 2 ** 21].map((length, seed) => uniform(length, seed));
  memories.push(device.allocate(8 * n));
  runJob(device, upload(uniform(n), memories[5]));
  const read = (memory) =>
    memory instanceof Float64Array
      ? memory.slice(0, n + 3)
      : runJob(device, download(memory, new Float64Array(n)));

  const choice = fc.nat(memories.length - 1);
  const property = fc.property(fc.nat(7), fc.tuple(choice, choice, choice), (which, choices) => {
    const { constants, program } = adders[which];
    const bindings = choices.map((i) => memories[i]);
    // The second run finds the setting of the first, unless the memory has grown.
    for (const growth of [0, which === 0 ? 2 ** 23 : 0]) {
      device.allocate(growth);
      const [x, y, out] = bindings.map(read);
      program.run(bindings);
      expect(read(bindings[2])).toEqual(
        out.map((old, i) => (i < n ? x[i] + constants[i] + y[i] : old)),
      );
    }
  });
  fc.assert(property, { seed: 1, numRuns: 400 });
});
