/** Runs the elementary functions in kernels, and in NumPy with its extended precision. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { KernelCache } from "../../src/device/host/kernel-cache.ts";
import { launch, Program, slot } from "../../src/device/index.ts";
import * as kernel from "../../src/kernel/index.ts";
import { buffer, defineKernel, elementary, f32, index, Num } from "../../src/kernel/index.ts";
import { python } from "../support/python.ts";

const onReals = (fn) => (x, y) => new Num(fn(x.re, y.re));

/** By NumPy's expression for each. */
export const realFunctions = {
  "exp(x)": elementary.exp,
  "log(x)": elementary.log,
  "sin(x)": elementary.sin,
  "cos(x)": elementary.cos,
  "tanh(x)": elementary.tanh,
  "power(x, y)": elementary.pow,
  "arctan2(x, y)": onReals(kernel.atan2),
  "hypot(x, y)": onReals(kernel.hypot),
  "floor(x)": onReals(kernel.floor),
  "minimum(x, y)": onReals(kernel.minimum),
  "maximum(x, y)": onReals(kernel.maximum),
};

export const complexFunctions = {
  "x.real - y": (x, y) => elementary.sub(new Num(x.re), y),
  "x + y.real": (x, y) => elementary.add(x, new Num(y.re)),
  "x.real * y": (x, y) => elementary.mul(new Num(x.re), y),
  "x * y": elementary.mul,
  "x / y": elementary.div,
  "abs(x)": (x) => new Num(elementary.abs(x)),
  "angle(x)": (x) => new Num(elementary.angle(x)),
  "sqrt(x)": elementary.sqrt,
  "exp(x)": elementary.exp,
  "log(x)": elementary.log,
  "sin(x)": elementary.sin,
  "cos(x)": elementary.cos,
  "tanh(x)": elementary.tanh,
  "power(x, y)": elementary.pow,
};

export const floatsOf = (type) => (type === f32 ? Float32Array : Float64Array);

const tile = 1024;

/** Writes one row of `out` for each function of x and y, which have `parts` floats to a number. */
export function kernelOf(type, parts, functions) {
  const parameters = { x: buffer(type), y: buffer(type), out: buffer(type), n: index };
  return defineKernel({ name: "math", parameters }, (k, { x, y, out, n }) => {
    const [lanes, start] = [k.lanesOf(type), k.group.mul(tile)];
    const vector = (i) => {
      const count = n.sub(i);
      const operands = [x, y].map((from) =>
        parts === 1
          ? new Num(from.load(i, lanes, { count }))
          : Num.loadInterleaved(from.at(i.mul(2)), lanes, count),
      );
      Object.values(functions).forEach((fn, row) => {
        const [result, to] = [fn(...operands), out.at(n.mul(row).add(i).mul(parts))];
        if (parts === 1) to.store(0, result.re, { count });
        else result.storeInterleaved(to, count);
      });
    };
    k.loop(start, start.add(tile).min(n), vector, { step: lanes });
  });
}

/** A function from the arrays x and y to each function's results. */
export function compile(device, type, parts, functions) {
  const definition = kernelOf(type, parts, functions);
  return (x, y) => {
    const [n, names] = [x.length / parts, Object.keys(functions)];
    const slots = { x: slot("read"), y: slot("read"), out: slot("write") };
    const grid = { groups: Math.ceil(n / tile), threads: 1 };
    const out = new (floatsOf(type))(names.length * x.length);
    const launches = [launch(definition, grid, { ...slots, n })];
    new Program(device, Object.values(slots), launches).run([x, y, out]);
    return Object.fromEntries(
      names.map((name, row) => [name, out.subarray(row * x.length, (row + 1) * x.length)]),
    );
  };
}

/** For each expression: the result rounded to the arguments' type, and what that rounding left. */
export function oracle(expressions, parts, x, y) {
  const [single, wide] = [`f${x.BYTES_PER_ELEMENT}`, parts === 1 ? "longdouble" : "clongdouble"];
  return new KernelCache().inWorkFolder((folder) => {
    writeFileSync(join(folder, "x"), x);
    writeFileSync(join(folder, "y"), y);
    python(
      `from numpy import *
seterr(all="ignore")
x, y = (fromfile(name, "${single}").astype(longdouble).view(${wide}) for name in "xy")
exact = array([${expressions.join(", ")}], ${wide}).view(longdouble)
rounded = exact.astype("${single}")
ulp = spacing(minimum(abs(rounded), finfo("${single}").max / 1.5))
stack([rounded, nan_to_num((exact - rounded) / ulp, posinf=0, neginf=0)], 1).astype("f8").tofile("out")`,
      folder,
    );
    const all = new Float64Array(new Uint8Array(readFileSync(join(folder, "out"))).buffer);
    const row = (i) => all.subarray(i * x.length, (i + 1) * x.length);
    return Object.fromEntries(
      expressions.map((name, i) => [name, { rounded: row(2 * i), ulpsLeft: row(2 * i + 1) }]),
    );
  });
}

/** The unit in the last place of a finite value. */
export function ulpOf(value, type) {
  const { digits, maxExponent } = kernel.precisionOf(type);
  const guess = Math.floor(Math.log2(Math.abs(value)));
  const exponent = 2 ** guess > Math.abs(value) ? guess - 1 : guess;
  return 2 ** (Math.max(exponent, -maxExponent) + 1 - digits);
}

/** In units in the last place. A special value, or the sign of a zero, is right or infinitely wrong. */
export function errorAt(i, actual, { rounded, ulpsLeft }, type) {
  const isSpecial = !Number.isFinite(rounded[i]) || (rounded[i] === 0 && ulpsLeft[i] === 0);
  if (isSpecial || Number.isNaN(actual[i])) return Object.is(actual[i], rounded[i]) ? 0 : Infinity;
  return Math.abs((actual[i] - rounded[i]) / ulpOf(rounded[i], type) - ulpsLeft[i]);
}

/** The position below `count` whose error is largest. */
export function worstOf(count, errorOf) {
  let worst = { error: 0, at: 0 };
  for (let at = 0; at < count; at++) {
    const error = errorOf(at);
    if (!(error <= worst.error)) worst = { error: Number.isNaN(error) ? Infinity : error, at };
  }
  return worst;
}
