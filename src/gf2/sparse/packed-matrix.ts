/** The hybrid format: each region of rows is stored in the way that suits its density. */
import { clamp, floorPowerOfTwo } from "../../array/arithmetic.ts";
import type { Launch } from "../../device/index.ts";
import { hasThreadGroups } from "../../kernel/index.ts";
import type { Block } from "../dense/block.ts";
import { clear } from "../dense/sum-rows.ts";
import type { IndexLists } from "../index-lists.ts";
import { cpuOf, type Machine, type MachineWithDevice } from "../machine.ts";
import { cpuSchedule } from "./cpu-schedule.ts";
import { gatherSchedule } from "./gpu-gathers.ts";
import { slicedCooSchedule } from "./gpu-sliced-coo.ts";
import type { Format, Keep, Piece, Schedule } from "./schedule.ts";
import { TileCutter, type Region } from "./tiles.ts";

export const gpuFormats = ["gathers", "sliced-coo"] as const;
export type GpuFormat = (typeof gpuFormats)[number];

export interface Packing {
  /** Words in a row of the widest block that will be multiplied; a power of two. */
  readonly words: number;
  readonly gpuFormat?: GpuFormat;
  readonly keep: Keep;
}

/** A matrix with its rows in order of falling weight, or nearly so. */
export interface SortedMatrix {
  readonly columns: IndexLists;
  /** By position in the columns. */
  readonly weights: Uint32Array;
  /** For each row, the position that the columns use for it. */
  readonly positions: Uint32Array;
}

/** The positions of the weights that are not zero, by a stable counting sort. */
export function byFallingWeight(weights: Uint32Array): Uint32Array {
  const places = new Uint32Array(weights.reduce((a, b) => Math.max(a, b), 0) + 1);
  for (const weight of weights) places[weight]++;
  let count = 0;
  for (let weight = places.length - 1; weight > 0; weight--) {
    count += places[weight];
    places[weight] = count - places[weight];
  }
  const positions = new Uint32Array(count);
  for (let i = 0; i < weights.length; i++) if (weights[i] > 0) positions[places[weights[i]]++] = i;
  return positions;
}

export class PackedMatrix {
  readonly rows: number;
  readonly #pieces: { region: Region; firstColumn: number; piece: Piece }[] = [];

  constructor(
    private readonly machine: MachineWithDevice,
    matrix: SortedMatrix,
    { words, gpuFormat, keep }: Packing,
  ) {
    const { columns, positions } = matrix;
    this.rows = columns.count === 0 ? 0 : positions.length;
    const regions = regionsOf(matrix, scheduleFor(machine, words, this.rows, gpuFormat));
    if (this.rows === 0) return;
    const stripe = stripeColumns(machine, matrix, words);
    const cutter = new TileCutter(cpuOf(machine), columns, positions, regions);
    try {
      for (let first = 0; first < columns.count; first += stripe) {
        cutter.cut(first, Math.min(first + stripe, columns.count)).forEach((tiles, i) => {
          const region = regions[i];
          this.#pieces.push({ region, firstColumn: first, piece: region.pack(tiles, keep) });
        });
      }
    } finally {
      cutter.free();
    }
  }

  /**
   * target = matrix · source, with zeros in any further rows of the target. Both are packed, and the
   * source's rows are padded, with anything, to a multiple of 64.
   */
  multiply(target: Block, source: Block): Launch[] {
    const products = this.#pieces.flatMap(({ region, firstColumn, piece }) => {
      const update = firstColumn === 0 ? "store" : "accumulate";
      const rows = target.rowRange(region.firstRow, region.rows);
      return piece(rows, source.rowRange(firstColumn), update);
    });
    return [...products, clear(this.machine, target.rowRange(this.rows))];
  }
}

function scheduleFor(
  machine: Machine,
  words: number,
  rows: number,
  gpuFormat: GpuFormat = "gathers",
): Schedule {
  if (!hasThreadGroups(machine.target)) return cpuSchedule(machine, words, rows);
  return gpuFormat === "gathers" ? gatherSchedule(machine) : slicedCooSchedule(machine, words);
}

function regionsOf(matrix: SortedMatrix, schedule: Schedule): (Region & Format)[] {
  const { columns, weights, positions } = matrix;
  let firstRow = 0;
  const regions = schedule.map((format) => {
    const { leastDensity, rowMultiple = 1 } = format;
    let end = firstRow;
    while (end < positions.length && weights[positions[end]] >= leastDensity * columns.count) end++;
    const available = Math.floor((positions.length - firstRow) / rowMultiple);
    const rows = rowMultiple * Math.min(available, Math.round((end - firstRow) / rowMultiple));
    firstRow += rows;
    return { ...format, firstRow: firstRow - rows, rows };
  });
  return regions.filter(({ rows }) => rows > 0);
}

/**
 * All processors work on one stripe of the source at a time, so that it stays in their shared cache.
 * Each stripe reads and writes the whole target, which pays only while a usual row has a few
 * entries in it.
 */
function stripeColumns({ target }: Machine, matrix: SortedMatrix, words: number): number {
  const { columns, weights, positions } = matrix;
  const cached = target.cacheBytes.shared / 2 / (8 * words);
  const usualWeight = weights[positions[positions.length >> 1]] ?? 1;
  const paying = (4 * columns.count) / usualWeight;
  // Packing holds a stripe's entries twice, and counts them in 32 bits.
  const affordable = (2 ** 28 * columns.count) / Math.max(1, columns.entries);
  return floorPowerOfTwo(clamp(Math.max(cached, paying, 2 ** 16), 64, affordable));
}
