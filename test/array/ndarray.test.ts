import { describe, expect, it } from "vitest";
import { BoundedCache } from "../../src/array/bounded-cache.ts";
import { forEachRun, intersect, slabOf } from "../../src/array/box.ts";
import { ArgumentError } from "../../src/array/errors.ts";
import { mayOverlap } from "../../src/call/overlap.ts";
import { LoopNest } from "../../src/array/loop-nest.ts";
import { checkArray, checkOutput, complexArray, realArray } from "../../src/array/ndarray.ts";

describe("arrays", () => {
  it("views float data and copies other numbers", () => {
    const data = new Float32Array(6);
    expect(realArray(data, [2, 3]).data).toBe(data);
    expect(complexArray(data)).toEqual({ data, dtype: "complex64", shape: [3] });
    expect(realArray(Int16Array.of(-3, 4)).data).toEqual(Float64Array.of(-3, 4));
    expect(complexArray({ re: [1, 2], im: [3, 4] }).data).toEqual(Float64Array.of(1, 3, 2, 4));
  });

  const data = new Float64Array(6);
  const view = (fields) => () =>
    checkArray({ data, dtype: "float64", shape: [2, 3], ...fields }, "x");
  const detached = new Float64Array(6);
  structuredClone(detached, { transfer: [detached.buffer] });

  it.each([
    [() => realArray(data, [4]), "data has 6 float64 values, but shape [4] has 4"],
    [() => realArray([1, "2"]), 'data[1] is "2"; expected a number'],
    [() => complexArray([1, 2, 3]), "expected an even count"],
    [() => complexArray({ re: [1], im: [] }), "im has 0 entries; expected 1"],
    [() => checkArray(null, "x"), "x is null; expected an array of numbers"],
    [view({ dtype: "float32" }), "expected a Float32Array"],
    [view({ dtype: "int8" }), "expected one of"],
    [view({ shape: [2, -3] }), "a length in x.shape is -3"],
    [view({ shape: [2, 1.5] }), "expected a whole number"],
    [view({ offset: 1 }), "reaches elements 1 to 6, but its data holds 6"],
    [view({ stride: [-3, 1] }), "reaches elements -3 to 2"],
    [view({ stride: [3, NaN] }), "expected 2 whole numbers"],
    [view({ data: detached }), "its data holds 0"],
    [() => checkOutput([0, 0], "float64", [2]), "expected an NdArray"],
    [
      () => checkOutput(data, "float64", [5]),
      "out is float64 of shape [6]; expected float64 of shape [5]",
    ],
    [() => checkOutput(view({ stride: [1, 1] })(), "float64", [2, 3]), "its axes overlap"],
  ])("refuses bad input %#", (call, message) => {
    expect(call).toThrow(ArgumentError);
    expect(call).toThrow(message);
  });

  it("tells views that share bytes from those that only share a buffer", () => {
    const [front, middle, back] = [0, 2, 3].map((start) => data.subarray(start, start + 3));
    expect([mayOverlap(front, middle), mayOverlap(front, back)]).toEqual([true, false]);
  });
});

describe("layouts and boxes", () => {
  it("merges the dimensions that are contiguous on both sides", () => {
    const { dimensions } = LoopNest.of([2, 1, 3, 4], [20, 7, 4, 1], [12, 9, 4, 1]).merged();
    expect(dimensions).toEqual([
      { length: 2, from: 20, to: 12 },
      { length: 12, from: 1, to: 1 },
    ]);
  });

  it("walks a box in its longest runs", () => {
    const runs = [];
    forEachRun([2, 3], [5, 1], [3, 1], (...run) => runs.push(run));
    expect(runs).toEqual([
      [0, 0, 3],
      [5, 3, 3],
    ]);
  });

  it("cuts uneven slabs that do not meet", () => {
    const slabs = [0, 1, 2].map((part) => slabOf([4, 7], 1, 3, part));
    expect(slabs.map(({ start, shape }) => [start[1], shape[1]])).toEqual([
      [0, 3],
      [3, 2],
      [5, 2],
    ]);
    expect(intersect(slabs[0], slabs[1])).toBeUndefined();
  });
});

it("a bounded cache forgets what was used least lately", () => {
  const cache = new BoundedCache(2);
  const made = [];
  for (const key of "abacab") cache.obtain(key, () => made.push(key));
  expect(made).toEqual(["a", "b", "c", "b"]);
});
