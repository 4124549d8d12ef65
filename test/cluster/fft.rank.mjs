// Each rank transforms its box, and compares it with the same box of a transform on one process.
import assert from "node:assert/strict";
import { planFft, toDevice } from "manycore";
import { joinCluster, slabOf } from "manycore/cluster";

const cluster = joinCluster();
const { rank, size } = cluster;
const [device, memory] = [process.argv[2], Number(process.argv[3]) || undefined];

const strideOf = (shape) =>
  shape.map((_, axis) => shape.slice(axis + 1).reduce((a, b) => a * b, 1));

function boxOf({ data, dtype, shape }, box) {
  const stride = strideOf(shape);
  const offset = box.start.reduce((sum, first, axis) => sum + first * stride[axis], 0);
  return { data, dtype, shape: box.shape, stride, offset };
}

const packed = (array) => toDevice(array).read();

/** Room for an array like this one, in every other element. */
function withGaps({ data, dtype, shape }) {
  const stride = strideOf(shape).map((step) => 2 * step);
  return { data: new data.constructor(2 * data.length), dtype, shape, stride };
}

function check({ inPlace, hasGaps, passes, ...options }) {
  const { inputBox, outputBox, transposed, ...problem } = options;
  const serial = planFft(problem);
  const { dtype, shape } = serial.input;
  const Floats = /32|x64/.test(dtype) ? Float32Array : Float64Array;
  const length = shape.reduce((a, b) => a * b, dtype.startsWith("complex") ? 2 : 1);
  const whole = { dtype, shape, data: new Floats(length).map((_, i) => Math.sin((i * i) % 1009)) };
  const reference = serial.run(whole);

  const plan = planFft({ ...problem, inputBox, outputBox, transposed, cluster, device, memory });
  const mine = inPlace ? packed(boxOf(whole, plan.inputBox)) : boxOf(whole, plan.inputBox);
  const expected = packed(boxOf(reference, plan.outputBox));
  const out = inPlace ? mine : hasGaps ? withGaps(expected) : undefined;
  const result = packed(plan.run(mine, out));
  const what = `${JSON.stringify(options)} on rank ${rank}`;
  assert.deepEqual([result.dtype, result.shape], [expected.dtype, expected.shape], what);
  const largest = reference.data.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  const tolerance = largest * (Floats === Float32Array ? 2e-6 : 4e-15);
  assert.ok(
    expected.data.every((value, i) => Math.abs(value - result.data[i]) <= tolerance),
    what,
  );
  if (passes !== undefined && size > 1)
    assert.equal(plan.describe().split("\n").length, passes, what);
}

/** Two runs at once, and a message of the caller's that is under way throughout. */
async function checkOverlappingCalls() {
  const plan = planFft({ shape: [64, 64, 64], cluster, device, memory: 2 ** 20 });
  const { shape } = plan.inputBox;
  const inputs = [1, 2].map((seed) => {
    const data = new Float64Array(2 * shape[0] * 64 * 64).map((_, i) => Math.sin(seed * i + rank));
    return { data, dtype: "complex128", shape };
  });
  const expected = inputs.map((x) => plan.run(x));
  const sending = cluster.send((rank + 1) % size, Float64Array.of(rank));
  const results = await Promise.all(inputs.map((x) => plan.runAsync(x)));
  const [previous, message] = [(rank + size - 1) % size, new Float64Array(1)];
  cluster.receive(previous, message).wait();
  sending.wait();
  assert.equal(message[0], previous);
  assert.ok(results.every(({ data }, k) => data.every((x, i) => x === expected[k].data[i])));
}

const shape = [16, 12, 20];
check({ shape, passes: 2 });
check({ shape, real: true, transposed: true, passes: 2 });
check({ shape, real: true, inverse: true, transposed: true, passes: 2 });
check({ shape: [64, 64, 64], inPlace: true, passes: 2 });
check({ shape: [2 ** 14], inPlace: true, passes: 2 });

if (device === "native") {
  check({ shape, inverse: true, transposed: true, dtype: "complex64", passes: 2 });
  check({ shape, real: true, inverse: true, norm: "ortho" });
  check({ shape, axes: [1, 2], passes: 1 });
  // Planes that are sent and received where they lie, except on a rank whose arrays have gaps.
  check({ shape: [8, 256, 128], transposed: true });
  check({ shape: [8, 256, 128], transposed: true, inverse: true, hasGaps: rank === 0 });
  check({ shape: [8, 256, 256], transposed: true, real: true, hasGaps: rank === 1 });
  // Left to themselves, ranks with more threads would cut larger tiles.
  check({ shape: [16, 256, 128], threads: 1 + (rank % 2) });
  // More ranks than planes, and then than elements.
  check({ shape: [2, 12, 20] });
  check({ shape: [2, 12, 20], real: true, transposed: true });
  check({ shape: [3] });
  check({ shape: [0, 4], axes: [1] });
  // Long lines, with and without factors.
  check({ shape: [2 ** 18], real: true, passes: 3 });
  check({ shape: [2 * 75 * 75], real: true, inverse: true, passes: 3 });
  check({ shape: [75 * 75], real: true, passes: 2 });
  check({ shape: [10_007], inverse: true });
  check({ shape: [10_007], real: true, inverse: true });
  // Boxes of the caller's choice: in reverse order along the last axis, and all on one rank.
  const inputBox = slabOf(shape, 2, size, size - 1 - rank);
  const outputBox = { start: [0, 0, 0], shape: rank === size - 1 ? shape : [0, 0, 0] };
  check({ shape, inputBox, outputBox });

  await checkOverlappingCalls();

  const everything = { start: [0, 0, 0], shape: [16, 12, 21] };
  assert.throws(
    () => planFft({ shape, cluster, inputBox: everything }),
    /cover \[16, 12, 20\] exactly once/,
  );
  if (size > 1)
    assert.throws(() => planFft({ shape: [8 + rank], cluster }), /plan different transforms/);
}
if (rank === 0) console.log("all match");
