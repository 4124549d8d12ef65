/** The lines that are cut from a batch of banded systems. */
import type { Cut } from "../tridiagonal/any-band/cuts.ts";
import type { BandSystems, DiagonalName } from "../tridiagonal/any-band/systems.ts";
import { linesOfCut, type CutLines } from "../tridiagonal/cpu/tiling.ts";
import type { SystemGroups } from "../tridiagonal/groups.ts";
import type { Tree } from "../tridiagonal/windows.ts";

/** For blocks of the merge tree: where their nodes go, and the numbers in each. */
export interface BandCut extends Cut {
  readonly tree?: Tree & { readonly fields: number };
}

export type BandLines = Omit<SystemGroups<DiagonalName>, "perGroup"> & CutLines<DiagonalName>;

/** With `across` the axis that suits so many lanes best. */
export function linesOf(systems: BandSystems, cut: BandCut, lanes: number): BandLines {
  const lines = linesOfCut<DiagonalName>(systems, cut, lanes, cut.tree ?? { blocks: 0, fields: 0 });
  const [before, after] = systems.margins;
  return { ...systems, ...lines, margins: [before + lines.margins[0], after + lines.margins[1]] };
}
