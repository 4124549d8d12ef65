import { Option, type Command } from "commander";
import { formatShape } from "../../array/ndarray.ts";
import { norms } from "../../fft/plan/recipe.ts";
import { fftFile, type FftFileOptions, type FftFileResult } from "../../io/fft-file.ts";
import { newCommand, perform, type CommonFlags } from "../command.ts";
import { plotCurves, plotField, plotOption, plotSpectrum } from "../plot/index.ts";
import { byteCount, integer, listOf } from "../values.ts";

interface Flags
  extends
    CommonFlags,
    Pick<FftFileOptions, "inverse" | "real" | "axes" | "shape" | "norm" | "memory"> {
  output: string;
}

export function fftCommand(): Command {
  const description = "the Fourier transform of an array, along all its axes unless told otherwise";
  return newCommand("fft", description)
    .argument("<input>", "a .npy or CSV file")
    .requiredOption("-o, --output <file>", "where to write the result, as .npy or CSV")
    .option("--inverse", "transform back")
    .option("--real", "from a real array to half its spectrum or, with --inverse, back")
    .option("--axes <list>", "the axes to transform, such as 0,2", listOf(integer))
    .option(
      "--shape <list>",
      "the transform's length along each of them, to cut or pad to",
      listOf(integer),
    )
    .addOption(
      new Option("--norm <name>", "which direction is divided by the length").choices(norms),
    )
    .option(
      "--memory <size>",
      "most memory to use, such as 256M (default: what is free)",
      byteCount,
    )
    .addOption(plotOption("the result"))
    .action((input: string, flags: Flags) =>
      perform(flags, async ({ options, progress }) => {
        const onProgress = (pass: number, fraction: number): void =>
          progress.update(`pass ${pass + 1}`, fraction);
        const { inverse, real, norm, memory } = flags;
        const choices = { inverse, real, norm, memory, axes: flags.axes, shape: flags.shape };
        const result = await fftFile(input, flags.output, { ...choices, ...options, onProgress });
        const { dtype, shape, axes, passes } = result;
        return {
          summary: `wrote ${flags.output}: ${dtype} of shape ${formatShape(shape)}`,
          details: { dtype, shape, axes, passes },
          plot: (path) => plot(path, flags, result),
        };
      }),
    );
}

function plot(
  path: string,
  { output, inverse, real }: Flags,
  { axes, lengths }: FftFileResult,
): Promise<void> {
  if (inverse === true)
    return axes.length === 1 ? plotCurves(path, output, axes[0]) : plotField(path, output);
  const realLength = real === true ? lengths[axes[axes.length - 1]] : undefined;
  return plotSpectrum(path, output, { axes, realLength });
}
