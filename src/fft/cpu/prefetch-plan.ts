/** Decides what a pass prefetches, and how much of it each codelet takes on. */
import { ceilDiv } from "../../array/arithmetic.ts";
import { placeOf, type Reference } from "../../device/index.ts";
import { cacheLineBytes, tuningOf, type Target } from "../../kernel/index.ts";
import { lengthOf, partsIn } from "../plan/lines.ts";
import { chunkBytes } from "./prefetch.ts";
import { fullPace, sides, type Side, type Codelet } from "./codelet.ts";
import { tilesIn, type Sweep } from "./sweep.ts";

/** `runs` stretches of memory of `runBytes` each, `strideBytes` apart. */
export interface Footprint {
  readonly runBytes: number;
  readonly runs: number;
  readonly strideBytes: number;
}

/** Bytes. More would leave the cache before its turn came. */
const largestFootprint = 2 ** 22;

export function mayPrefetch(target: Target): boolean {
  return target.features.has("prefetch") && tuningOf(target).fftPrefetches;
}

export type Unit = "tile" | "item";

/** A sweep whose codelets each have their share of the prefetching. */
export interface PrefetchingSweep extends Sweep {
  readonly footprints?: Partial<Record<Side, Footprint>>;
  /** The arrays that its codelets prefetch, which may be other sweeps'. */
  readonly prefetched?: Partial<Record<Side, Reference>>;
}

/**
 * Has these sweeps prefetch their next unit: the first array that they read from memory, and the
 * first other one that they write.
 */
export function withPrefetching(
  sweeps: readonly Sweep[],
  unit: Unit,
  isInMemory: (sweep: Sweep, side: Side) => boolean,
): PrefetchingSweep[] {
  const place = (sweep: Sweep, side: Side): unknown => placeOf(sweep.operation[side].start);
  // A strided tile would not last in the cache: its rows fall into few sets.
  const takers = sweeps.filter(({ looksAhead }) => looksAhead !== true || unit === "item");
  const reader = takers.find((sweep) => isInMemory(sweep, "input"));
  const writer = takers.find(
    (sweep) =>
      isInMemory(sweep, "output") &&
      !sweep.codelets.some(({ streams }) => streams === true) &&
      (reader === undefined || place(sweep, "output") !== place(reader, "input")),
  );
  const owners = { input: reader, output: writer };
  const footprints = {
    input: reader && footprintOf(reader, "input", unit),
    output: writer && footprintOf(writer, "output", unit),
  };

  const prefetched = {
    input: reader?.operation.input.start,
    output: writer?.operation.output.start,
  };

  let work = 0;
  for (const sweep of sweeps) {
    const tiles = unit === "item" ? tilesIn(sweep) : 1;
    for (const { rounds } of sweep.codelets)
      work += rounds === undefined ? 0 : tiles * rounds.count * rounds.vectors;
  }
  const withShare = (codelet: Codelet): Codelet => {
    const { settings, rounds } = codelet;
    if (rounds === undefined) return codelet;
    const perRound = sides.map((side) => {
      const { runs = 0, runBytes = 0 } = footprints[side] ?? {};
      return (runs * ceilDiv(runBytes, chunkBytes) * rounds.vectors) / work;
    });
    const [inputChunks, outputChunks] = perRound.map(Math.ceil);
    const share = Math.max(...perRound.map((chunks) => chunks / Math.max(1, Math.ceil(chunks))));
    const pace = Math.ceil(fullPace * share);
    const values = { ...settings.values, inputChunks, outputChunks, pace };
    return { ...codelet, settings: { ...settings, values } };
  };
  return sweeps.map((sweep) => {
    const [input, output] = sides.map((side) =>
      owners[side] === sweep ? footprints[side] : undefined,
    );
    return {
      ...sweep,
      codelets: sweep.codelets.map(withShare),
      footprints: { input, output },
      prefetched,
    };
  });
}

/** One unit's memory, if it is evenly spaced runs. */
function footprintOf(sweep: Sweep, side: Side, unit: Unit): Footprint | undefined {
  const { operation, columns } = sweep;
  const { step, window } = operation[side];
  if (window !== undefined && 2 * window.first > window.end) return undefined;
  if (operation.kind === "map" && columns.tiles > 1 && unit === "tile") return undefined;
  const loops =
    unit === "item" ? [columns, ...sweep.loops] : [{ ...columns, length: sweep.tileLines }];
  const length = lengthOf(operation, side);
  const extents = [
    {
      length: window === undefined ? length : Math.min(length, ceilDiv(window.end, window.step)),
      stride: step,
    },
    ...loops.map(({ length, strides }) => ({ length, stride: strides[side] })),
  ]
    .filter(({ length, stride }) => length > 1 && stride !== 0)
    .sort((a, b) => a.stride - b.stride);
  if (extents.some(({ stride }) => stride < 0)) return undefined;
  const { bytes } = operation.type;
  let run: number = partsIn(operation[side]);
  while (extents.length > 0 && (extents[0].stride - run) * bytes < cacheLineBytes) {
    const { length, stride } = extents.shift()!;
    run += (length - 1) * stride;
  }
  const [{ length: runs, stride } = { length: 1, stride: run }] = extents;
  if (extents.length > 1 || runs * run * bytes > largestFootprint) return undefined;
  return { runBytes: run * bytes, runs, strideBytes: stride * bytes };
}
