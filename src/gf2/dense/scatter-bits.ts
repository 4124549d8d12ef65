import { ceilDiv, tabulate } from "../../array/arithmetic.ts";
import { launch, type Launch } from "../../device/index.ts";
import { buffer, defineKernel, family, groupSizeOf, index, u32, u64 } from "../../kernel/index.ts";
import type { Expr, Index } from "../../kernel/index.ts";
import { threadsFor, type Machine } from "../machine.ts";
import type { Block } from "./block.ts";
import { stripWords } from "./echelon.ts";
import { shareOut } from "./nibble-tables.ts";
import type { RowLists } from "./sum-rows.ts";

const parameters = {
  target: buffer(u64),
  stride: index,
  gap: index,
  rows: index,
  groupRows: index,
  starts: buffer(u32),
  indices: buffer(u32),
};

/** Neighbouring entries share a word, and would wait for each other. So a list is read in parts. */
const parts = 8;

const scatterKernel = family("gf2 scatter", (groupSize: number) =>
  defineKernel({ name: "scatterBits", parameters, groupSize }, (k, p) => {
    const first = k.group.mul(p.groupRows);
    shareOut(k, p.rows.sub(first).min(p.groupRows), (item) => {
      const row = first.add(item);
      const target = p.target.at(row.mul(p.stride));
      const flip = (column: Expr<Index>): void => {
        const word = column.shr(6).add(column.shr(6 + Math.log2(stripWords)).mul(p.gap));
        target.store(word, target.load(word).xor(k.constant(u64, 1).shl(column.and(63))));
      };
      const [start, end] = [row, row.add(1)].map((list) => p.starts.load(list).to(index));
      const length = end.sub(start).div(parts);
      const lists = tabulate(parts, (part) => p.indices.at(start.add(length.mul(part))));
      k.loop(0, length, (i) => lists.forEach((list) => flip(list.load(i).to(index))));
      k.loop(start.add(length.mul(parts)), end, (i) => flip(p.indices.load(i).to(index)));
    });
  }),
);

/** Flips, in row i of a matrix held as strips, the bits that list i names. */
export function scatterBits(machine: Machine, strips: Block, lists: RowLists): Launch {
  const { starts, indices, weight = 1 } = lists;
  const { rows, stride, pitch } = strips;
  const groupSize = groupSizeOf(machine.target);
  const groupRows = Math.max(groupSize, 16);
  const grid = { groups: ceilDiv(rows, groupRows), threads: threadsFor(machine, rows * weight) };
  const args = { target: strips.start, stride, gap: pitch - stripWords, rows, groupRows };
  return launch(scatterKernel(groupSize), grid, { ...args, starts, indices });
}
