import { roundUp } from "../array/arithmetic.ts";
import { checkChoice } from "../array/checks.ts";
import { ArgumentError, describeValue } from "../array/errors.ts";
import { getDevice, Program, runJobAsync, slot, table, threadLimit } from "../device/index.ts";
import { checkBitMatrix, type BitMatrix } from "./bit-matrix.ts";
import { Block } from "./dense/block.ts";
import { copy, sumRows, type RowLists } from "./dense/sum-rows.ts";
import { checkProductOptions, type ProductOptions } from "./options.ts";
import { SharedMatrix } from "./ranks/shared-matrix.ts";
import { Team } from "./ranks/team.ts";
import { PackedMatrix } from "./sparse/packed-matrix.ts";

export interface BitProductOptions extends ProductOptions {
  /** Vectors in a block; 64 by default. Wider blocks cost far less for each vector. */
  width?: 64 | 128 | 256 | 512;
}

/**
 * A matrix packed for products with blocks of vectors. A block has `width` / 64 words for each
 * index, and bit j of them belongs to vector j.
 */
export class BitProductPlan {
  /** The words in a block that `run` takes, and in one that it gives. */
  readonly inputLength: number;
  readonly outputLength: number;
  readonly #program: Program;

  /** @internal */
  constructor(matrix: BitMatrix, options: BitProductOptions) {
    const { side = matrix.side, width = 64, gpuFormat } = options;
    const words = checkChoice(width, "width", [64, 128, 256, 512]) / 64;
    const device = getDevice(options.device);
    const machine = { target: device.target, threads: threadLimit(device, options.threads) };
    const columns = matrix.linesFor(side);
    const sorted = new SharedMatrix(new Team(), columns);
    const packed = new PackedMatrix(machine, sorted, { words, gpuFormat, keep: table });

    const slots = [slot("read"), slot("write")];
    const input = new Block(slots[0], columns.count, words);
    const output = new Block(slots[1], columns.width, words);
    const padded = Block.temporary(roundUp(columns.count + 1, 64), words);
    const product = Block.temporary(packed.rows + 1, words);
    [this.inputLength, this.outputLength] = [input.size, output.size];
    this.#program = new Program(device, slots, [
      copy(machine, padded.rowRange(0, input.rows), input),
      ...packed.multiply(product, padded),
      sumRows(machine, output, product, rowsInGivenOrder(sorted)),
    ]);
  }

  /** M·block, or Mᵀ·block on the left side. `out` may be `block`, or be left out. */
  run(block: BigUint64Array, out = new BigUint64Array(this.outputLength)): BigUint64Array {
    if (this.#check(block, out)) this.#program.run([block, out]);
    return out;
  }

  /** The same, leaving the event loop free. Leave both arrays alone until it resolves. */
  async runAsync(
    block: BigUint64Array,
    out = new BigUint64Array(this.outputLength),
  ): Promise<BigUint64Array> {
    const program = this.#program;
    if (this.#check(block, out)) await runJobAsync(program.device, program.job([block, out]));
    return out;
  }

  /** Whether there is anything to compute. */
  #check(block: unknown, out: unknown): boolean {
    checkBlock(block, "block", this.inputLength);
    checkBlock(out, "out", this.outputLength);
    return this.outputLength > 0;
  }
}

/** Packs a matrix once, for callers with an iteration of their own. */
export function planBitProduct(matrix: BitMatrix, options: BitProductOptions = {}): BitProductPlan {
  checkProductOptions(options);
  return new BitProductPlan(checkBitMatrix(matrix), options);
}

function checkBlock(block: unknown, name: string, length: number): void {
  if (block instanceof BigUint64Array && block.length === length) return;
  const given = block instanceof BigUint64Array ? `${block.length} words` : describeValue(block);
  throw new ArgumentError(`${name} is ${given}; expected a BigUint64Array of ${length} words`);
}

/** An empty row takes the row of zeros that follows the product. */
function rowsInGivenOrder(matrix: SharedMatrix): RowLists {
  const rows = matrix.rowsByPosition();
  const indices = rows.map((row, i) => (matrix.weights[i] > 0 ? row : matrix.rowCount));
  const starts = new Uint32Array(rows.length + 1).map((_, i) => i);
  return { starts: table(starts), indices: table(indices) };
}
