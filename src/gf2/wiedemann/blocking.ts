/** Chooses the block sizes m and n, by a model of the time that each stage takes. */
import { ceilDiv, roundUp } from "../../array/arithmetic.ts";
import { hasThreadGroups } from "../../kernel/index.ts";
import { hypercubeSize } from "../lingen/hypercube.ts";
import { lingenWork } from "../lingen/work.ts";
import { cpuBeside, vectorWords, type Machine } from "../machine.ts";
import { checkInterval } from "./probes.ts";

/** The sequence has terms of m × n bits. */
export interface Blocking {
  readonly m: number;
  readonly n: number;
}

export interface Workload {
  /** At least the operator's rank. */
  readonly rank: number;
  readonly entries: number;
  /** Least n that the caller needs. */
  readonly leastWidth: number;
  /** Independent sequences, and the ranks that share each one. */
  readonly groups: number;
  readonly groupSize: number;
}

/** Terms beyond those that a typical operator needs. One too few loses nearly every vector. */
const spareTerms = 5;

export function sequenceLength(rank: number, { m, n }: Blocking): number {
  return roundUp(ceilDiv(rank, m) + ceilDiv(rank, n) + spareTerms, checkInterval);
}

export function chooseBlocking(machine: Machine, workload: Workload): Blocking {
  const { leastWidth, groups } = workload;
  const choices = [64, 128, 256, 512]
    .map((width) => width * groups)
    .filter((n) => n >= Math.min(leastWidth, 512))
    .flatMap((n) => [n, 2 * n].map((m) => ({ m, n })))
    .filter((blocking, i) => i === 0 || fitsMemory(workload, blocking));
  const seconds = choices.map((blocking) => predictSeconds(machine, workload, blocking));
  return choices[seconds.indexOf(Math.min(...seconds))];
}

/** About what one process takes for one solve, packing included. */
export function wiedemannSeconds(machine: Machine, rank: number, entries: number): number {
  const workload = { rank, entries, leastWidth: 128, groups: 1, groupSize: 1 };
  const stages = predictSeconds(machine, workload, chooseBlocking(machine, workload));
  return startUpSeconds + stages + entries * hostSecondsPerEntry;
}

/** Lingen's peak should stay near 600 bytes a row for each sequence. */
function fitsMemory({ rank, groups }: Workload, { m, n }: Blocking): boolean {
  return (rank * (m + n) ** 2) / (4 * n) <= 600 * groups * rank + 2 ** 25;
}

function predictSeconds(machine: Machine, workload: Workload, blocking: Blocking): number {
  const { rank, entries, groups, groupSize } = workload;
  const { m, n } = blocking;
  const isGpu = hasThreadGroups(machine.target);
  const cpu = cpuCosts(isGpu ? cpuBeside(machine) : machine);
  const costs = isGpu ? gpuCosts(machine) : cpu;
  const length = sequenceLength(rank, blocking);
  const product = (words: number): number => (entries / groupSize) * costs.entry(words);
  const krylov = length * product(n / groups / 64);
  const { bases, products } = lingenWork(machine.target, m, n, length);
  const shared = bases * cpu.bitOperation + products * costs.bitOperation;
  const lingen =
    shared / hypercubeSize(groups * groupSize, n) +
    length * m * (n + m / 2) * cpu.eliminatedRow(m / 32);
  return krylov + lingen + (rank / n) * product(1) + length * hostSecondsPerStep;
}

/** What the host spends on the launches for each term, in Krylov and lingen together. */
const hostSecondsPerStep = 4e-4;

/** Most processes solve once, and so pay for generating and loading all the kernels. */
const startUpSeconds = 0.15;
/** What it spends on sorting, packing and verifying. */
const hostSecondsPerEntry = 3e-8;

/** Seconds for each unit of work. */
interface Costs {
  entry(words: number): number;
  readonly bitOperation: number;
}

function cpuCosts({ target, threads }: Machine): Costs & { eliminatedRow(words: number): number } {
  const cycle = 0.3e-9;
  const vectors = (words: number): number => ceilDiv(words, vectorWords(target));
  const bitsPerCycle = target.vectorBytes * (target.features.has("gfni") ? 64 : 32);
  return {
    entry: (words) => ((0.6 + 0.4 * vectors(words) + 0.1 * words) * cycle) / threads,
    bitOperation: cycle / bitsPerCycle / threads,
    eliminatedRow: (words) => (1 + vectors(words)) * cycle,
  };
}

/** A gather moves whole sectors of four words. */
function gpuCosts({ target }: Machine): Costs {
  return {
    entry: (words) => (1.3e-9 * (1 + Math.max(4, words))) / target.processors,
    bitOperation: 4e-13 / target.processors,
  };
}
