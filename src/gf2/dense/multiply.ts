/** Products of dense bit matrices. Every dimension is a multiple of 64. */
import { ceilDiv } from "../../array/arithmetic.ts";
import { launch, table, type Launch, type Reference } from "../../device/index.ts";
import { groupSizeOf, hasThreadGroups } from "../../kernel/index.ts";
import { busyGroups, threadsFor, vectorWords, type Machine } from "../machine.ts";
import { Block, commonAlignment } from "./block.ts";
import { multiplyByAffine } from "./multiply-affine.ts";
import { multiplyByTables } from "./multiply-tables.ts";
import { sumTerms, type Update } from "./sum-rows.ts";

export interface MultiplyOptions {
  readonly update?: Update;
  /** For an operand whose rows are scattered: a u32 for each, which is its place in strides. */
  readonly listed?: { readonly a?: Reference; readonly b?: Reference; readonly c?: Reference };
  /** Each term of C sums the products of this many terms, as far as A has them. */
  readonly productsPerTerm?: number;
}

const unlisted = table(new Uint32Array(1));

/** C = A·B or C += A·B, for each term of `c`. */
export function multiply(
  machine: Machine,
  c: Block,
  a: Block,
  b: Block,
  options: MultiplyOptions = {},
): Launch {
  const { target } = machine;
  const { update, listed = {}, productsPerTerm = 1 } = options;
  const isAffine = target.features.has("gfni");
  const widest = isAffine || hasThreadGroups(target) ? vectorWords(target) : 8;
  const shape = { rows: 512, words: commonAlignment(widest, b, c) };
  const kernel = isAffine ? multiplyByAffine(shape) : multiplyByTables(shape, groupSizeOf(target));
  const panels = c.words / shape.words;
  const grid = {
    groups: c.count * ceilDiv(c.rows, shape.rows) * panels,
    threads: threadsFor(machine, c.size * a.words * productsPerTerm),
  };
  return launch(kernel, grid, {
    cList: listed.c ?? unlisted,
    cIsListed: Number(listed.c !== undefined),
    aList: listed.a ?? unlisted,
    aIsListed: Number(listed.a !== undefined),
    bList: listed.b ?? unlisted,
    bIsListed: Number(listed.b !== undefined),
    rows: c.rows,
    innerWords: a.words,
    panels,
    accumulates: Number(update === "accumulate"),
    products: productsPerTerm === 1 ? c.count : a.count,
    productsPerTerm,
    ...c.as("c"),
    ...a.as("a"),
    ...b.as("b"),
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
  // What is left over runs alone, so it should be little.
  const words = Math.max(8, Math.floor(a.words / busyGroups(machine)));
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
