/** Cuts long systems into windows. Neighbouring windows share a tile, which is so one run of memory. */
import { clamp } from "../../array/arithmetic.ts";
import { bytesOf, partsOf } from "../../array/dtype.ts";
import { launch, type Launch } from "../../device/index.ts";
import { floatOf, lanesOf, type Target } from "../../kernel/index.ts";
import { windowCuts, type Cut } from "../any-band/cuts.ts";
import { groupsOf, lineArguments } from "../groups.ts";
import { rowNames } from "../math/strip.ts";
import { advanced, countOf, noAxis, type Places, type Systems } from "../systems.ts";
import type { Fading } from "../windows.ts";
import { packedScratchBytes, packedWindowsKernel } from "./packed-windows.ts";
import { pageBytes, residentPlanes, tridiagonalRow } from "./tile-shape.ts";
import { streamsOut, threadsFor } from "./tiling.ts";

/** Two vectors of windows keep the divider busy, and more would not fit 16 registers. */
const packedBundles = 2;
/** A prefetcher tracks a few dozen pages, and a tile's windows are read all at once, in four arrays. */
const maxRunBytes = 4 * pageBytes;

/** About `rows`, but no multiple of 32: windows that far apart would contend for cache sets. */
function spacingNear(rows: number): number {
  return 32 * Math.floor(rows / 32) + 16;
}

/**
 * As many full tiles of windows as there are after the first halo, if `packedWindowsKernel` takes
 * these systems. They keep `rows` rows of each.
 */
export function packedWindows(
  target: Target,
  systems: Systems,
  places: Places,
  threads: number,
  fading: Fading,
): { rows: number; launches: Launch[] } {
  const { dtype, origin, batch, hasShift } = systems;
  const [{ length, step }, { halo }] = [systems.rows, fading];
  const constants = rowNames.filter((name) => step[name] === 0);
  const isPacked = step.out === 1 && rowNames.every((name) => [0, 1].includes(step[name]));
  const lanes = lanesOf(target, floatOf(dtype));
  const perGroup = packedBundles * lanes;
  // Long windows waste less on halos, but a tile should leave half of the cache free.
  const roomBytes = target.cacheBytes.l2 / 2 / residentPlanes(tridiagonalRow);
  const runBytes = Math.min(maxRunBytes, roomBytes);
  const fitting = runBytes / (perGroup * bytesOf(dtype));
  const spacing = spacingNear(clamp(fitting, 4 * halo, 16 * halo));
  const count = perGroup * Math.floor((length - 3 * halo - 1) / (perGroup * spacing));
  if (!isPacked || hasShift || partsOf(dtype) > 1 || count === 0) return { rows: 0, launches: [] };

  const streaming = streamsOut(target, systems);
  const design = { ...fading, dtype, bundles: packedBundles, spacing, constants, streaming };
  const lines = {
    ...systems,
    origin: advanced(origin, step, halo),
    across: { length: count, step: advanced(noAxis.step, step, spacing) },
    perGroup,
    outer: batch,
  };
  const rows = count * spacing;
  const grid = {
    groups: groupsOf(lines),
    threads: threadsFor(dtype, rows * countOf(batch), threads),
    scratchBytes: packedScratchBytes(design, lanes),
  };
  return {
    rows,
    launches: [launch(packedWindowsKernel(design), grid, lineArguments(lines, places))],
  };
}

/**
 * The windows for all but the rows that `packedWindows` keeps.
 * `halos` is about how many of those a window keeps.
 */
export function otherWindows(length: number, halo: number, halos: number, packed: number): Cut[] {
  const [start, spacing] = [halo + packed, spacingNear(halos * halo)];
  return windowCuts(length, { halo, head: halo, start, spacing, spare: 0 });
}
