/** What every command shares: the common options, progress, and the closing report. */
import { Command, Option } from "commander";
import { ranksOf, type ClusterOptions } from "../array/communicator.ts";
import { ArgumentError, DeviceError, messageOf } from "../array/errors.ts";
import {
  getDevice,
  openDevice,
  threadLimit,
  type Device,
  type DeviceName,
} from "../device/index.ts";
import { deviceNames } from "../device/select.ts";
import { checkArrayOutput, npzPath } from "../io/array-path.ts";
import { noFloat64 } from "../kernel/target.ts";
import { checkPlotPath } from "./plot/index.ts";
import { formatDuration, ProgressDisplay } from "./progress.ts";
import { bindingAdvice, launchedCluster } from "./ranks.ts";
import { integer } from "./values.ts";

export interface CommonFlags {
  device: DeviceName;
  threads?: number;
  json?: boolean;
  quiet?: boolean;
  output?: string;
  plot?: string;
}

export interface Context {
  /** To pass on to the library. There is a `cluster` when a launcher started several ranks. */
  readonly options: ClusterOptions & { device: Device; threads?: number };
  readonly progress: ProgressDisplay;
}

export interface Outcome {
  /** One line for people. The time taken is added. */
  readonly summary: string;
  /** Fields for `--json`. */
  readonly details: Record<string, unknown>;
  /** Draws the picture for `--plot`. One rank calls it, once the output is in place. */
  readonly plot?: (path: string) => Promise<void>;
}

/** The commands whose result is an array. */
const arrayCommands = ["fft", "tridiagonal", "banded", "poisson"];

/** A command with the common options. */
export function newCommand(name: string, description: string): Command {
  const common = [
    new Option("--device <name>", "where to run").choices(deviceNames).default("cpu"),
    new Option("--threads <count>", "most cores to use (default: all that pay)").argParser(integer),
    new Option("--json", "print the report as JSON"),
    new Option("--quiet", "print no progress and no report"),
  ];
  const command = new Command(name).description(description);
  for (const option of common) command.addOption(option.helpGroup("Common options:"));
  return command.hook("preAction", checkOutputs);
}

/** Any other word of the call may name an input. */
async function checkOutputs(command: Command): Promise<void> {
  const { output, plot, ...others } = command.opts<CommonFlags>();
  const inputs = [command.args, Object.values(others)]
    .flat(2)
    .filter((word) => typeof word === "string");
  // Joining first lets a failure be reported once.
  launchedCluster();
  if (output !== undefined) await checkArrayOutput(output, inputs);
  if (plot !== undefined) await checkPlotPath(plot, output);
  if (output === undefined) return;
  const isForeign =
    npzPath(output) === undefined
      ? /\.(h5|xlsx?|json|wav|png|svg)$/i.test(output)
      : !arrayCommands.includes(command.name());
  if (isForeign) {
    throw new ArgumentError(`${output} names a format that this command does not write results in`);
  }
}

/** Runs a command's work and prints its report. */
export async function perform(
  flags: CommonFlags,
  work: (context: Context) => Promise<Outcome>,
): Promise<void> {
  const start = performance.now();
  const cluster = launchedCluster();
  const isLead = ranksOf(cluster).rank === 0;
  const device = await openDevice(flags.device);
  const { threads, output, plot } = flags;
  threadLimit(device, threads);
  const progress = new ProgressDisplay(flags.quiet === true || !isLead);
  const advice = device.sharesHostMemory && threads === undefined ? bindingAdvice() : undefined;
  if (advice !== undefined) progress.note(advice);
  const working = work({ options: { device, threads, cluster }, progress });
  const report = await working.catch(inTermsOfFiles).finally(() => progress.stop());
  const { summary, details } = report;
  const seconds = (performance.now() - start) / 1000;
  if (plot !== undefined && isLead) await report.plot?.(plot);
  const ranks = ranksOf(cluster).size;
  const where = ranks === 1 ? device.name : `${device.name}, ${ranks} ranks`;
  const fallback = flags.device === "cpu" ? whyNotNative() : undefined;
  const because = fallback === undefined ? "" : `, because ${fallback}`;
  const text = `${summary} (${formatDuration(seconds)} on ${where}${because})`;
  if (isLead)
    print(flags, text, { ...details, output, device: device.name, fallback, ranks, seconds });
}

/** The library's advice is for programs. */
function inTermsOfFiles(error: unknown): never {
  if (!(error instanceof DeviceError) || !error.message.startsWith(noFloat64)) throw error;
  const how = 'a .npy file of float32 or complex64, such as NumPy\'s x.astype("float32") gives';
  throw new DeviceError(`${noFloat64}; expected ${how}. CSV is read as float64`, { cause: error });
}

function whyNotNative(): string | undefined {
  try {
    getDevice("native");
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

export function print({ json, quiet }: CommonFlags, text: string, data: unknown): void {
  if (json === true) process.stdout.write(`${JSON.stringify(data)}\n`);
  else if (quiet !== true) process.stdout.write(`${text}\n`);
}
