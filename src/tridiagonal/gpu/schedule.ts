/** Picks a GPU's method for some systems, and shapes its tiles. */
import { ceilDiv } from "../../array/arithmetic.ts";
import { bytesOf } from "../../array/dtype.ts";
import { launch, type Launch, type Reference } from "../../device/index.ts";
import type { Target } from "../../kernel/index.ts";
import { groupsOf, lineArguments } from "../groups.ts";
import type { Schedule, Shortcut } from "../methods.ts";
import { ringLaunches } from "../rings.ts";
import { noAxis, withNodeSpacing, type Places, type Systems } from "../systems.ts";
import { nodeFields } from "../tree.ts";
import { fadingsOf, rimsOf, systemsOfBlock, type Fading, type Tree } from "../windows.ts";
import { localBytesPerThread, reduceKernel, rowsPerThread, solveKernel } from "./kernels.ts";

/** What every GPU offers a workgroup, and little enough that several fit a multiprocessor. */
const usualLocalBytes = 48 * 1024;
/** More threads would have too few registers each. */
const maxGroupSize = 512;
/** Global memory is read in sectors of this size. */
const sectorBytes = 32;

const kernels = { reduce: reduceKernel, expand: solveKernel };
const noHalo: Fading = { halo: 0, limit: 0 };

interface TileShape {
  readonly groupSize: number;
  /** A tile has 2^`levels` blocks of each of its systems. */
  readonly levels: number;
  readonly rows: number;
}

/** The batch's axis along which systems lie side by side, or −1. */
function besideAxis({ batch }: Systems): number {
  return batch.findIndex(({ step }) => step.rhs === 1);
}

/** As many rows as coalesced access allows. A tile outgrows the usual only to hold systems whole. */
function tileShapeOf(target: Target, systems: Systems): TileShape {
  const { dtype, rows, batch } = systems;
  const [usual, most] = [Math.min(target.localBytes, usualLocalBytes), target.localBytes]
    .map((bytes) => Math.min(bytes / localBytesPerThread(dtype), target.maxGroupSize, maxGroupSize))
    .map((threads) => Math.floor(Math.log2(threads)));
  // Where systems lie side by side, a tile takes enough of them to use whole sectors.
  const together = Math.min(batch[besideAxis(systems)]?.length ?? 1, sectorBytes / bytesOf(dtype));
  const [systemLevels, rowLevels] = [together, ceilDiv(rows.length, rowsPerThread)].map((count) =>
    Math.ceil(Math.log2(count)),
  );
  const whole = systemLevels + rowLevels;
  const groupLevels = whole <= most ? Math.max(whole, usual) : usual;
  const levels = Math.min(rowLevels, Math.max(0, groupLevels - systemLevels));
  return { groupSize: 2 ** groupLevels, levels, rows: rowsPerThread * 2 ** levels };
}

export class GpuSchedule implements Schedule {
  readonly blocks: number;
  readonly blockRows: Schedule["blockRows"];
  readonly #shape: TileShape;

  constructor(
    private readonly target: Target,
    private readonly systems: Systems,
    private readonly places: Places,
  ) {
    const { rows } = (this.#shape = tileShapeOf(target, systems));
    this.blockRows = [rows, rows];
    this.blocks = ceilDiv(systems.rows.length, rows);
  }

  /** Each tile is a window. With more than half of it in halos, two passes would read less. */
  shortcuts(): Shortcut[] {
    const { systems, places } = this;
    if (this.blocks === 1) return [];
    return fadingsOf(systems)
      .filter(({ halo }) => 4 * halo <= this.#shape.rows)
      .map((fading) => ({
        solve: () => [this.#launch("expand", systems, undefined, fading)],
        rims: rimsOf(systems, places, fading.halo, (task, rim, tree) =>
          this.#launch(task, systemsOfBlock(systems, rim), tree),
        ),
      }));
  }

  whole(): Launch[] | undefined {
    if (this.blocks > 1) return undefined;
    const { target, systems, places } = this;
    const checks = systems.joins.before ? ringLaunches(target, systems, places, 1) : [];
    return [this.#launch("expand", systems), ...checks];
  }

  reduce(nodes: Reference): Launch[] {
    return [this.#launch("reduce", this.systems, { nodes, blocks: this.blocks })];
  }

  expand(nodes: Reference): Launch[] {
    return [this.#launch("expand", this.systems, { nodes, blocks: this.blocks })];
  }

  /** Without a tree, each tile is solved on its own. */
  #launch(task: keyof typeof kernels, systems: Systems, tree?: Tree, fading = noHalo): Launch {
    const { dtype, hasShift } = systems;
    const { groupSize, levels, rows } = tileShapeOf(this.target, systems);
    const tiles = ceilDiv(systems.rows.length - 2 * fading.halo, rows - 2 * fading.halo);
    const outer = withNodeSpacing(systems.batch, (tree?.blocks ?? 1) * nodeFields);
    const [across = noAxis] = outer.splice(besideAxis(systems), 1);
    const lines = { ...systems, across, outer, perGroup: groupSize / 2 ** levels };
    const kernel = kernels[task]({ dtype, hasShift, groupSize });
    const args = { ...lineArguments(lines, this.places, tree?.nodes), ...fading, levels, tiles };
    const solvesTop = Number(tree === undefined);
    return launch(kernel, { groups: groupsOf(lines) * tiles }, { ...args, solvesTop });
  }
}
