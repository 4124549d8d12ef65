/** Cuts systems into lines, and lines into tiles that suit the caches. */
import { ceilDiv, clamp, roundUp } from "../../array/arithmetic.ts";
import { bytesOf, partsOf } from "../../array/dtype.ts";
import {
  launch,
  type Grid,
  type Launch,
  type LaunchArguments,
  type Reference,
} from "../../device/index.ts";
import { floatOf, lanesOf, type Target } from "../../kernel/index.ts";
import { precisionOf } from "../math/numbers.ts";
import { cellFields, recordOf, rowNames } from "../math/strip.ts";
import type { Schedule, Shortcut, Split } from "../schedule.ts";
import { advanced, countOf, groupsOf, lineArguments, noAxis, withNodeSpacing } from "../systems.ts";
import type { Axis, Lines, LineSignature, OperandName, Places, Systems } from "../systems.ts";
import { nodeFields } from "../tree.ts";
import {
  blocksKernel,
  fewLinesKernel,
  linesKernel,
  solvedKernel,
  type BlockTask,
} from "./kernels.ts";
import { tileScratchBytes, type TileLayout, type tileParameters } from "./tile.ts";
import type { InputOrder } from "./transfer.ts";

/** A longer system gains from being split over lanes and threads, if it is alone or a ring. */
const maxLoneRows = 4096;
/** Longer lines would push a tile out of the caches. */
const maxLineRows = 2 ** 14;
/** More lanes would take longer to gather than a row's division takes. */
const gatheredLanes = 4;
/** The error at a seam grows with the root of a block's length. */
const maxBlockRows = 256;
/** The fewest rows in which the watch for chains sees a whole column. */
const leastBlockRows = 2;
const rowsPerThread = 2 ** 11;

/** `count` equal lines cut from each system, the first of them starting at row `start`. */
interface Cut {
  readonly start: number;
  readonly rows: number;
  readonly count?: number;
  /** Rows from the start of one line to that of the next. */
  readonly spacing?: number;
  /** The rows of each line that are written, if not all. */
  readonly keep?: readonly [start: number, end: number];
  readonly firstBlock?: number;
}

/** Where the pairs and the ends of blocks go. */
interface Tree {
  readonly nodes: Reference;
  readonly blocks: number;
}

type TileShape = Record<"pitch" | "chunkRows" | "rowsAhead", number>;

interface Tiling {
  readonly layout: TileLayout;
  readonly grid: Grid;
  readonly args: LaunchArguments<LineSignature & typeof tileParameters>;
}

export class CpuSchedule implements Schedule {
  readonly blocks: number;
  readonly #blockRows: number;
  readonly #bodyBlocks: number;
  readonly #lanes: number;
  readonly #length: number;
  readonly #roundoff: number;

