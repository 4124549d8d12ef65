// A process that needs one kernel on the native device, on several threads, and checks its answer.
import assert from "node:assert/strict";
import { toDevice } from "manycore";

const { device } = toDevice([0], "native");
const { prepare } = device;
let built = 0;
device.prepare = (dispatches) => {
  for (const { kernel } of dispatches) {
    kernel.build = (target) => (built++, Object.getPrototypeOf(kernel).build.call(kernel, target));
  }
  return prepare.call(device, dispatches);
};

const n = 2 ** 17;
const data = Float64Array.from({ length: n }, (_, i) => i);
const reversed = toDevice(
  { data, dtype: "float64", shape: [n], stride: [-1], offset: n - 1 },
  "native",
);
assert.ok(reversed.read().data.every((value, i) => value === n - 1 - i));
console.log(`${device.description}; ${built} built`);
