import { roundUp } from "../array/arithmetic.ts";
import { checkChoice, checkNoOptions } from "../array/checks.ts";
import { typedArrayName } from "../array/dtype.ts";
import { ArgumentError, describeValue } from "../array/errors.ts";
import {
  asyncOptions,
  checked,
  checkOptions,
  runInTurn,
  type AsyncOptions,
} from "../call/index.ts";
import {
  attachmentCheck,
  getDevice,
  Program,
  slot,
  table,
  threadLimit,
  type Launch,
} from "../device/index.ts";
import { hasThreadGroups } from "../kernel/index.ts";
import { checkBitMatrix, type BitMatrix } from "./bit-matrix.ts";
import { Block } from "./dense/block.ts";
import { choiceLists, copy, sumRows, type RowLists } from "./dense/sum-rows.ts";
import type { IndexLists } from "./index-lists.ts";
import type { Machine, MachineWithDevice } from "./machine.ts";
import { checkProductOptions, productOptions, type ProductOptions } from "./options.ts";
import { SharedMatrix } from "./ranks/shared-matrix.ts";
import { Ranks } from "./ranks/ranks.ts";
import { PackedMatrix, type GpuFormat } from "./sparse/packed-matrix.ts";

/** Fewer than this are neither packed nor shared among cores. */
const manyEntries = 2 ** 15;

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
    const machine = {
      device,
      target: device.target,
      threads: threadLimit(device, options.threads),
    };
    const { equations, unknowns } = matrix.systemFor(side);

    const slots = [slot("read"), slot("write")];
    const input = new Block(slots[0], unknowns, words);
    const output = new Block(slots[1], equations, words);
    const padded = Block.temporary(roundUp(unknowns + 1, 64), words);
    [this.inputLength, this.outputLength] = [input.size, output.size];
    const product = paysToPack(machine, matrix.entryCount, equations)
      ? packedProduct(machine, matrix.listsFor(side), output, padded, gpuFormat)
      : plainProduct(machine, matrix.listsFor(side === "left" ? "right" : "left"), output, padded);
    const keepInput = copy(machine, padded.rowRange(0, input.rows), input);
    this.#program = new Program(device, slots, [keepInput, ...product]);
  }

  /** M·block, or Mᵀ·block on the left side. `out` may be `block`, or be left out. */
  run(
    block: BigUint64Array,
    out: BigUint64Array = new BigUint64Array(this.outputLength),
  ): BigUint64Array {
    checkNoOptions(arguments, 2);
    if (this.#check(block, out)) this.#program.run([block, out]);
    return out;
  }

  /** The same, leaving the event loop free. Leave both arrays alone until it resolves. */
  async runAsync(
    block: BigUint64Array,
    out: BigUint64Array = new BigUint64Array(this.outputLength),
    options: AsyncOptions = {},
  ): Promise<BigUint64Array> {
    const { signal } = checkOptions(options, asyncOptions);
    const program = this.#program;
    if (!this.#check(block, out)) return out;
    const job = checked(attachmentCheck([block, out]), program.job([block, out]));
    await runInTurn(program.device, job, signal);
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
  options = checkOptions(options, { width: true, ...productOptions });
  checkProductOptions(options);
  return new BitProductPlan(checkBitMatrix(matrix), options);
}

function checkBlock(block: unknown, name: string, length: number): void {
  const words = typedArrayName(block) === "BigUint64Array" ? (block as BigUint64Array).length : -1;
  if (words === length) return;
  const given = words >= 0 ? `${words} words` : describeValue(block);
  throw new ArgumentError(`${name} is ${given}; expected a BigUint64Array of ${length} words`);
}

/** Putting a packed product's rows back in order costs as much as a few entries in each. */
function paysToPack({ target }: Machine, entries: number, rows: number): boolean {
  return hasThreadGroups(target) || entries > manyEntries + 8 * rows;
}

function plainProduct(machine: Machine, rows: IndexLists, output: Block, input: Block): Launch[] {
  // A second core would first have to fetch the block from this one.
  const cores = rows.entries < manyEntries ? { ...machine, threads: 1 } : machine;
  return rows.spans().map(({ first, count, weight, starts, indices }) => {
    const lists = { starts: table(starts), indices: table(indices), weight };
    return sumRows(cores, output.rowRange(first, count), input, lists);
  });
}

function packedProduct(
  machine: MachineWithDevice,
  columns: IndexLists,
  output: Block,
  input: Block,
  gpuFormat?: GpuFormat,
): Launch[] {
  const sorted = new SharedMatrix(new Ranks(), columns);
  const packed = new PackedMatrix(machine, sorted, { words: input.words, gpuFormat, keep: table });
  const product = Block.temporary(packed.rows + 1, input.words);
  return [
    ...packed.multiply(product, input),
    sumRows(machine, output, product, rowsInGivenOrder(sorted)),
  ];
}

/** An empty row takes the row of zeros that follows the product. */
function rowsInGivenOrder(matrix: SharedMatrix): RowLists {
  const { weights, rowCount } = matrix;
  const rows = matrix.rowsByPosition().map((row, i) => (weights[i] > 0 ? row : rowCount));
  return choiceLists(rows);
}
