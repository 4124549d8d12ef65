/** Slices of the solver's stages, for matrices whose whole solve would take too long. */
import { roundUp } from "../../src/array/arithmetic.ts";
import type { Device } from "../../src/device/index.ts";
import { findGenerator } from "../../src/gf2/lingen/generator.ts";
import { Random } from "../../src/gf2/random.ts";
import { SharedMatrix } from "../../src/gf2/ranks/shared-matrix.ts";
import { Ranks } from "../../src/gf2/ranks/ranks.ts";
import { PackedMatrix, type GpuFormat } from "../../src/gf2/sparse/packed-matrix.ts";
import { chooseBlocking, sequenceLength } from "../../src/gf2/wiedemann/blocking.ts";
import { Workspace } from "../../src/gf2/workspace.ts";
import type { BitMatrix } from "../../src/index.ts";

/** A square operator that stays on the device, as it does in the solver. */
export class IteratedProduct {
  readonly sorted: SharedMatrix;
  readonly #packed: PackedMatrix;

  constructor(
    private readonly workspace: Workspace,
    matrix: BitMatrix,
    words: number,
    gpuFormat?: GpuFormat,
  ) {
    this.sorted = new SharedMatrix(new Ranks(), matrix.listsFor(matrix.side));
    this.#packed = new PackedMatrix(workspace, this.sorted, {
      words,
      gpuFormat,
      keep: workspace.keep,
    });
  }

  /** The seconds for `count` products, and how many halves of words are wrong in the first. */
  time(
    words: number,
    count: number,
    isChecked = false,
  ): Promise<{ seconds: number; wrong: number }> {
    return this.workspace.scoped(async (workspace) => {
      const rows = roundUp(this.sorted.columnCount, 64);
      const start = new Random(1).words(2 * rows * words);
      const blocks = [await workspace.blockOf(start, rows, words), workspace.block(rows, words)];
      const steps = [0, 1].map((from) => this.#packed.multiply(blocks[1 - from], blocks[from]));
      await workspace.run(steps[0]);
      const [first, expected] = isChecked
        ? [await workspace.read(blocks[1]), this.sorted.imageOf(start, 2 * words)]
        : [start, new Uint32Array(0)];
      const wrong = expected.reduce((sum, half, i) => sum + Number(half !== first[i]), 0);
      await workspace.read(blocks[0].rowRange(0, 1));
      const begun = performance.now();
      for (let i = 1; i <= count; i++) await workspace.run(steps[i % 2]);
      await workspace.read(blocks[0].rowRange(0, 1));
      return { seconds: (performance.now() - begun) / 1000, wrong };
    });
  }
}

/** Seconds for packing, all of lingen, and Krylov and mksol at the rate of their first products. */
export function projectSolve(device: Device, threads: number, matrix: BitMatrix): Promise<number> {
  return new Workspace(device, threads).scoped(async (workspace) => {
    const rank = Math.min(matrix.rowCount, matrix.columnCount);
    const workload = { rank, entries: matrix.entryCount, leastWidth: 128, groups: 1, groupSize: 1 };
    const { m, n } = chooseBlocking(workspace, workload);
    const length = sequenceLength(rank, { m, n });
    const terms = new Random(2).words((length * m * n) / 32);

    const start = performance.now();
    const product = new IteratedProduct(workspace, matrix, n / 64);
    await findGenerator(workspace, await workspace.blockOf(terms, m, n / 64, length), () => {});
    const whole = (performance.now() - start) / 1000;
    const each = async (words: number): Promise<number> =>
      (await product.time(words, 32)).seconds / 32;
    return whole + length * (await each(n / 64)) + (rank / n) * (await each(1));
  });
}
