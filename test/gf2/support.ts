/** Matrices to test with, and plain BigInt linear algebra to judge the answers. */
import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { bitMatrix } from "../../src/index.ts";
import { randomSource } from "../support/random.ts";

export const range = (length, item = (i) => i) => Array.from({ length }, (_, i) => item(i));

export function integersFrom(seed) {
  const random = randomSource(seed);
  return (limit) => Math.floor(limit * random());
}

export function randomRows(rowCount, columnCount, weight, seed = 1) {
  const below = integersFrom(seed);
  return range(rowCount, () => range(weight + below(2), () => below(columnCount)));
}

export function bitsOf(indices) {
  const bytes = Buffer.alloc((indices.reduce((a, b) => Math.max(a, b), 0) >> 3) + 1);
  for (const index of indices) bytes[index >> 3] ^= 1 << (index & 7);
  return BigInt(`0x${bytes.reverse().toString("hex")}`);
}

export function rankOf(lists) {
  const pivots = [];
  for (const list of lists) {
    let row = bitsOf(list);
    for (const [bit, pivot] of pivots) if ((row & bit) !== 0n) row ^= pivot;
    if (row !== 0n) pivots.push([row & -row, row]);
  }
  return pivots.length;
}

/** The product with a block of `words` to an index, entry by entry. */
export function productOf(matrix, block, words = 1, side = matrix.side) {
  const source = new Uint32Array(block.buffer);
  const halves = 2 * words;
  const image = new Uint32Array(halves * (side === "right" ? matrix.rowCount : matrix.columnCount));
  matrix.forEachEntry((row, column) => {
    const [to, from] = side === "right" ? [row, column] : [column, row];
    for (let i = 0; i < halves; i++) image[to * halves + i] ^= source[from * halves + i];
  });
  return new BigUint64Array(image.buffer);
}

export function expectKernel(matrix, basis, count, side = matrix.side) {
  expect(basis.count).toBe(count);
  expect(rankOf([...basis])).toBe(count);
  for (let word = 0; 64 * word < count; word++) {
    expect(productOf(matrix, basis.words(word), 1, side).some(Boolean)).toBe(false);
  }
}

export function rowsOf(matrix) {
  const rows = range(matrix.rowCount, () => []);
  matrix.forEachEntry((row, column) => rows[row].push(column));
  return rows.map((row) => row.sort((a, b) => a - b));
}

/** Just too large for elimination. The checkpoints among the fixtures belong to it. */
export const smallMatrix = (seed = 1) => bitMatrix(randomRows(1100, 1200, 20, seed), 1200);

/** A sieve's kernel file has 64 independent vectors that the matrix cancels. */
export function expectKernelFile(matrix, path) {
  const block = new BigUint64Array(new Uint8Array(readFileSync(path)).buffer);
  expect(block.length).toBe(matrix.side === "left" ? matrix.rowCount : matrix.columnCount);
  expect(productOf(matrix, block).some(Boolean)).toBe(false);
  // CADO-NFS judges independence by the first rows alone.
  const first = [...block.subarray(0, 500)];
  expect(rankOf(first.map((word) => range(64).filter((bit) => (word >> BigInt(bit)) & 1n)))).toBe(
    64,
  );
}
