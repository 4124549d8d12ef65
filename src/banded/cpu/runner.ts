/** Gathers lines into tiles that suit a CPU's caches. */
import { ceilDiv } from "../../array/arithmetic.ts";
import { bytesOf } from "../../array/dtype.ts";
import { launch, type Launch } from "../../device/index.ts";
import { defineKernel, family, floatOf, lanesOf, type Target } from "../../kernel/index.ts";
import { diagonalCount, widthOf } from "../../tridiagonal/any-band/band.ts";
import { diagonalNamesOf } from "../../tridiagonal/any-band/systems.ts";
import type { BandKind, BandSystems } from "../../tridiagonal/any-band/systems.ts";
import { tileParameters } from "../../tridiagonal/cpu/tile-base.ts";
import { tilesOf } from "../../tridiagonal/cpu/tiling.ts";
import { groupsOf, lineArguments, lineParameters, shareOfGroup } from "../../tridiagonal/groups.ts";
import { Findings } from "../../tridiagonal/math/findings.ts";
import { linesOf, type BandCut } from "../lines.ts";
import { cellEntries } from "../math/strip.ts";
import { tasks, type BandTask } from "../math/tasks.ts";
import type { Runner } from "../runner.ts";
import { BandTile, tileScratchBytes } from "./tile.ts";

const tileKernel = family("banded tile", (task: BandTask, kind: BandKind) => {
  const names = diagonalNamesOf(kind.band);
  const parameters = { ...lineParameters(kind.dtype, names), ...tileParameters };
  return defineKernel({ name: `banded_${task}`, parameters }, (k, given) => {
    const tile = new BandTile(k, kind, shareOfGroup(k, given, k.group, names), given);
    tasks[task](tile, new Findings(k, given.findings));
  });
});

/** The most that one vector of lines leaves for the way up. */
const maxCellBytes = 2 ** 22;

export class CpuRunner implements Runner {
  readonly fewestLines: number;
  readonly amplyManyLines: number;
  readonly longestLine: number;
  readonly longestLoneLine: number;
  readonly #lanes: number;

  constructor(
    private readonly target: Target,
    private readonly systems: BandSystems,
    private readonly threads: number,
  ) {
    const { dtype, band } = systems;
    this.#lanes = lanesOf(target, floatOf(dtype));
    const cellBytes = cellEntries(band) * this.#lanes * bytesOf(dtype);
    this.fewestLines = this.#lanes;
    this.amplyManyLines = 8 * this.#lanes;
    this.longestLine = Math.floor(maxCellBytes / cellBytes);
    // The merges of a split cost width³, and a row only width².
    const lone = ceilDiv(32 * widthOf(band) ** 2, band.block);
    this.longestLoneLine = Math.min(Math.max(lone, 256), this.longestLine);
  }

  launch(task: BandTask, cut: BandCut): Launch {
    const { target, systems } = this;
    const { dtype, band, places } = systems;
    const lines = linesOf(systems, cut, this.#lanes);
    const entries = band.block ** 2;
    const content = {
      read: [...diagonalNamesOf(band), "rhs" as const],
      along: (band.block > 1 ? systems.inner[1] : systems.rows).step,
      entries,
      inputs: diagonalCount(band) * entries + band.block,
      cells: (band.upper + 1) * entries,
      isBundleFirst: true,
      goesUp: false,
    };
    const { reads, write, args, cores } = tilesOf(
      target,
      systems,
      lines,
      content,
      cut.keep ?? [0, cut.rows],
    );
    const tiles = { ...lines, perGroup: args.pitch };
    const cellRows = task === "reduce" ? 0 : cut.rows + band.lower;
    const grid = {
      groups: groupsOf(tiles),
      threads: Math.min(cores, this.threads),
      scratchBytes: tileScratchBytes(systems, this.#lanes, { ...args, cellRows }),
    };
    const all = { ...lineArguments(tiles, places, cut.tree?.nodes), ...args };
    return launch(tileKernel(task, { dtype, band }), grid, all, [...reads, write]);
  }
}
