/**
 * Finds singular matrices that are weakly dominant, whose zero pivot rounding may hide. No bound
 * on the pivots can, since tridiag(−1, 2, −1) of a million rows has smaller ones than that noise.
 *
 * By Taussky's theorem, such a matrix is singular only if it has a chain: a run of rows that
 * refers to no other, in which each row is balanced, |diagonal| = |lower| + |upper|, and the signs
 * agree on one null vector of constant modulus. A chain runs from a zero `lower` to a zero `upper`,
 * or round a whole ring, even one way only. The same holds of columns. Kernels only report rows
 * that could end one.
 */
import type { Communicator } from "../array/communicator.ts";
import { systemsOf, type Band, type Bands, type Entries, type SystemIndex } from "./bands.ts";
import { balanceTolerance } from "./math/findings.ts";
import type { Frame } from "./operands.ts";

/** The ranks that hold the rows of a system, in order. */
export type Holders = Pick<Communicator, "rank" | "size" | "allGather" | "broadcast">;

export const oneHolder: Holders = { rank: 0, size: 1, allGather: (mine) => mine, broadcast() {} };

type Polar = Pick<Entries, "modulus" | "turn">;
type PolarBand = Readonly<Record<keyof Band, Polar>>;

/** The state of a walk down one band, as numbers that can pass from rank to rank. */
const walk = { isOpen: 0, isUnbroken: 1, isSingular: 2, lastTurn: 3, winding: 4 } as const;
const walkLength = 5;

function isWhole(turns: number, tolerance: number): boolean {
  return Math.abs(turns - Math.round(turns)) <= tolerance;
}

/** The turn from a row's diagonal to an entry beside it; NaN for a zero, which suits any vector. */
function turnTo(entry: Polar, diagonal: Polar, row: number): number {
  return entry.modulus(row) === 0 ? NaN : entry.turn(row) - diagonal.turn(row);
}

function walkDown(state: Float64Array, band: PolarBand, rows: number, tolerance: number): void {
  const { lower, diagonal, upper } = band;
  for (let row = 0; row < rows; row++) {
    const [a, b, c] = [lower.modulus(row), diagonal.modulus(row), upper.modulus(row)];
    const isBalanced = Math.abs(b - a - c) <= tolerance * b;
    const mayMatter = a === 0 || state[walk.isOpen] + state[walk.isUnbroken] > 0;
    if (!isBalanced || !mayMatter) {
      state[walk.isOpen] = state[walk.isUnbroken] = 0;
      continue;
    }
    const [ahead, back] = [state[walk.lastTurn], turnTo(lower, diagonal, row)];
    const agrees = Number.isNaN(ahead + back) || isWhole(ahead + back, tolerance);
    if (!agrees) state[walk.isUnbroken] = 0;
    if (a === 0 || !agrees) state[walk.isOpen] = Number(a === 0);
    if (c === 0 && state[walk.isOpen] === 1) state[walk.isSingular] = 1;
    state[walk.lastTurn] = turnTo(upper, diagonal, row);
    state[walk.winding] = (state[walk.winding] + (a === 0 ? -ahead : back) + 0.5) % 1;
  }
}

/** The columns of each band, as rows. Each end takes one entry from the neighbouring holder. */
function columnsOf(bands: readonly Band[], rows: number, holders: Holders): PolarBand[] {
  const corners = bands.flatMap(({ lower, upper }) => [
    lower.modulus(0),
    lower.turn(0),
    upper.modulus(rows - 1),
    upper.turn(rows - 1),
  ]);
  const everyones = holders.allGather(Float64Array.from(corners));
  const moved = (entries: Polar, by: 1 | -1, corner: number): Polar => {
    const neighbour = (holders.rank + by + holders.size) % holders.size;
    const start = neighbour * corners.length + corner;
    const isOwn = (row: number): boolean => row + by >= 0 && row + by < rows;
    return {
      modulus: (row) => (isOwn(row) ? entries.modulus(row + by) : everyones[start]),
      turn: (row) => (isOwn(row) ? entries.turn(row + by) : everyones[start + 1]),
    };
  };
  return bands.map(({ lower, diagonal, upper }, which) => ({
    lower: moved(upper, -1, 4 * which + 2),
    diagonal,
    upper: moved(lower, 1, 4 * which),
  }));
}

interface Search {
  readonly rows: number;
  readonly periodic: boolean;
  readonly roundoff: number;
  readonly holders: Holders;
}

/** Whether each band has a chain. A ring is walked twice, since a chain may start anywhere in it. */
function haveChains(bands: readonly PolarBand[], search: Search): boolean[] {
  const { rows, periodic, holders } = search;
  const tolerance = balanceTolerance * search.roundoff;
  const states = new Float64Array(bands.length * walkLength);
  const walks = bands.map((_, which) => states.subarray(which * walkLength));
  const lap = (): void => {
    for (let holder = 0; holder < holders.size; holder++) {
      const own = holder === holders.rank ? bands : [];
      own.forEach((band, which) => walkDown(walks[which], band, rows, tolerance));
      holders.broadcast(states, holder);
    }
  };
  lap();
  if (periodic) {
    // The second lap follows on from the last row, and asks whether the whole ring is a chain.
    bands.forEach(({ diagonal, upper }, which) => {
      walks[which][walk.isUnbroken] = 1;
      walks[which][walk.winding] = 0;
      walks[which][walk.lastTurn] = turnTo(upper, diagonal, rows - 1);
    });
    holders.broadcast(states, holders.size - 1);
    lap();
  }
  const closesRing = (state: Float64Array): boolean =>
    state[walk.isUnbroken] === 1 && isWhole(state[walk.winding], Math.sqrt(search.roundoff));
  return walks.map((state) => state[walk.isSingular] === 1 || closesRing(state));
}

/** Systems looked at together, which bounds both the memory and the number of messages. */
const systemsAtOnce = 4096;

/** The first system with a chain of rows or of columns. Every holder gets the same answer. */
export function findChain(
  matrices: Bands,
  frame: Omit<Frame, "joins">,
  search: Omit<Search, "rows">,
): SystemIndex | undefined {
  const rows = frame.shape[frame.axis];
  const firstAmong = (systems: readonly SystemIndex[]): SystemIndex | undefined => {
    const bands = systems.map((system) => matrices.at(system));
    const found = haveChains([...bands, ...columnsOf(bands, rows, search.holders)], {
      ...search,
      rows,
    });
    return systems.find((_, which) => found[which] || found[bands.length + which]);
  };
  const waiting: SystemIndex[] = [];
  for (const system of systemsOf(frame)) {
    if (waiting.push(system) < systemsAtOnce) continue;
    const found = firstAmong(waiting.splice(0));
    if (found !== undefined) return found;
  }
  return firstAmong(waiting);
}
