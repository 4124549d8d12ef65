/** The bundle's one command: the suite, then the benchmark, each part in a process of its own. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "commander";
import { deviceSuites } from "../../test/support/project.ts";
import type { Outcome } from "./reporter.ts";

const flags = new Command("run")
  .option("--device <name>", "cuda, opencl or webgpu", "cuda")
  .option("--report <file>", "where the JSON report goes", "manycore-gpu-report.json")
  .option("--seconds <limit>", "time for everything", Number, 540)
  .option("--from <folder>", "what the report's path is relative to", ".")
  .parse()
  .opts();

/** A failed kernel spoils its process, so each of these filters runs in a fresh one. */
const webGpuBenchmarks = ["^webgpu fft", "^webgpu taylor-green"];
const driverBenchmarks = [
  "^gpu fft device",
  "^gpu fft (primes|planes|convolution|queued)",
  "^gpu tridiagonal",
  "^gpu banded",
  "^gpu fft (host|streamed)",
  "^gpu taylor-green",
  "^gpu spectrogram",
  "^gf2 gpu \\d+ products",
  "^gf2 gpu solve",
];
const benchmarks = flags.device === "webgpu" ? webGpuBenchmarks : driverBenchmarks;
/** Of the time that is left when each starts. */
const [suiteShare, coresShare, tuneShare] = [0.4, 0.2, 0.08];

const scratch = fs.mkdtempSync(join(tmpdir(), "manycore-gpu-"));
const env = {
  ...(fs.existsSync("shared") ? { MANYCORE_SHARED: resolve("shared") } : {}),
  ...process.env,
  MANYCORE_TEST_DEVICES: flags.device,
  MANYCORE_TEST_WEBGPU_LIMITS: "adapter",
  MANYCORE_OUTCOMES: join(scratch, "outcomes"),
  // A missing peer or data set should only skip its tests.
  MANYCORE_TEST_STRICT: undefined,
  NO_COLOR: "1",
};
const reportPath = resolve(flags.from, flags.report);
const report = { date: new Date(), device: flags.device, ok: false, parts: [] as Part[] };

interface Part {
  name: string;
  ok: boolean;
  timedOut: boolean;
  seconds: number;
  outputTail: string;
  results?: unknown;
}

const secondsLeft = (): number => flags.seconds - process.uptime();
const readIfThere = (path: string): string | undefined =>
  fs.existsSync(path) ? fs.readFileSync(path, "utf8") : undefined;

/** Runs Node for at most `limit` seconds, then adds the part to the report on disk. */
async function runPart(
  name: string,
  args: string[],
  limit: number,
  read?: () => unknown,
  more = {},
) {
  console.log(`\n== ${name}`);
  const start = process.uptime();
  const part: Part = { name, ok: false, timedOut: false, seconds: 0, outputTail: "" };
  // In a process group of its own, so that its workers can be stopped with it.
  const child = spawn(process.execPath, args, {
    env: { ...env, ...more },
    detached: true,
    stdio: "pipe",
  });
  const stop = (): void => {
    part.timedOut = true;
    process.kill(-child.pid!, "SIGKILL");
  };
  const interrupt = (): void => {
    stop();
    process.exit(1);
  };
  const timer = setTimeout(stop, 1000 * limit);
  process.once("SIGINT", interrupt).once("SIGTERM", interrupt);
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text: string) => {
      process.stdout.write(text);
      part.outputTail = (part.outputTail + text).slice(-8000);
    });
  }
  const closed = once(child, "close");
  const [status] = await once(child, "exit");
  clearTimeout(timer);
  process.off("SIGINT", interrupt).off("SIGTERM", interrupt);
  // A stray worker may hold the pipes open.
  await Promise.race([closed, sleep(1000)]);
  const results = read?.();
  // A benchmark that matched no case leaves no rows, and has not passed.
  const ok = status === 0 && results !== null;
  report.parts.push({ ...part, ok, seconds: process.uptime() - start, results });
  writeReport();
}

function writeReport(): void {
  fs.writeFileSync(reportPath, JSON.stringify(report, null, 2));
}

/** The other files need no GPU, or need tools that the bundle leaves out. */
const deviceTests = [...deviceSuites(), ...deviceSuites("onWebGpu")].filter(
  (path) => !path.startsWith("test/hosts"),
);

function suiteResults(): unknown {
  const lines = readIfThere(env.MANYCORE_OUTCOMES)?.split("\n").slice(0, -1) ?? [];
  const outcomes = lines.map((line): Outcome => JSON.parse(line));
  const [passed, failed, skipped] = ["passed", "failed", "skipped"].map((wanted) =>
    outcomes.filter(({ state }) => state === wanted),
  );
  return { passed: passed.length, failed, skipped: skipped.map(({ name }) => name) };
}

process.once("exit", () => fs.rmSync(scratch, { recursive: true, force: true }));
writeReport();
await runPart("devices", ["dist/cli/main.js", "devices"], 30);

const suite = [
  ...["node_modules/vitest/vitest.mjs", "run", `--testNamePattern= on ${flags.device}\\b`],
  ...["--reporter=dot", "--reporter=./scripts/gpu-bundle/reporter.ts"],
  `--maxWorkers=${Math.min(12, availableParallelism())}`,
  // Its kernels are kept in no cache, so files that follow each other in a worker share them.
  ...(flags.device === "webgpu" ? ["--no-isolate"] : []),
  ...deviceTests,
];
await runPart("suite", suite, suiteShare * secondsLeft(), suiteResults);

// With a cache of its own, so that the benchmarks time the defaults and the host keeps no table.
const tuneSeconds = Math.floor(tuneShare * secondsLeft());
const tune = ["dist/cli/main.js", "tune", "--device", flags.device, "--seconds", `${tuneSeconds}`];
await runPart("tune", tune, 3 * tuneSeconds, undefined, { MANYCORE_CACHE: join(scratch, "tuned") });

async function runBenchmark(filter: string, device: string, share: number) {
  const rows = join(scratch, `rows-${report.parts.length}.json`);
  const args = ["--expose-gc", "--conditions=manycore-source", "--import=tsx", "bench/main.ts"];
  args.push(filter, "--device", device, "--threads", `${availableParallelism()}`, "--json", rows);
  const read = (): unknown => JSON.parse(readIfThere(rows) ?? "null");
  await runPart(`benchmark ${filter}`, args, share * secondsLeft(), read);
}

await runBenchmark("^cores", "cpu", coresShare);
for (const [position, filter] of benchmarks.entries()) {
  // A part may take more than its share, since most take far less.
  await runBenchmark(filter, flags.device, Math.min(1, 1.5 / (benchmarks.length - position)));
}

report.ok = report.parts.every(({ ok }) => ok);
writeReport();
console.log(`\n${report.ok ? "Every part passed" : "Some parts failed"}; see ${reportPath}`);
process.exit(report.ok ? 0 : 1);
