import { ceilDiv, tabulate } from "../../array/arithmetic.ts";
import { launch, type Launch } from "../../device/index.ts";
import { defineKernel, family, groupSizeOf, index, u32 } from "../../kernel/index.ts";
import type { Expr, U32 } from "../../kernel/index.ts";
import { threadsFor, type Machine } from "../machine.ts";
import { blockParameters, type Block } from "./block.ts";

const side = 32;
const squaresPerGroup = 256;

/** Each round swaps the off-diagonal quarters of every square of 2·span rows. */
function transposeSquare(rows: Expr<U32>[]): Expr<U32>[] {
  const square = [...rows];
  for (let span = side / 2, mask = 0xffff; span > 0; span >>= 1, mask ^= mask << span) {
    for (let row = 0; row < side; row++) {
      if ((row & span) !== 0) continue;
      const upperRight = square[row].shr(span);
      const difference = upperRight.xor(square[row + span]).and(mask);
      square[row] = square[row].xor(difference.shl(span));
      square[row + span] = square[row + span].xor(difference);
    }
  }
  return square;
}

/** Strides and pitches count halves of words here, and sizes count squares. */
const parameters = {
  ...blockParameters("target", u32),
  ...blockParameters("source", u32),
  across: index,
  down: index,
  squares: index,
};

const transposeKernel = family("gf2 transpose", (groupSize: number) =>
  defineKernel({ name: "transposeBits", parameters, groupSize }, (k, p) => {
    const first = k.group.mul(squaresPerGroup);
    const moveSquare = (square: typeof first): void => {
      const term = square.div(p.across.mul(p.down));
      const [x, y] = [square.rem(p.across), square.div(p.across).rem(p.down)];
      const source = p.source.at(term.mul(p.sourcePitch)).at(y.mul(side).mul(p.sourceStride));
      const target = p.target.at(term.mul(p.targetPitch)).at(x.mul(side).mul(p.targetStride));
      const rows = tabulate(side, (row) => source.load(p.sourceStride.mul(row).add(x)));
      transposeSquare(rows).forEach((bits, row) => {
        target.store(p.targetStride.mul(row).add(y), bits);
      });
    };
    const end = first.add(squaresPerGroup).min(p.squares);
    k.loop(first.add(k.thread.to(index)), end, moveSquare, { step: groupSize });
  }),
);

/** Transposes each term of `source`, whose row count is a multiple of 64. */
export function transpose(machine: Machine, target: Block, source: Block): Launch {
  const [across, down] = [2 * source.words, source.rows / side];
  const squares = across * down * source.count;
  const grid = {
    groups: ceilDiv(squares, squaresPerGroup),
    threads: threadsFor(machine, 8 * source.size),
  };
  const args = { ...target.as("target", 2), ...source.as("source", 2), across, down, squares };
  return launch(transposeKernel(groupSizeOf(machine.target)), grid, args);
}
