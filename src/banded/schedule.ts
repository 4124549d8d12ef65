/** Picks the methods for some systems, and cuts them into lines for each. */
import { ceilDiv, clamp, roundUp } from "../array/arithmetic.ts";
import type { Launch, Reference } from "../device/index.ts";
import { floatOf, hasThreadGroups, precisionOf, type Target } from "../kernel/index.ts";
import { widthOf, type Band } from "../tridiagonal/any-band/band.ts";
import { blockCuts, windowCuts } from "../tridiagonal/any-band/cuts.ts";
import type { BandSystems } from "../tridiagonal/any-band/systems.ts";
import type { NodeKind } from "../tridiagonal/forest.ts";
import type { Split } from "../tridiagonal/methods.ts";
import { splitLaunches } from "../tridiagonal/schedule.ts";
import { countOf } from "../tridiagonal/systems.ts";
import { CpuRunner } from "./cpu/runner.ts";
import { GpuRunner } from "./gpu/runner.ts";
import type { BandCut } from "./lines.ts";
import type { BandTask } from "./math/tasks.ts";
import type { Runner } from "./runner.ts";
import { bandNodes } from "./tree.ts";

/** The equations of a block. The error at a seam grows with their root, and a merge costs width³. */
function blockLimits(width: number): [least: number, most: number] {
  return [Math.max(32, 8 * width), width > 8 ? 1008 : width > 4 ? 496 : 240];
}

/** The rows of a split's first block, and the fewest of its last. */
export function endRows({ lower, upper }: Band): [head: number, leastTail: number] {
  return [Math.max(lower, 1), Math.max(upper, 1)];
}

/** The equations that a window keeps, unless its halos are long. More would leave the caches. */
const windowEquations = 1024;

/**
 * The spacing of lines of about `wanted` rows that leaves few of `length` rows over. Long ones lie an
 * odd number of 16 rows apart, since at a power of two they would contend for cache sets.
 */
function spacingFor(length: number, wanted: number): number {
  const even = Math.floor(length / ceilDiv(length, wanted));
  return length < 64 * wanted || even < 48 ? even : even - ((even - 16) % 32);
}

export class BandSchedule {
  readonly kind: NodeKind;
  readonly #runner: Runner;
  readonly #rows: number;
  readonly #count: number;

  constructor(
    private readonly target: Target,
    private readonly systems: BandSystems,
    private readonly threads: number,
  ) {
    this.#runner = hasThreadGroups(target)
      ? new GpuRunner(target, systems)
      : new CpuRunner(target, systems, threads);
    this.kind = bandNodes(widthOf(systems.band));
    this.#rows = systems.rows.length;
    this.#count = countOf(systems.batch);
  }

  /** Whether each system is cut into several lines. */
  get isLong(): boolean {
    const { fewestLines, longestLine, longestLoneLine } = this.#runner;
    return this.#rows > (this.#count < fewestLines ? longestLoneLine : longestLine);
  }

  /** The ways to solve systems that one process holds whole. The last never declines. */
  methods(): (() => Launch[])[] {
    if (!this.isLong) {
      const task = this.systems.joins.before ? "ring" : "whole";
      return [() => [this.#runner.launch(task, { start: 0, rows: this.#rows })]];
    }
    const windows = this.#halos().map(
      (halo) => () => this.#launches("window", this.#windows(halo)),
    );
    return [...windows, () => this.throughTree()];
  }

  throughTree(blockRows?: number): Launch[] {
    const { target, systems, kind, threads } = this;
    const { findings } = systems.places;
    return splitLaunches(
      target,
      systems,
      { kind, split: this.split(blockRows), findings },
      threads,
    );
  }

  split(blockRows?: number): Split {
    const { band } = this.systems;
    const [head, leastTail] = endRows(band);
    const [least, most] = blockLimits(widthOf(band)).map((count) => ceilDiv(count, band.block));
    const body = this.#rows - head - leastTail;
    const wanted = clamp(ceilDiv(body * this.#count, this.#runner.amplyManyLines), least, most);
    const rows = body < least ? this.#rows : (blockRows ?? spacingFor(body, wanted));
    const count = body < least ? 0 : Math.floor(body / rows);
    const cuts = blockCuts(this.#rows, head, rows, count);
    const [blocks, { fields }] = [count > 0 ? count + 2 : 1, this.kind];
    const inTree = (nodes: Reference): BandCut[] =>
      cuts.map((cut) => ({ ...cut, tree: { nodes, fields, blocks } }));
    return {
      blocks,
      blockRows: [cuts[0].rows, rows],
      reduce: (nodes) => this.#launches("reduce", inTree(nodes)),
      expand: (nodes) => this.#launches("expand", inTree(nodes)),
    };
  }

  /**
   * The rows that a window drops at each side, from the quickest choice to the most lenient. None in
   * place, since windows may give up halfway, and none where they would be too few.
   */
  #halos(): number[] {
    const { dtype, band, joins, isInPlace } = this.systems;
    if (isInPlace || joins.before) return [];
    const { digits } = precisionOf(floatOf(dtype));
    const shortest = roundUp(0.45 * digits * Math.max(band.lower, band.upper), 8);
    const lines = Math.max(1, this.#runner.fewestLines / this.#count);
    return [shortest, 3 * shortest].filter((halo) => this.#rows >= (4 * lines + 3) * halo);
  }

  #windows(halo: number): BandCut[] {
    const { lower, upper, block } = this.systems.band;
    const body = this.#rows - lower - upper - 2 * halo;
    const share = ceilDiv(body * this.#count, this.#runner.amplyManyLines);
    const spacing = spacingFor(
      body,
      clamp(share, 4 * halo, Math.max(8 * halo, windowEquations / block)),
    );
    return windowCuts(this.#rows, { halo, head: lower, start: lower, spacing, spare: upper });
  }

  #launches(task: BandTask, cuts: readonly BandCut[]): Launch[] {
    return cuts.map((cut) => this.#runner.launch(task, cut));
  }
}
