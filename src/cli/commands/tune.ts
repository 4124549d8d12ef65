import { dirname } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Command } from "commander";
import { clamp } from "../../array/arithmetic.ts";
import { checkInteger } from "../../array/checks.ts";
import { ArgumentError } from "../../array/errors.ts";
import { makeFolder } from "../../device/host/kernel-cache.ts";
import { tablesWith, tuningPath } from "../../device/host/saved-tuning.ts";
import { failure } from "../../io/files.ts";
import { checkWritable, withOutputFile } from "../../io/output-file.ts";
import { defaultTuning } from "../../kernel/index.ts";
import { newCommand, perform, type CommonFlags, type Context, type Outcome } from "../command.ts";
import { search, type Verdict } from "../tune/search.ts";
import { arrayCount, callsOn, timed } from "../tune/workloads.ts";
import { byteCount, integer } from "../values.ts";

interface Flags extends CommonFlags {
  seconds: number;
  memory?: number;
}

export function tuneCommand(): Command {
  return newCommand("tune", "time the choices that change no result, and save the quickest")
    .option("--seconds <count>", "about how long to time for", integer, 60)
    .option(
      "--memory <size>",
      "how much the trial arrays take (default: from the caches)",
      byteCount,
    )
    .action((flags: Flags) => perform(flags, (context) => tune(flags, context)));
}

async function tune(flags: Flags, { options, progress }: Context): Promise<Outcome> {
  const { device, threads, cluster } = options;
  if (cluster !== undefined) {
    throw new ArgumentError("ranks would slow each other's timings; expected one process");
  }
  const seconds = checkInteger(flags.seconds, "--seconds", 0, 3600);
  const { cacheBytes } = device.target;
  const usual = Math.min(
    arrayCount * clamp(2 * cacheBytes.shared, 2 ** 25, 2 ** 28),
    device.freeBytes() / 4,
  );
  const memory = checkInteger(flags.memory ?? Math.floor(usual), "--memory", 2 ** 20);
  const path = tuningPath();
  try {
    makeFolder(dirname(path), 0o700);
  } catch (error) {
    failure("make", dirname(path))(error);
  }
  await checkWritable(path, []);

  const workloads = callsOn(device, threads, memory / arrayCount).map((call) =>
    timed(device, call),
  );
  const verdicts: Verdict[] = [];
  for await (const verdict of search(workloads, seconds)) {
    progress.update(
      "timing",
      verdicts.push(verdict) / new Set(workloads.flatMap(({ choices }) => choices)).size,
    );
    await setImmediate();
  }
  const tuning = {
    ...defaultTuning,
    ...Object.fromEntries(verdicts.map((each) => [each.choice, each.winner])),
  };
  await withOutputFile(path, (file) =>
    Promise.resolve(file.write(0, Buffer.from(tablesWith(device, tuning)))),
  );
  return {
    summary: [...verdicts.map(describe), `saved in ${path}`].join("\n"),
    details: { verdicts, path },
  };
}

function describe({ choice, winner, speedUp }: Verdict): string {
  const outcome =
    winner === defaultTuning[choice]
      ? "the default"
      : `${speedUp.toFixed(2)} times as quick as ${defaultTuning[choice]}`;
  return `${choice.padEnd(22)}${String(winner).padEnd(9)}${outcome}`;
}
