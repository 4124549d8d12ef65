/** How the time grows with ten times the input. */
import { join } from "node:path";
import { nullSpace, planBitProduct, sieveLikeMatrix } from "../../src/index.ts";
import { writeSieveLike, type GeneratedFormat } from "../../src/io/gf2/write-sieve-like.ts";
import { readBitMatrix } from "../../src/io/index.ts";
import type { Case, Settings } from "../case.ts";
import { growthSteps, type Growth } from "../scipy/growth.ts";
import { scratchFolder } from "../scratch.ts";

const weight = 20;
const matrixOf = (rows: number) => sieveLikeMatrix({ rows, weight });
const linear = { cost: (rows: number) => rows, sizes: [1e3, 1e4, 1e5] };

let scratch: ReturnType<typeof scratchFolder> | undefined;

function reading(format: GeneratedFormat): Growth {
  return {
    ...linear,
    name: `readBitMatrix ${format}`,
    async work(rows) {
      if (scratch === undefined) process.once("exit", (scratch = scratchFolder()).dispose);
      const path = join(scratch.folder, `${format} ${rows}`);
      await writeSieveLike(path, format, { rows, weight });
      return () => readBitMatrix(path, { format });
    },
  };
}

/** Sizes count rows. */
const growths: Growth[] = [
  { ...linear, name: "sieveLikeMatrix", work: (rows) => () => matrixOf(rows) },
  reading("cado"),
  reading("matrix-market"),
  {
    ...linear,
    name: "planBitProduct",
    work(rows, options) {
      const matrix = matrixOf(rows);
      return () => planBitProduct(matrix, options);
    },
  },
  {
    ...linear,
    name: "planBitProduct run",
    work(rows, options) {
      const plan = planBitProduct(matrixOf(rows), options);
      const block = new BigUint64Array(plan.inputLength).fill(1n);
      const out = plan.run(block);
      return () => plan.run(block, out);
    },
  },
  {
    name: "nullSpace",
    cost: (rows) => rows ** 2,
    sizes: [600, 6000],
    work(rows, options) {
      const matrix = matrixOf(rows);
      return () => nullSpace(matrix, options);
    },
  },
];

export function growthCases(settings: Settings): Case[] {
  return growths.flatMap((each) => growthSteps({ ...each, name: `gf2 ${each.name}` }, settings));
}
