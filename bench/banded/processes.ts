/** What only a new process can show: the time of a width's first call, and the peak of memory. */
import type { Device } from "../../src/device/index.ts";
import type { Case, Contender } from "../case.ts";
import { runModule, runModuleCold } from "../process.ts";
import type { Kind } from "./systems.ts";

const allowedFirstSeconds = 3;

interface Solve {
  readonly kind: Kind;
  readonly rows: number;
  /** Diagonals on each side, or the size of the blocks. */
  readonly width: number;
  readonly hasBlocks?: boolean;
}

/** Only time and memory are measured here. The other rows check the same solves' answers. */
function inNewProcess(
  { kind, rows, width, hasBlocks = false }: Solve,
  options: { device: string; threads: number },
  { repeats = 0, isCold = false } = {},
): { seconds: number[]; peakBytes: number } {
  const script = `import { realArray, solveBanded, solveBlockTridiagonal } from "manycore";
    const [n, m, hasBlocks, isDominant] = [${[rows, width, hasBlocks, kind === "dominant"]}];
    const length = hasBlocks ? n * m * m : n, noise = new Float64Array(length + 4096);
    for (let i = 0, state = 1; i < noise.length; i++) noise[i] = (state = (state * 48271) % 2147483647) / 2 ** 30 - 1;
    const entries = (start, data = noise) => realArray(data.subarray(start, start + length), hasBlocks ? [n, m, m] : [n]);
    const side = (start) => (hasBlocks ? entries(start) : Array.from({ length: m }, (_, k) => entries(start + 37 * k * k + 19 * k)));
    const centre = noise.map((x, i) => (isDominant && (!hasBlocks || (i % (m * m)) % (m + 1) === 0) ? 4 * m : x));
    const matrix = { lower: side(170), diagonal: entries(0, centre), upper: side(1410) };
    const [rhs, out] = [noise.subarray(0, hasBlocks ? n * m : n), new Float64Array(hasBlocks ? n * m : n)]
      .map((data) => realArray(data, hasBlocks ? [n, m] : [n]));
    const seconds = Array.from({ length: ${1 + repeats} }, () => {
      const start = performance.now();
      (hasBlocks ? solveBlockTridiagonal : solveBanded)(matrix, rhs, { ...${JSON.stringify(options)}, out });
      return (performance.now() - start) / 1000;
    });
    console.log(JSON.stringify({ seconds, peakBytes: 1024 * process.resourceUsage().maxRSS }));`;
  return isCold ? runModuleCold(script) : runModule(script);
}

function titleOf({ width, hasBlocks, kind }: Solve): string {
  return `${hasBlocks === true ? `blocks of ${width}` : `${2 * width + 1} diagonals`} ${kind}`;
}

function allowed(run: () => number): Contender {
  return { name: "allowed", run, isBatch: true, error: () => 0 };
}

/** With an empty kernel cache. A ratio of 1 or more passes. */
export function firstCall(device: Device, solve: Solve): Case {
  return {
    name: `banded first call ${titleOf(solve)} ${solve.rows} rows`,
    group: "first banded calls",
    isLong: true,
    setUp(threads) {
      const run = (): number =>
        inNewProcess(solve, { device: device.name, threads }, { isCold: true }).seconds[0];
      const ours = { ...allowed(run), name: "manycore" };
      return { ours, peers: [allowed(() => allowedFirstSeconds)], tolerance: 0, rounds: 1 };
    },
  };
}

/**
 * Eight times the rows may take twelve times as long, so a ratio of 1 or more passes. The row's error
 * is the growth of the process's peak memory, which has the same limit.
 */
export function growth(device: Device, kind: Kind, power: number): Case {
  const solve = { kind, rows: 2 ** power, width: 2 };
  const allowance = 12;
  return {
    name: `banded growth ${titleOf(solve)} from 2^${power - 3} to 2^${power}`,
    group: "growth",
    isLong: true,
    setUp(threads) {
      const options = { device: device.name, threads };
      const [small, large] = [solve.rows / 8, solve.rows].map((rows) =>
        inNewProcess({ ...solve, rows }, options, { repeats: 5 }),
      );
      const ours: Contender = {
        name: `manycore in ${Math.round(large.peakBytes / 2 ** 20)} MiB`,
        isBatch: true,
        run: () => Math.min(...large.seconds),
        error: () => large.peakBytes / small.peakBytes,
      };
      const peer = allowed(() => allowance * Math.min(...small.seconds));
      return { ours, peers: [peer], tolerance: allowance, rounds: 1 };
    },
  };
}
