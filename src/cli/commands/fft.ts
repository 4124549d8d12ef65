import { Option, type Command } from "commander";
import { checkAxes } from "../../array/checks.ts";
import { ArgumentError } from "../../array/errors.ts";
import { formatShape } from "../../array/ndarray.ts";
import { norms } from "../../fft/plan/recipe.ts";
import { transformFile, type FftFileOptions, type FileOutcome } from "../../io/fft-file.ts";
import { newCommand, perform, type CommonFlags } from "../command.ts";
import { plotCurves, plotField, plotOption, plotSpectrum, type Spacing } from "../plot/index.ts";
import { byteCount, integer, listOf, positive } from "../values.ts";

interface Flags
  extends
    CommonFlags,
    Pick<FftFileOptions, "inverse" | "real" | "axes" | "shape" | "norm" | "memory"> {
  output: string;
  spacing?: number[];
}

export function fftCommand(): Command {
  const description = "the Fourier transform of an array, along all its axes unless told otherwise";
  return newCommand("fft", description)
    .argument("<input>", "a .npy, .npz or CSV file; FILE.npz:NAME picks one of several arrays")
    .requiredOption("-o, --output <file>", "where to write the result, as .npy, .npz or CSV")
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
    .option(
      "--spacing <list>",
      "for --plot: the step between samples, for all transformed axes or for each",
      listOf(positive),
    )
    .action((input: string, flags: Flags) =>
      perform(flags, async ({ options, progress }) => {
        const onProgress = (pass: number, fraction: number): void =>
          progress.update(`pass ${pass + 1}`, fraction);
        const { inverse, real, norm, memory } = flags;
        const choices = { inverse, real, norm, memory, axes: flags.axes, shape: flags.shape };
        const all = { ...choices, ...options, onProgress };
        const outcome = await transformFile(input, flags.output, all, (count) =>
          checkSpacing(flags, count),
        );
        const { dtype, shape, axes, passes } = outcome.result;
        return {
          summary: `wrote ${flags.output}: ${dtype} of shape ${formatShape(shape)}`,
          details: { dtype, shape, axes, passes },
          plot: (path) => plot(path, flags, outcome),
        };
      }),
    );
}

function checkSpacing({ spacing, plot }: Flags, axisCount: number): void {
  if (spacing === undefined) return;
  if (plot === undefined) {
    throw new ArgumentError("--spacing only sets a picture's units; expected --plot beside it");
  }
  if (spacing.length === 1 || spacing.length === axisCount) return;
  const expected = `1, or one for each of the ${axisCount} transformed axes`;
  throw new ArgumentError(`--spacing has ${spacing.length} entries; expected ${expected}`);
}

function plot(path: string, flags: Flags, outcome: FileOutcome): Promise<void> {
  const { output, inverse, real } = flags;
  const { axes, lengths } = outcome.result;
  const spacing = spacingOf(flags, outcome);
  if (inverse === true) {
    const sizes = spacing.map((each) => (flags.spacing === undefined ? undefined : each?.size));
    return axes.length === 1
      ? plotCurves(path, output, axes[0], sizes[axes[0]])
      : plotField(path, output, sizes);
  }
  const realLength = real === true ? lengths[axes[axes.length - 1]] : undefined;
  return plotSpectrum(path, output, { axes, realLength, spacing });
}

/** For each axis of the array. `--spacing` follows the order of `--axes`, and overrides a time column. */
function spacingOf(
  { spacing, axes }: Flags,
  { result, step }: FileOutcome,
): (Spacing | undefined)[] {
  if (spacing === undefined)
    return [step && { size: step.size, unit: step.unit ?? "unit of time" }];
  const order = checkAxes(axes ?? result.axes, result.shape.length);
  return result.shape.map((_, axis) =>
    order.includes(axis)
      ? { size: spacing[order.indexOf(axis)] ?? spacing[0], unit: "unit of spacing" }
      : undefined,
  );
}
