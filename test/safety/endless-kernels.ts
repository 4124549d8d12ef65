// Runs kernels that no family holds, as those of old formulas, and prints how many have gone.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { tabulate } from "../../src/array/arithmetic.ts";
import { getDevice, launch, Program, slot } from "../../src/device/index.ts";
import { buffer, defineKernel, f64 } from "../../src/kernel/index.ts";

const device = getDevice(process.argv[2]);
const code = [];

/** Notes each library, or each entry of WebAssembly's table. */
const { prepare } = device;
device.prepare = (dispatches) => {
  const script = prepare.call(device, dispatches);
  code.push(new WeakRef(script.entries[0].handle ?? script.entries[0]));
  return script;
};

function filling(value) {
  const kernel = defineKernel({ name: "fill", parameters: { x: buffer(f64) } }, (k, { x }) =>
    x.store(k.group, value),
  );
  const x = slot("write");
  const program = new Program(
    device,
    [x],
    [launch(kernel, { groups: 2 ** 16, threads: 2 }, { x })],
  );
  const check = () => {
    const data = new Float64Array(2 ** 16);
    program.run([data]);
    assert.ok(data.every((each) => each === value));
  };
  check();
  return check;
}

const kept = filling(-1);
tabulate(5, (value) => void filling(value));
for (let round = 0; round < 3; round++) await sleep(10).then(() => globalThis.gc());
const gone = code.filter((each) => each.deref() === undefined).length;
console.log(`${gone} of ${code.length} unloaded`);
filling(3);
kept();