  constructor(
    private readonly target: Target,
    private readonly systems: Systems,
    private readonly places: Places,
    private readonly threads: number,
  ) {
    const type = floatOf(systems.dtype);
    this.#lanes = lanesOf(target, type);
    this.#roundoff = precisionOf(type).roundoff;
    this.#length = systems.rows.length;
    const rowsPerLane = ceilDiv(this.#length * countOf(systems.batch), 8 * this.#lanes);
    this.#blockRows = clamp(roundUp(rowsPerLane, 8), 32, maxBlockRows);
    this.#bodyBlocks = Math.floor((this.#length - 2 * leastBlockRows) / this.#blockRows);
    this.blocks = this.#bodyBlocks > 0 ? this.#bodyBlocks + 2 : 1;
  }

  /**
   * Where influence fades quickly, overlapping windows of a system can be solved apart, in one
   * pass. The halo of rows that a window drops at each side must shrink it below the roundoff.
   */
  shortcuts(): Shortcut[] {
    if (this.#length <= maxLineRows || this.systems.isInPlace) return [];
    const shortest = this.#roundoff > 1e-10 ? 16 : 32;
    return [1, 2, 6].map((times) => {
      const halo = shortest * times;
      const limit = this.#roundoff ** (1 / halo);
      const solve = (): Launch[] =>
        this.#windows(halo).map((cut) => this.#solveLines(cut, limit, true));
      return { solve, rims: this.#rims(halo) };
    });
  }

  whole(): Launch[] | undefined {
    const [rows, count] = [this.#length, countOf(this.systems.batch)];
    const cut = { start: 0, rows };
    if (this.systems.joins.before) {
      // A ring is swept twice either way, so it is split wherever that fills more lanes.
      const most = count < 2 * this.#lanes ? 256 + 64 * count : maxLoneRows;
      return rows > most ? undefined : [this.#onBlocks("ring", cut)];
    }
    if (rows > (count > 1 ? maxLineRows : maxLoneRows)) return undefined;
    // Just under 1, so that a chain of balanced rows goes to the sweep that watches for it.
    const limit = 1 - 32 * this.#roundoff;
    const lanes = count > 1 ? Math.min(gatheredLanes, this.#lanes) : 1;
    return [count > 2 * lanes ? this.#solveLines(cut, limit, false) : this.#solveFew(lanes, limit)];
  }

  reduce(nodes: Reference): Launch[] {
    return this.#blockCuts().map((cut) =>
      this.#onBlocks("reduce", cut, { nodes, blocks: this.blocks }),
    );
  }

  expand(nodes: Reference): Launch[] {
    return this.#blockCuts().map((cut) =>
      this.#onBlocks("expand", cut, { nodes, blocks: this.blocks }),
    );
  }

  /** The first and last blocks stand apart, since they may lack a corner. So they are kept short. */
  #blockCuts(): Cut[] {
    if (this.blocks === 1) return [{ start: 0, rows: this.#length }];
    const [rows, count] = [this.#blockRows, this.#bodyBlocks];
    const end = leastBlockRows + count * rows;
    return [
      { start: 0, rows: leastBlockRows },
      { start: leastBlockRows, rows, count, spacing: rows, firstBlock: 1 },
      { start: end, rows: this.#length - end, firstBlock: count + 1 },
    ];
  }

  #windows(halo: number): Cut[] {
    // Long windows waste less on halos. A power of two apart, they would contend for cache sets.
    const spacing = clamp(roundUp(this.#length / 512, 32), 8 * halo, 2048) + 16;
    const count = Math.floor((this.#length - 2 * halo) / spacing);
    const tailRows = this.#length - count * spacing;
    return [
      { start: 0, rows: spacing + 2 * halo, count, spacing, keep: [halo, halo + spacing] },
      { start: 0, rows: 2 * halo, keep: [0, halo] },
      { start: count * spacing, rows: tailRows, keep: [halo, tailRows] },
    ];
  }

  /** Three blocks: a halo at each end, and between them the rows that the windows got right. */
  #rims(halo: number): Split {
    const [blocks, lastStart] = [3, this.#length - halo];
    const cuts = [
      { start: 0, rows: halo },
      { start: lastStart, rows: halo, firstBlock: 2 },
    ];
    const onRims = (task: BlockTask, nodes: Reference): Launch[] =>
      cuts.map((cut) => this.#onBlocks(task, cut, { nodes, blocks }));
    const middle = (nodes: Reference): Launch => {
      const { dtype, origin, rows, batch } = this.systems;
      const lines = {
        ...this.systems,
        origin: { ...advanced(origin, rows.step, halo), nodes: nodeFields },
        rows: { ...rows, length: lastStart - halo },
        ...{ across: noAxis, perGroup: 1, outer: withNodeSpacing(batch, blocks * nodeFields) },
      };
      const args = lineArguments(lines, this.places, nodes);
      return launch(solvedKernel(dtype), { groups: groupsOf(lines) }, args);
    };
    return {
      blocks,
      reduce: (nodes) => [...onRims("reduce", nodes), middle(nodes)],
      expand: (nodes) => onRims("expand", nodes),
    };
  }

  #solveLines(cut: Cut, limit: number, isWindow: boolean): Launch {
    // A corner that counts multiplies a zero here, but it must be as small as the other entries.
    const { layout, grid, args } = this.#tile(cut, this.systems.joins);
    return launch(linesKernel(layout), grid, { ...args, limit, isWindow: Number(isWindow) });
  }

  #onBlocks(task: BlockTask, cut: Cut, tree?: Tree): Launch {
    const { before, after } = this.systems.joins;
    const joins = {
      before: before || cut.start > 0,
      after: after || cut.start + cut.rows < this.#length,
    };
    const { layout, grid, args } = this.#tile(cut, joins, tree);
    return launch(blocksKernel(task, layout), grid, args);
  }

  #solveFew(lanes: number, limit: number): Launch {
    const { dtype, batch, hasShift } = this.systems;
    const across = this.#laneAxis([...batch, noAxis]);
    const outer = batch.filter((axis) => axis !== across);
    const lines = { ...this.systems, across, perGroup: lanes, outer };
    const grid = {
      groups: groupsOf(lines),
      threads: this.#threadsFor(this.#length * countOf(batch)),
      scratchBytes: this.#length * cellFields.length * lanes * bytesOf(dtype),
    };
    const args = { ...lineArguments(lines, this.places), limit };
    return launch(fewLinesKernel(dtype, lanes, hasShift), grid, args);
  }

  #threadsFor(rows: number): number {
    const work = rows * partsOf(this.systems.dtype);
    return clamp(Math.floor(work / rowsPerThread), 1, this.threads);
  }

  #tile(cut: Cut, joins: Lines["joins"], tree?: Tree): Tiling {
    const { dtype, rows, batch } = this.systems;
    const { count = 1, spacing = 0, firstBlock = 0, keep = [0, cut.rows] } = cut;
    const step = { ...advanced(noAxis.step, rows.step, spacing), nodes: nodeFields };
    const axes = [
      ...withNodeSpacing(batch, (tree?.blocks ?? 1) * nodeFields),
      { length: count, step },
    ];
    const across = this.#laneAxis(axes);
    const outer = axes.filter((axis) => axis !== across && axis.length !== 1);
    const layout = this.#layout(across);
    const shape = this.#tileShape(layout, across.length, cut.rows);
    const origin = {
      ...advanced(this.systems.origin, rows.step, cut.start),
      nodes: firstBlock * nodeFields,
    };
    const lines = {
      dtype,
      origin,
      rows: { ...rows, length: cut.rows },
      joins,
      across,
      outer,
      perGroup: shape.pitch,
      margins: [cut.start, this.#length - cut.start - (count - 1) * spacing - cut.rows] as const,
    };
    const grid = {
      groups: groupsOf(lines),
      threads: this.#threadsFor(countOf(axes) * cut.rows),
      scratchBytes: tileScratchBytes(dtype, this.#lanes, { ...shape, rows: cut.rows }),
    };
    const args = {
      ...lineArguments(lines, this.places, tree?.nodes),
      ...shape,
      keepStart: keep[0],
      keepEnd: keep[1],
    };
    return { layout, grid, args };
  }

  /** Of the axes that fill the lanes best, the one whose lines lie closest together. */
  #laneAxis(axes: readonly Axis[]): Axis {
    const filled = ({ length }: Axis): number => Math.min(length, this.#lanes);
    const distance = ({ step }: Axis): number => Math.abs(step.rhs) + Math.abs(step.out);
    return axes.toSorted((a, b) => filled(b) - filled(a) || distance(a) - distance(b))[0];
  }

  #layout(across: Axis): TileLayout {
    const { dtype, rows, batch, hasShift, isInPlace } = this.systems;
    const orderOf = (name: OperandName): Exclude<InputOrder, "shared"> =>
      across.step[name] === 1 ? "across" : rows.step[name] === 1 ? "along" : "strided";
    const inputOrderOf = (name: OperandName): InputOrder =>
      across.step[name] === 0 || across.length === 1 ? "shared" : orderOf(name);
    const out = orderOf("out");
    const isLarge =
      this.#length * countOf(batch) * bytesOf(dtype) > this.target.cacheBytes.shared / 4;
    const staysAligned = out === "across" || (across.step.out * partsOf(dtype)) % this.#lanes === 0;
    return {
      dtype,
      inputs: recordOf(rowNames, inputOrderOf),
      shift: hasShift ? inputOrderOf("shift") : undefined,
      out,
      streaming: isLarge && staysAligned && !isInPlace,
    };
  }

  #tileShape(layout: TileLayout, lines: number, rows: number): TileShape {
    const { l1, l2 } = this.target.cacheBytes;
    const lanes = this.#lanes;
    const orders = Object.values(layout.inputs);
    const isAcross = orders.includes("across");
    const bundleBytes = rows * lanes * bytesOf(layout.dtype);
    // Four bundles hide the latency of division, and lines side by side want long runs of memory.
    // Against that, the cells of a tile should stay near the second-level cache.
    const fitting = Math.floor(l2 / (2 * bundleBytes));
    const wanted = isAcross ? clamp(fitting, 8, 32) : clamp(fitting + 1, 2, 4);
    // Where that leaves one tile, a second thread gains more than long rows do.
    const tiles = Math.max(ceilDiv(lines, wanted * lanes), lines > 4 * lanes ? 2 : 1);
    const bundles = ceilDiv(lines, tiles * lanes);
    const pitch = bundles * lanes;
    if (!orders.includes("along")) {
      const chunkRows = clamp(Math.floor(l1 / 16 / (pitch * bytesOf(layout.dtype))), 1, 32);
      return { pitch, chunkRows, rowsAhead: 2 * chunkRows };
    }
    // Short vectors need more rows to make up for the calls that bring a chunk in.
    const leastRows = this.target.vectorBytes > 16 ? 8 : 32;
    const chunkRows = Math.max(leastRows, lanes / partsOf(layout.dtype));
    const fetchesWholeTiles =
      !isAcross && !orders.includes("strided") && rowNames.length * bundles * bundleBytes <= l2 / 4;
    return { pitch, chunkRows, rowsAhead: fetchesWholeTiles ? 0 : 4 * chunkRows };
  }
}
