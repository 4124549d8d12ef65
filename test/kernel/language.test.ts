import { describe, expect, it } from "vitest";
import { launch, Program, slot } from "../../src/device/index.ts";
import { printNative } from "../../src/device/native/target.ts";
import { affineBytes } from "../../src/kernel/index.ts";
import { buffer, defineKernel, f32, f64, i32, index, u64 } from "../../src/kernel/index.ts";
import { instructionsOf } from "../../src/kernel/ir.ts";
import { rules } from "../../src/kernel/rewrite.ts";
import { randomSource } from "../support/random.ts";
import { bareTarget, gpuTarget, referenceDevice } from "../support/reference-device.ts";

const parameters = { x: buffer(f64), n: index };
const kernelOf = (body, header) => defineKernel({ name: "sample", parameters, ...header }, body);

function run(target, kernel, data) {
  const x = slot("update");
  new Program(referenceDevice(target), [x], [launch(kernel, { groups: 1 }, { x, n: 2 })]).run([
    data,
  ]);
  return data;
}

describe("rewrite rules", () => {
  const operations = (body) =>
    instructionsOf(kernelOf(body).build(bareTarget).body)
      .map((each) => each.operator ?? each.kind)
      .filter((name) => !["constant", "load", "store"].includes(name));

  const cases = {
    "integer constants fold": [(k, { x }) => x.store(k.constant(index, 3).mul(4).sub(1), 0), []],
    "integer zero is neutral, and absorbs a product": [
      (_, { x, n }) => x.store(n.add(n.mul(0)), 0),
      [],
    ],
    "x·1 and x/1 are x": [(_, { x }) => x.store(0, x.load(0).mul(1).div(1)), []],
    "−(−x) is x": [(_, { x }) => x.store(0, x.load(0).neg().neg()), []],
    "a sum absorbs a negation": [(_, { x }) => x.store(0, x.load(0).neg().add(x.load(1))), ["sub"]],
    "a cast to the same type is nothing": [
      (_, { x }) => x.store(0, x.load(0).to(f64).bitcast(f64)),
      [],
    ],
    "a broadcast constant is a constant": [
      (k, { x }) => x.store(0, k.constant(f64, 2).broadcast(2)),
      [],
    ],
    "a shuffle that keeps one argument whole is that argument": [
      (_, { x }) => x.store(0, x.load(0, 2).shuffle([2, 3], x.load(2, 2))),
      [],
    ],
    "a lane of a packed vector is its argument": [
      (_, { x }) => x.store(0, x.load(0).broadcast(2).lane(1)),
      [],
    ],
    "a pointer advanced by zero stays": [(_, { x }) => x.at(0).store(0, 1), []],
  };

  it.each(Object.keys(rules))("%s", (name) => {
    const [body, expected] = cases[name];
    expect(operations(body)).toEqual(expected);
  });

  it("keeps x + 0 and x · 0 for floats, which differ at −0 and NaN", () => {
    expect(operations((_, { x }) => x.store(0, x.load(0).add(0).mul(0)))).toEqual(["add", "mul"]);
  });

  it("shares equal values and drops unused ones", () => {
    const body = (_, { x }) => {
      const a = x.load(0);
      a.sqrt();
      x.store(0, a.abs().mul(a.abs()));
    };
    expect(operations(body)).toEqual(["abs", "mul"]);
  });
});

describe("mistakes in a kernel", () => {
  const leak = (k, { x }) => {
    let inner;
    k.loop(0, 2, (i) => (inner = x.load(i)));
    x.store(0, inner);
  };

  it.each([
    [(_, { x, n }) => x.load(0).add(n), "add is not defined for (f64, index)"],
    [(_, { x }) => x.store(0, x.load(0).to(f32)), "cannot store f32 in a buffer of f64"],
    [(_, { x }) => x.load(0, 4), "the target has no vector f64x4"],
    [(k, { x }) => k.when(x.load(0, 2).lt(1), () => {}), "when is not defined for (m64x2)"],
    [(_, { n }) => n + 1, "a staged value has no value yet"],
    [(_, { n }) => n.add(0.5), "0.5 is not a value of type index"],
    [(k) => k.break(), "break outside a loop"],
    [leak, "a f64 load is used outside the block"],
  ])("are named with the kernel %#", (body, message) => {
    expect(() => kernelOf(body).build(bareTarget)).toThrow(`sample: ${message}`);
  });

  it.each([
    [(_, { x, n }) => x.store(n, 1), "leaves a buffer of 16"],
    [(_, { x }) => x.as(i32).store(0, x.as(i32).load(1, 2)), "is misaligned"],
    [(k) => k.when(k.thread.eq(0), () => k.barrier()), "not every thread reached the same barrier"],
  ])("are caught by the interpreter %#", (body, message) => {
    expect(() => run(gpuTarget, kernelOf(body, { groupSize: 2 }), new Float64Array(2))).toThrow(
      message,
    );
  });
});

describe("products over GF(2)", () => {
  const hardware = { ...bareTarget, features: new Set(["float64", "gfni"]) };
  const products = kernelOf((_, { x }) => {
    const words = x.as(u64);
    const [a, b] = [words.load(0, 2), words.load(2, 2)];
    words.store(0, affineBytes(a, b));
  });

  it("give known answers", () => {
    const identity = 0x0102040810204080n;
    const words = run(hardware, products, BigUint64Array.of(0x8000000000000003n, 0n, identity, 3n));
    expect([...words]).toEqual([0x8000000000000003n, 0n, identity, 3n]);
  });

  it("give the same bits by their fallbacks", () => {
    const random = randomSource(3);
    const words = new BigUint64Array(Uint8Array.from({ length: 32 }, () => 256 * random()).buffer);
    expect(run(bareTarget, products, words.slice())).toEqual(run(hardware, products, words));
  });
});

it("prints C that keeps the names of its source", () => {
  const kernel = kernelOf((k, { x, n }) => {
    const total = k.variable(f64, 0, 2).named("total");
    k.loop(0, n, (i) => total.update((sum) => sum.add(x.load(i, 2).named("pair"))), { step: 2 });
    x.store(0, total.get());
  });
  const source = printNative(kernel.build(bareTarget), new Map([["__GNUC__", "12"]]));
  expect(source.slice(source.indexOf("void"))).toMatchInlineSnapshot(`
    "void manycore_entry(const f64* args, index_t group, index_t groups, char* local) {
      char* x_0 = (char*)(index_t)args[0];
      index_t n_1 = args[1];
      f64x2 v_2 = (f64x2){ 0e+0, 0e+0 };
      f64x2 total_3 = v_2;
      for (index_t i_6 = 0; i_6 < n_1; i_6 += 2) {
        f64x2 v_7 = total_3;
        f64x2 pair_8 = *(unaligned_f64x2*)((f64*)x_0 + i_6);
        f64x2 v_9 = v_7 + pair_8;
        total_3 = v_9;
      }
      f64x2 v_10 = total_3;
      *(unaligned_f64x2*)((f64*)x_0 + 0) = v_10;
    }
    "
  `);
});
