import { extname } from "node:path";
import { Option, type Command } from "commander";
import { ranksOf } from "../../array/communicator.ts";
import { ArgumentError } from "../../array/errors.ts";
import type { SieveLikeOptions } from "../../gf2/index.ts";
import {
  generatedFormats,
  writeSieveLike,
  type GeneratedFormat,
} from "../../io/gf2/write-sieve-like.ts";
import { newCommand, perform, type CommonFlags, type Context, type Outcome } from "../command.ts";
import { integer } from "../values.ts";

interface Flags extends CommonFlags, SieveLikeOptions {
  output: string;
  format?: GeneratedFormat;
}

const formatsByEnding: Record<string, GeneratedFormat | undefined> = {
  ".bin": "cado",
  ".mat": "msieve",
  ".mtx": "matrix-market",
};

export function generateCommand(): Command {
  return newCommand("generate", "write a random matrix shaped like the number field sieve's")
    .requiredOption("-o, --output <file>", "a .bin (CADO-NFS), .mat (msieve) or .mtx file")
    .requiredOption("--rows <count>", "relations", integer)
    .option("--columns <count>", "ideals (default: 200 fewer than the rows)", integer)
    .option("--weight <count>", "mean entries in a row (default: 100)", integer)
    .option("--seed <seed>", "sets every random choice", integer, 1)
    .addOption(new Option("--format <name>", "if the name does not say").choices(generatedFormats))
    .action((flags: Flags) => perform(flags, (context) => generate(flags, context)));
}

async function generate(flags: Flags, { options, progress }: Context): Promise<Outcome> {
  const { output, format = formatsByEnding[extname(output).toLowerCase()] } = flags;
  if (format === undefined) {
    throw new ArgumentError(`the output is ${output}; expected .bin, .mat or .mtx, or --format`);
  }
  // One rank is enough, and only the first one's report is printed.
  if (ranksOf(options.cluster).rank > 0) return { summary: "", details: {} };
  const size = await writeSieveLike(output, format, flags, (fraction) => {
    progress.update("generating", fraction);
  });
  const shape = `${size.rows} relations and ${size.columns} ideals, with ${size.entries} entries,`;
  return { summary: `wrote ${shape} to ${output}`, details: { ...size, format } };
}
