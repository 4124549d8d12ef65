/** The cases for a GPU. Each shrinks to fit the device's memory, and its side's name gives the size. */
import { tabulate } from "../../src/array/arithmetic.ts";
import { getDevice, type Device } from "../../src/device/index.ts";
import { BitMatrix } from "../../src/gf2/bit-matrix.ts";
import { SieveLaw } from "../../src/gf2/sieve-like.ts";
import { gpuFormats, type GpuFormat } from "../../src/gf2/sparse/packed-matrix.ts";
import { Workspace } from "../../src/gf2/workspace.ts";
import { nullSpace, planBitProduct, sieveLikeMatrix } from "../../src/index.ts";
import type { Case, Comparison, Contender } from "../case.ts";
import { IteratedProduct, projectSolve } from "./stages.ts";

const bytesPerRow = 1500;
const products = 100;
/** A device with fewer multiprocessors than this is a CPU behind OpenCL, and gets a token size. */
const leastRealProcessors = 16;

function fittingRows(device: Device, rows: number): number {
  const wanted =
    device.target.processors < leastRealProcessors ? Math.max(5000, rows / 2000) : rows;
  const bytes = Math.min(device.freeBytes(), getDevice("cpu").freeBytes());
  return 1000 * Math.floor(Math.min(wanted, bytes / bytesPerRow) / 1000);
}

/** Drawing a billion entries would take minutes, so every tenth row is drawn and listed ten times. */
function repeatingMatrix(rows: number): BitMatrix {
  const tenth = new SieveLaw({ rows }).lists(0, rows, 10);
  const lines = tabulate(10, () => tenth).reduce((a, b) => a.followedBy(b));
  return new BitMatrix(lines, "rows", "left");
}

function productComparison(device: Device, gpuFormat: GpuFormat): Comparison {
  const matrix = repeatingMatrix(fittingRows(device, 10_000_000));
  let outcome: { seconds: number; wrong: number } | undefined;
  const ours = {
    get name() {
      const rate = (products * matrix.entryCount) / outcome!.seconds / 1e9;
      return `manycore (${matrix.rowCount} rows, ${rate.toFixed(1)}G nonzeros/s)`;
    },
    async run() {
      outcome ??= await new Workspace(device, 1).scoped((workspace) =>
        new IteratedProduct(workspace, matrix, 4, gpuFormat).time(4, products, true),
      );
      return outcome.seconds;
    },
    error: () => outcome!.wrong,
  };
  return { ours, peers: [], tolerance: 0, rounds: 1 };
}

async function timeSolve(
  device: Device,
  matrix: BitMatrix,
): Promise<{ run(): number; error(): number }> {
  const start = performance.now();
  const basis = await nullSpace(matrix, { device });
  const seconds = (performance.now() - start) / 1000;
  const wrong = planBitProduct(matrix).run(basis.words()).filter(Boolean).length;
  return { run: () => seconds, error: () => wrong + 64 - basis.count };
}

/** A matrix of RSA-100's size. Each device solves it twice, since the first solve compiles. */
async function smallSolveComparison(device: Device): Promise<Comparison> {
  const matrix = sieveLikeMatrix({ rows: fittingRows(device, 175_000), weight: 100 });
  const side = async (on: Device, name: string): Promise<Contender> => {
    await timeSolve(on, matrix);
    return { name, ...(await timeSolve(on, matrix)) };
  };
  const cpu = getDevice("cpu");
  const ours = await side(device, `manycore (${matrix.rowCount} rows)`);
  const peer = await side(cpu, `manycore on ${cpu.target.processors} cores`);
  return { ours, peers: [peer], tolerance: 0, rounds: 1 };
}

async function solveComparison(device: Device): Promise<Comparison> {
  const matrix = sieveLikeMatrix({ rows: fittingRows(device, 1_000_000) });
  const cpu = getDevice("cpu");
  const { processors } = cpu.target;
  const projected = await projectSolve(cpu, processors, matrix);
  return {
    ours: { name: `manycore (${matrix.rowCount} rows)`, ...(await timeSolve(device, matrix)) },
    peers: [
      { name: `manycore on ${processors} cores (projected)`, run: () => projected, error: () => 0 },
    ],
    tolerance: 0,
    rounds: 1,
  };
}

export function gpuCases(device: Device): Case[] {
  return [
    ...gpuFormats.map((format) => ({
      name: `gf2 gpu ${products} products 10M rows 256 bits ${format}`,
      setUp: () => productComparison(device, format),
    })),
    { name: "gf2 gpu solve the size of RSA-100", setUp: () => smallSolveComparison(device) },
    { name: "gf2 gpu solve 1M rows", setUp: () => solveComparison(device) },
  ].map((each) => ({ ...each, isLong: true }));
}
