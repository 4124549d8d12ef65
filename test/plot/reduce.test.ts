import { expect, it } from "vitest";
import { Blocks, Envelope } from "../../src/cli/plot/reduce.ts";

it("keeps a short curve as it is, with a gap for what is not finite", () => {
  const envelope = new Envelope(3, 100);
  [5, Infinity, -1].forEach((value, position) => envelope.add(position, value));
  expect(envelope.points().map(([, value]) => value)).toEqual([5, NaN, NaN, -1]);
});

it("keeps each spike of a long curve, in its place", () => {
  const envelope = new Envelope(1e6, 10);
  for (let i = 0; i < 1e6; i++) envelope.add(i, { 123_456: 9, 123_457: -4 }[i] ?? 0);
  const points = envelope.points();
  expect(points.length).toBeLessThanOrEqual(20);
  expect(points.filter(([, value]) => value !== 0)).toEqual([
    [123_456, 9],
    [123_457, -4],
  ]);
});

it("takes true means of blocks that differ in size", () => {
  const blocks = new Blocks(7, 11, 4);
  for (let row = 0; row < 7; row++)
    for (let column = 0; column < 11; column++) blocks.add(row, column, 3);
  expect(blocks.means()).toEqual({ rows: 4, columns: 4, cells: new Float64Array(16).fill(3) });
});
