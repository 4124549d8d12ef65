/** Gives each of a GPU's threads a line, and as many more in turn as bounded memory requires. */
import { ceilDiv, clamp } from "../../array/arithmetic.ts";
import { bytesOf } from "../../array/dtype.ts";
import { launch, temporary, type Launch } from "../../device/index.ts";
import { buffer, defineKernel, family, floatOf, index, type Target } from "../../kernel/index.ts";
import type { Expr, Index } from "../../kernel/index.ts";
import { widthOf } from "../../tridiagonal/any-band/band.ts";
import {
  diagonalNamesOf,
  type BandKind,
  type BandSystems,
} from "../../tridiagonal/any-band/systems.ts";
import { groupsOf, lineArguments, lineParameters, shareOfGroup } from "../../tridiagonal/groups.ts";
import { Findings } from "../../tridiagonal/math/findings.ts";
import { linesOf, type BandCut } from "../lines.ts";
import { cellEntries, roomEntries } from "../math/strip.ts";
import { tasks, type BandTask } from "../math/tasks.ts";
import type { Runner } from "../runner.ts";
import { keepParameters, ThreadLine } from "../thread-line.ts";

const linesKernel = family(
  "banded gpu lines",
  (task: BandTask, kind: BandKind, groupSize: number) => {
    const names = diagonalNamesOf(kind.band);
    const parameters = {
      ...lineParameters(kind.dtype, names),
      ...keepParameters,
      work: buffer(floatOf(kind.dtype)),
      floatsPerGroup: index,
      tiles: index,
    };
    return defineKernel({ name: `banded_${task}`, parameters, groupSize }, (k, given) => {
      const line = k.thread.to(index);
      const work = given.work.at(k.group.mulAdd(given.floatsPerGroup, line));
      const visit = (tile: Expr<Index>): void => {
        const share = shareOfGroup(k, given, tile, names);
        k.when(line.lt(share.lines), () => {
          const strip = new ThreadLine(
            k,
            kind,
            { share, line, work, hasNode: task === "ring" },
            given,
          );
          tasks[task](strip, new Findings(k, given.findings));
        });
      };
      k.loop(k.group, given.tiles, visit, { step: k.groups });
    });
  },
);

/** Small groups spread a modest batch over more multiprocessors. */
const threadsPerGroup = 64;
/** The memory of all lines that are swept at once. */
const maxWorkBytes = 2 ** 27;

export class GpuRunner implements Runner {
  readonly fewestLines = 2 ** 10;
  readonly amplyManyLines = 2 ** 16;
  readonly longestLine: number;
  readonly longestLoneLine: number;

  constructor(
    private readonly target: Target,
    private readonly systems: BandSystems,
  ) {
    const { dtype, band } = systems;
    const fitting = maxWorkBytes / (this.fewestLines * cellEntries(band) * bytesOf(dtype));
    this.longestLoneLine = ceilDiv(32 * widthOf(band), band.block);
    this.longestLine = Math.max(Math.floor(fitting), this.longestLoneLine);
  }

  launch(task: BandTask, cut: BandCut): Launch {
    const { dtype, band, places } = this.systems;
    const groupSize = Math.min(threadsPerGroup, this.target.maxGroupSize);
    const lines = { ...linesOf(this.systems, cut, groupSize), perGroup: groupSize };
    const cellRows = task === "reduce" ? 0 : cut.rows + band.lower;
    const entries = roomEntries(band, task === "ring") + cellRows * cellEntries(band);
    const [tiles, groupBytes] = [groupsOf(lines), entries * groupSize * bytesOf(dtype)];
    const groups = clamp(Math.floor(maxWorkBytes / groupBytes), 1, tiles);
    const [keepStart, keepEnd] = cut.keep ?? [0, cut.rows];
    return launch(
      linesKernel(task, { dtype, band }, groupSize),
      { groups },
      {
        ...lineArguments(lines, places, cut.tree?.nodes),
        keepStart,
        keepEnd,
        work: temporary(groups * groupBytes),
        floatsPerGroup: groupBytes / floatOf(dtype).bytes,
        tiles,
      },
    );
  }
}
