/** Products of dense bit matrices. Every dimension is a multiple of 64. */
import { ceilDiv } from "../../array/arithmetic.ts";
import { launch, type Launch } from "../../device/index.ts";
import { hasThreadGroups } from "../../kernel/index.ts";
import { busyGroups, groupSizeOf, threadsFor, vectorWords, type Machine } from "../machine.ts";
import { Block, commonAlignment } from "./block.ts";
import { multiplyByAffine } from "./multiply-affine.ts";
import { multiplyByTables } from "./multiply-tables.ts";
import { sumTerms, type Update } from "./sum-rows.ts";

/** C = A·B or C += A·B, for each term of `c`. */
export function multiply(
  machine: Machine,
  c: Block,
  a: Block,
  b: Block,
  update: Update = "store",
): Launch {
  const { target } = machine;
  const isAffine = target.features.has("gfni");
  const widest = isAffine || hasThreadGroups(target) ? vectorWords(target) : 8;
  const shape = { rows: 512, words: commonAlignment(widest, b, c) };
  const kernel = isAffine ? multiplyByAffine(shape) : multiplyByTables(shape, groupSizeOf(target));
  const panels = c.words / shape.words;
  const grid = {
    groups: c.count * ceilDiv(c.rows, shape.rows) * panels,
    threads: threadsFor(machine, c.size * a.words),
  };
  return launch(kernel, grid, {
    c: c.start,
    cStride: c.stride,
    cPitch: c.pitch,
    a: a.start,
    aStride: a.stride,
    aPitch: a.pitch,
    b: b.start,
    bStride: b.stride,
    bPitch: b.pitch,
    rows: c.rows,
    innerWords: a.words,
    panels,
    accumulates: Number(update === "accumulate"),
  });
}

/** One product with a small packed result and a long inner dimension, which workgroups share. */
export function multiplyLong(
  machine: Machine,
  c: Block,
  a: Block,
  b: Block,
  update?: Update,
): Launch[] {
  const words = 8 * Math.max(1, Math.floor(a.words / 8 / busyGroups(machine)));
  const partials = Block.temporary(c.rows, c.words, ceilDiv(a.words, words));
  const parts = (first: number, count: number, partWords: number): Launch => {
    const left = a.wordRange(first * words, partWords).with({ pitch: words });
    const right = b.rowRange(64 * first * words).with({ pitch: 64 * words * b.stride });
    return multiply(machine, partials.terms(first, count), left, right);
  };
  const whole = Math.floor(a.words / words);
  return [
    parts(0, whole, words),
    parts(whole, partials.count - whole, a.words % words),
    sumTerms(machine, c, partials, { count: partials.count }, update),
  ];
}
