/** Shapes the tiles of a GPU: as many rows of a system as coalesced access allows. */
import { ceilDiv } from "../../array/arithmetic.ts";
import { bytesOf } from "../../array/dtype.ts";
import { launch, type Launch, type Reference } from "../../device/index.ts";
import type { Target } from "../../kernel/index.ts";
import { ringLaunches } from "../rings.ts";
import type { Schedule, Shortcut } from "../methods.ts";
import { groupsOf, lineArguments, noAxis, withNodeSpacing } from "../systems.ts";
import type { SystemGroups, Places, Systems } from "../systems.ts";
import { nodeFields } from "../tree.ts";
import { localBytesPerThread, reduceKernel, rowsPerThread, solveKernel } from "./kernels.ts";
import type { LocalTileDesign } from "./kernels.ts";

/** What every GPU offers a workgroup, and little enough that several fit a multiprocessor. */
const maxLocalBytes = 48 * 1024;
/** Global memory is read in sectors of this size. */
const sectorBytes = 32;

export class GpuSchedule implements Schedule {
  readonly blocks: number;
  readonly blockRows: Schedule["blockRows"];
  readonly #design: LocalTileDesign;
  readonly #levels: number;
  readonly #lines: SystemGroups;

  constructor(
    private readonly target: Target,
    private readonly systems: Systems,
    private readonly places: Places,
  ) {
    const { dtype, hasShift, rows, batch } = systems;
    const fitting = Math.min(target.localBytes, maxLocalBytes) / localBytesPerThread(dtype);
    const groupLevels = Math.floor(Math.log2(Math.min(fitting, target.maxGroupSize)));
    this.#design = { dtype, hasShift, groupSize: 2 ** groupLevels };

    // Where systems lie side by side, a tile takes enough of them to use whole sectors.
    const beside = batch.findIndex(({ step }) => step.rhs === 1);
    const together = beside < 0 ? 1 : Math.min(batch[beside].length, sectorBytes / bytesOf(dtype));
    const mostLevels = Math.max(0, groupLevels - Math.ceil(Math.log2(together)));
    this.#levels = Math.min(mostLevels, Math.ceil(Math.log2(ceilDiv(rows.length, rowsPerThread))));
    const tileRows = rowsPerThread * 2 ** this.#levels;
    this.blockRows = [tileRows, tileRows];
    this.blocks = ceilDiv(rows.length, tileRows);

    const outer = withNodeSpacing(batch, this.blocks * nodeFields);
    const [across = noAxis] = outer.splice(beside, 1);
    this.#lines = { ...systems, across, outer, perGroup: 2 ** (groupLevels - this.#levels) };
  }

  shortcuts(): Shortcut[] {
    return [];
  }

  whole(): Launch[] | undefined {
    if (this.blocks > 1) return undefined;
    const { target, systems, places } = this;
    const checks = systems.joins.before ? ringLaunches(target, systems, places, 1) : [];
    return [this.#launch(solveKernel), ...checks];
  }

  reduce(nodes: Reference): Launch[] {
    return [this.#launch(reduceKernel, nodes)];
  }

  expand(nodes: Reference): Launch[] {
    return [this.#launch(solveKernel, nodes)];
  }

  #launch(kernel: typeof solveKernel, nodes?: Reference): Launch {
    const grid = { groups: groupsOf(this.#lines) * this.blocks };
    return launch(kernel(this.#design), grid, {
      ...lineArguments(this.#lines, this.places, nodes),
      levels: this.#levels,
      tiles: this.blocks,
      solvesTop: Number(nodes === undefined),
    });
  }
}
