// Calls every solver on seeded views that end exactly where their memory does, and then on damaged
// ones. A call must match the same call on packed copies, or throw one of the library's own errors.
// Under AddressSanitizer (scripts/check-memory-safety.sh), one stray byte ends the process.
import assert from "node:assert/strict";
import fc from "fast-check";
import * as manycore from "manycore";

const { ManycoreError, toDevice } = manycore;
const [seed, numRuns] = [Number(process.argv[2] ?? 1), Number(process.argv[3] ?? 400)];

/** A view with its axes in any order, each perhaps padded or reversed, and values near `centre`. */
function view(dtype, shape, { order, twists, lead }, centre = 0) {
  const stride = [];
  let [step, offset, reach] = [1, lead, 0];
  for (const axis of order.filter((each) => each < shape.length)) {
    const extent = step * (shape[axis] - 1);
    stride[axis] = twists[axis] === "reversed" ? -step : step;
    if (twists[axis] === "reversed") offset += extent;
    reach += extent;
    step *= shape[axis] + Number(twists[axis] === "padded");
  }
  const Floats = dtype === "float32" || dtype === "complex64" ? Float32Array : Float64Array;
  const length = (lead + reach + 1) * (dtype.startsWith("complex") ? 2 : 1);
  const data = new Floats(length).map((_, i) => centre + Math.sin((i * i) % 1013));
  return { data, dtype, shape, stride, offset };
}

function packed(array) {
  const held = toDevice(array);
  const copy = held.read();
  held.dispose();
  return copy;
}

const transform =
  (name, more) =>
  (x, { axis, out }) =>
    manycore[name](x, { axis, out, ...more });
const matrixFor = (x, axis, layout, centre) => {
  const shape = layout.lead === 0 ? [x.shape[axis]] : x.shape;
  const [lower, diagonal, upper] = [0, centre, 0.25].map((each) =>
    view(x.dtype, shape, layout, each),
  );
  return { lower, diagonal, upper };
};

const calls = {
  ...Object.fromEntries(["fft", "rfft", "irfft", "dct"].map((name) => [name, transform(name)])),
  paddedFft: transform("ifft", { n: 48 }),
  dst4: transform("dst", { type: 4 }),
  fftn: (x, { out }) => manycore.fftn(x, { out }),
  irfftn: (x, { out }) => manycore.irfftn(x, { out }),
  streamed: (x, { out }) => manycore.fftn(x, { out, memory: 2 ** 17 }),
  fftshift: (x, { out }) => manycore.fftshift(x, { out }),
  correlate: (x) => manycore.correlate(x, x, { mode: "same" }),
  convolve: (x, { layout }) =>
    manycore.convolve(
      x,
      view(
        x.dtype,
        x.shape.map((n) => Math.min(n, 3)),
        layout,
      ),
    ),
  dominant: (x, { axis, out, layout }) =>
    manycore.solveTridiagonal(matrixFor(x, axis, layout, 5), x, { axis, out }),
  periodic: (x, { axis, out }) =>
    manycore.solveTridiagonal({ lower: 1, diagonal: 0.5, upper: -1 }, x, {
      axis,
      out,
      periodic: true,
    }),
  factored: (x, { axis, out, layout }) =>
    manycore.factorTridiagonal(matrixFor(x, axis, layout, 5), { axis }).solve(x, { out }),
  poisson: (x, { out }) =>
    manycore.solvePoisson(x, { boundary: "dirichlet-neumann", out }).solution,
};

const layouts = fc.record({
  order: fc.oneof(fc.constant([2, 1, 0]), fc.shuffledSubarray([0, 1, 2], { minLength: 3 })),
  twists: fc.array(fc.constantFrom("plain", "plain", "padded", "reversed"), {
    minLength: 3,
    maxLength: 3,
  }),
  lead: fc.nat(1),
});
const lengths = fc.constantFrom(1, 2, 3, 7, 16, 17, 30, 64);
const cases = fc.record({
  name: fc.constantFrom(...Object.keys(calls)),
  dtype: fc.constantFrom("float32", "float64", "complex128"),
  shape: fc.oneof(
    fc.array(lengths, { minLength: 1, maxLength: 3 }),
    fc.constantFrom([4099], [2, 16_384], [70_001]),
  ),
  axis: fc.nat(2),
  layout: layouts,
  outLayout: layouts,
});

/** The result, or `undefined` for a clean refusal. */
function attempt(call) {
  try {
    return call();
  } catch (error) {
    if (error instanceof ManycoreError) return undefined;
    throw error;
  }
}

function assertClose(actual, expected) {
  const [{ data }, isSingle] = [packed(actual), expected.data instanceof Float32Array];
  const scale = expected.data.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  assert.ok(
    expected.data.every(
      (value, i) => Math.abs(value - data[i]) <= scale * (isSingle ? 1e-3 : 1e-10),
    ),
  );
}

const damages = [
  (x) => ({ ...x, data: x.data.slice(0, -1) }),
  (x) => ({ ...x, offset: x.offset + 1 }),
  (x) => ({ ...x, shape: x.shape.map((length) => 2 * length + 1) }),
  (x) => ({ ...x, stride: x.stride.map(() => 0.5) }),
  (x) => ({ ...x, data: new Uint8Array(x.data.length) }),
  (x) => {
    const data = x.data.slice();
    globalThis.structuredClone(data, { transfer: [data.buffer] });
    return { ...x, data };
  },
];

let solved = 0;
const property = fc.property(cases, ({ name, dtype, shape, layout, outLayout, axis }) => {
  const x = view(dtype, shape, layout);
  const call = (input, out) => calls[name](input, { axis: axis % shape.length, layout, out });
  const expected = attempt(() => call(packed(x)));
  if (expected === undefined) return;
  solved++;
  const before = x.data.slice();
  const out = view(expected.dtype, expected.shape, outLayout);
  assertClose(call(x, out), expected);
  assert.deepEqual(x.data, before);

  // An output that overlaps the input by chance: the same memory, under other strides.
  if (out.dtype === x.dtype && out.data.length <= x.data.length) {
    const data = x.data.slice();
    const overlapping = attempt(() =>
      call({ ...x, data }, { ...out, data: data.subarray(-out.data.length) }),
    );
    if (overlapping !== undefined) assertClose(overlapping, expected);
  }
  for (const damage of damages) {
    assert.throws(() => call(damage(x)), ManycoreError);
    attempt(() => call(x, damage(out)));
  }
});
fc.assert(property, { seed, numRuns, endOnFailure: true });
assert.ok(solved > numRuns / 2);

for (const rows of [365, 1000, 5300]) {
  const matrix = manycore.sieveLikeMatrix({ rows, weight: 20 });
  assert.equal((await manycore.nullSpace(matrix)).count, 64);
}
console.log(`${solved} awkward calls and their damaged twins behaved`);
