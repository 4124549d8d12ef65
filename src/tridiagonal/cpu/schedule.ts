/** Picks a CPU's method for some systems, and cuts them into lines for it. */
import { ceilDiv, clamp, roundUp } from "../../array/arithmetic.ts";
import { bytesOf, partsOf } from "../../array/dtype.ts";
import { launch, type Launch, type Reference } from "../../device/index.ts";
import { floatOf, lanesOf, type Target } from "../../kernel/index.ts";
import { blockCuts, type Cut } from "../any-band/cuts.ts";
import { lineArguments } from "../groups.ts";
import { precisionOf } from "../math/numbers.ts";
import type { Schedule, Shortcut, Split } from "../methods.ts";
import { countOf, type Axis, type Places, type Systems } from "../systems.ts";
import { nodeFields } from "../tree.ts";
import { fadingsOf, rimsOf, systemsOfBlock, type Fading, type Tree } from "../windows.ts";
import { fewLines } from "./few-lines.ts";
import { blocksKernel, fewLinesKernel, linesKernel } from "./kernels.ts";
import type { BlockTask } from "./kernels.ts";
import { pageBytes } from "./tile-shape.ts";
import { isLarge, threadsFor, Tiler } from "./tiling.ts";
import { otherWindows, packedWindows } from "./windows.ts";

/** A lone system gains from being split once its floats, times the lanes, are more than this. */
const maxLoneWork = 2 ** 15;
/** A ring is swept twice, so its rows should stay in the caches too. */
const maxRingRows = 4096;
/** Longer lines would push a tile out of the caches. */
export const maxLineRows = 2 ** 14;
/** The error at a seam grows with the root of a block's length. */
const maxBlockRows = 256;
/** The fewest rows in which the watch for chains sees a whole column. */
const leastBlockRows = 2;

export class CpuSchedule implements Schedule {
  readonly blocks: number;
  readonly blockRows: Split["blockRows"];
  readonly #tiler: Tiler;
  readonly #blockCuts: readonly Cut[];
  readonly #lanes: number;
  readonly #length: number;
  readonly #roundoff: number;

  constructor(
    private readonly target: Target,
    private readonly systems: Systems,
    private readonly places: Places,
    private readonly threads: number,
  ) {
    this.#tiler = new Tiler(target, systems, places, threads);
    const type = floatOf(systems.dtype);
    this.#lanes = lanesOf(target, type);
    this.#roundoff = precisionOf(type).roundoff;
    this.#length = systems.rows.length;
    const rowsPerLane = ceilDiv(this.#length * countOf(systems.batch), 8 * this.#lanes);
    this.blockRows = [leastBlockRows, clamp(roundUp(rowsPerLane, 8), 32, maxBlockRows)];
    const count = Math.floor((this.#length - 2 * leastBlockRows) / this.blockRows[1]);
    this.#blockCuts = blockCuts(this.#length, ...this.blockRows, count);
    this.blocks = count > 0 ? count + 2 : 1;
  }

  shortcuts(): Shortcut[] {
    const { systems, places } = this;
    const pays = ({ halo }: Fading): boolean =>
      this.#length > maxLineRows || (this.#length >= 64 * halo && this.#isWide());
    const threads = threadsFor(systems.dtype, countOf(systems.batch) * nodeFields, this.threads);
    return fadingsOf(systems)
      .filter(pays)
      .map((fading) => ({
        solve: () => this.#windows(fading),
        rims: rimsOf(systems, places, fading.halo, this.#onBlocks.bind(this), threads),
      }));
  }

  whole(): Launch[] | undefined {
    const [rows, count] = [this.#length, countOf(this.systems.batch)];
    const cut = { start: 0, rows };
    if (this.systems.joins.before) {
      // A ring is swept twice either way, so it is split wherever that fills more lanes.
      const most = count < 2 * this.#lanes ? 256 + 32 * count : maxRingRows;
      return rows > most ? undefined : [this.#onBlocks("ring", cut)];
    }
    const maxLoneRows = maxLoneWork / this.#lanes / partsOf(this.systems.dtype);
    if (rows > (count > 1 ? maxLineRows : maxLoneRows)) return undefined;
    // Only pivoting watches for a singular matrix. So the limit keeps out a chain of balanced rows,
    // and holds the condition number, at most rows² and 1/(1 − limit)², below 1/roundoff.
    const isShort = rows ** 2 * this.#roundoff < 1 / 4 || this.systems.hasShift;
    const limit = 1 - (isShort ? 32 * this.#roundoff : 4 * Math.sqrt(this.#roundoff));
    const { lines, grid } = fewLines(this.target, this.systems, this.threads);
    if (count > 2 * lines.perGroup) return [this.#solveLines(cut, limit, false)];
    const kernel = fewLinesKernel(lines.dtype, lines.perGroup, this.systems.hasShift);
    return [launch(kernel, grid, { ...lineArguments(lines, this.places), limit })];
  }

  reduce(nodes: Reference): Launch[] {
    return this.#blockCuts.map((cut) =>
      this.#onBlocks("reduce", cut, { nodes, blocks: this.blocks }),
    );
  }

  expand(nodes: Reference): Launch[] {
    return this.#blockCuts.map((cut) =>
      this.#onBlocks("expand", cut, { nodes, blocks: this.blocks }),
    );
  }

  /** Many systems side by side fill whole pages at each row, if their tiles are short enough. */
  #isWide(): boolean {
    const { dtype, batch } = this.systems;
    const isWide = ({ length, step }: Axis): boolean =>
      step.rhs === 1 && length * bytesOf(dtype) >= pageBytes;
    return isLarge(this.target, this.systems) && batch.some(isWide);
  }

  #windows(fading: Fading): Launch[] {
    const packed = packedWindows(this.target, this.systems, this.places, this.threads, fading);
    // No cache holds a wide tile, so its windows may as well be long.
    const cuts = otherWindows(this.#length, fading.halo, this.#isWide() ? 16 : 8, packed.rows);
    return [...packed.launches, ...cuts.map((cut) => this.#solveLines(cut, fading.limit, true))];
  }

  #solveLines(cut: Cut, limit: number, isWindow: boolean): Launch {
    // A corner that counts multiplies a zero here, but it must be as small as the other entries.
    const { kind, grid, args, routines } = this.#tiler.tile(cut, this.systems.joins);
    return launch(
      linesKernel(kind),
      grid,
      { ...args, limit, isWindow: Number(isWindow) },
      routines,
    );
  }

  #onBlocks(task: BlockTask, cut: Cut, tree?: Tree): Launch {
    const { joins } = systemsOfBlock(this.systems, cut);
    const keep = [0, task === "reduce" ? 0 : cut.rows] as const;
    const { kind, grid, args, routines } = this.#tiler.tile({ ...cut, keep }, joins, tree);
    return launch(blocksKernel(task, kind), grid, args, routines);
  }
}
