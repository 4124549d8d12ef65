import { dirname } from "node:path";
import { Option, type Command } from "commander";
import { sides } from "../../gf2/bit-matrix.ts";
import { nullSpace, type BitMatrix, type GpuFormat, type Side } from "../../gf2/index.ts";
import { methods, type Method } from "../../gf2/method.ts";
import { Ranks } from "../../gf2/ranks/ranks.ts";
import { gpuFormats } from "../../gf2/sparse/packed-matrix.ts";
import { checkpointFolder } from "../../io/gf2/checkpoint-folder.ts";
import { companionsOf, isRowCountChecked } from "../../io/gf2/companions.ts";
import { formatOf, matrixFormats, readBitMatrix, sieveSides } from "../../io/gf2/read.ts";
import type { BitMatrixFormat } from "../../io/gf2/read.ts";
import { checkFits, textFormatOf, writeNullBasis } from "../../io/gf2/write.ts";
import { checkWritable } from "../../io/output-file.ts";
import { newCommand, perform, type CommonFlags, type Context, type Outcome } from "../command.ts";
import { plotDensity, plotOption } from "../plot/index.ts";
import { lackOfDependency, warningOfCut } from "../sieve-checks.ts";
import { decimal, integer } from "../values.ts";

interface Flags extends CommonFlags {
  output: string;
  format?: BitMatrixFormat;
  side?: Side;
  method?: Method;
  count: number;
  seed: number;
  checkpoint?: string | false;
  checkpointEvery?: number;
  gpuFormat?: GpuFormat;
  sequences?: number;
}

export function nullspaceCommand(): Command {
  return newCommand("nullspace", "find vectors in the kernel of a sparse matrix over GF(2)")
    .argument("<matrix>", "CADO-NFS's NAME.sparse.bin, msieve's .mat, or a .mtx or .alist file")
    .requiredOption(
      "-o, --output <file>",
      "the sieve's kernel file (W, .dep), or a .mtx or .alist file",
    )
    .addOption(new Option("--format <name>", "the matrix's format").choices(matrixFormats))
    .addOption(
      new Option("--side <side>", "of a .mtx or .alist file (default: right)").choices(sides),
    )
    .option("--count <count>", 'most vectors to find, or "all"', countOf, 64)
    .addOption(new Option("--method <name>", "(default: the quicker one)").choices(methods))
    .option("--seed <seed>", "sets every random choice", integer, 1)
    .option("--checkpoint <folder>", "where checkpoints go (default: beside the output)")
    .option("--no-checkpoint", "neither write checkpoints nor resume from one")
    .option("--checkpoint-every <seconds>", "time between checkpoints (default: 120)", decimal)
    .addOption(new Option("--gpu-format <name>", "how a GPU stores the matrix").choices(gpuFormats))
    .option("--sequences <count>", "groups of ranks that each run a Krylov sequence", integer)
    .addOption(plotOption("the matrix's density"))
    .action((path: string, flags: Flags) =>
      perform(flags, (context) => solve(path, flags, context)),
    );
}

function countOf(text: string): number {
  return text === "all" ? Infinity : integer(text);
}

async function solve(path: string, flags: Flags, { options, progress }: Context): Promise<Outcome> {
  const { output, side, method, count, seed, checkpointEvery, gpuFormat, sequences } = flags;
  const { cluster } = options;
  const format = flags.format ?? (await formatOf(path));
  const [ranks, isSieve] = [new Ranks(cluster), format in sieveSides];
  const outputFormat = textFormatOf(output) ?? (isSieve ? "words" : "matrix-market");
  checkFits(outputFormat, count, ranks);
  await checkWritable(output, companionsOf(path));

  const matrix = await readBitMatrix(path, { format, side, cluster });
  const rowCountChecked = format !== "cado" || isRowCountChecked(path);
  const warning = rowCountChecked ? undefined : warningOfCut(path, matrix, ranks);
  if (warning !== undefined) progress.note(warning);
  const folder = flags.checkpoint ?? dirname(output);
  const checkpoint = folder === false ? undefined : checkpointFolder(folder);
  const stageSeconds: Record<string, number> = {};
  const search = { method, count, seed, checkpoint, checkpointEvery, gpuFormat, sequences };
  const basis = await nullSpace(matrix, {
    ...options,
    ...search,
    onProgress({ stage, fraction, seconds, secondsLeft }) {
      stageSeconds[stage] = seconds;
      progress.update(stage, fraction, secondsLeft);
    },
    onNotice: (message) => progress.note(message),
  });
  const lack = isSieve ? lackOfDependency(path, matrix, basis, ranks) : undefined;
  if (lack === undefined) await writeNullBasis(output, basis, { format: outputFormat, cluster });
  await checkpoint?.clear();
  if (lack !== undefined) throw lack;

  const size = wholeSize(matrix, ranks);
  const found = { side: matrix.side, count: basis.count, exhausted: basis.exhausted };
  const vectors = `${found.count} verified vector(s)${found.exhausted ? ", the whole kernel," : ""}`;
  const doubt = rowCountChecked ? "" : "; no companion file vouches for its number of rows";
  const sign = warning === undefined ? "" : ", and it may be truncated";
  const peakBytes = 1024 * process.resourceUsage().maxRSS;
  return {
    summary: `wrote ${vectors} of a ${size.rows} × ${size.columns} matrix to ${output}${doubt}${sign}`,
    details: { ...size, ...found, rowCountChecked, warning, stageSeconds, peakBytes },
    async plot(picture) {
      const whole = cluster === undefined ? matrix : await readBitMatrix(path, { format, side });
      await plotDensity(picture, path, { ...size, forEach: (visit) => whole.forEachEntry(visit) });
    },
  };
}

function wholeSize(part: BitMatrix, ranks: Ranks): Record<"rows" | "columns" | "entries", number> {
  const total = (count: number): number => ranks.prefixSum(count).total;
  return {
    rows: part.side === "left" ? total(part.rowCount) : part.rowCount,
    columns: part.side === "right" ? total(part.columnCount) : part.columnCount,
    entries: total(part.entryCount),
  };
}
