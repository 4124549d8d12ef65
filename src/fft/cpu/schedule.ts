/** The schedule for targets whose threads compute on vectors. */
import { product, roundUp } from "../../array/arithmetic.ts";
import { BoundedCache } from "../../array/bounded-cache.ts";
import { cacheLineBytes, lanesOf, type Float, type Target } from "../../kernel/index.ts";
import { isSmooth } from "../math/lengths.ts";
import { chainOf } from "../plan/chain.ts";
import type { TableTransform } from "../plan/chirp.ts";
import { isContiguous } from "../plan/lines.ts";
import type { LineOperation, LineTransform, Schedule } from "../plan/lines.ts";
import { loopsOf, type Loop } from "../plan/loops.ts";
import { isRealFourier, type Extent, type Pass } from "../plan/problem.ts";
import { hasStages, mapCost, paddedLength, sweepCost, tileCost } from "./costs.ts";
import { foldingOf, foldSweep, isFoldable, type Folding } from "./fold-sweep.ts";
import { fusionsOf, type Fusion } from "./fusion.ts";
import { foldEfficiency, gatherCycles, loneCost, mayFold } from "./lone-line.ts";
import { oddSplitOf, rewritingOf, rowLengthOf } from "./lone-line.ts";
import { mapSweep } from "./map-sweep.ts";
import { passOf } from "./pass.ts";
import { inTiles, type Sweep } from "./sweep.ts";
import { threadsWorth } from "./threads.ts";
import { chooseColumns, largestTile, narrowTileBytes, tileSweep } from "./tile-sweep.ts";

/** Where lines are too few for a tile, it beats two sweeps from this share on. */
const loneEfficiency = 0.35;
/** Lines fill a tile if they use this share of its lanes. */
const fullEnough = 0.75;
/** Tiles that leave threads idle by a greater factor are set against splitting their lines. */
const mostIdling = 1.5;

export class CpuSchedule implements Schedule {
  /** Fusion asks about the same few operations many times over. */
  readonly #foldings = new BoundedCache<string, Folding | undefined>(64);
  readonly #laneUses = new WeakMap<LineTransform, BoundedCache<string, number>>();

  constructor(
    private readonly target: Target,
    private readonly threads: number,
    private readonly problem: Extent,
    private readonly transformTable: TableTransform,
  ) {}

  accepts(transform: LineTransform): boolean {
    const { length, twiddle, type, input, output } = transform;
    if (twiddle !== undefined || this.#prefersTile(transform)) return true;
    if (transform.isRoundTrip === true) return true;
    if (isContiguous(input) && isContiguous(output) && this.#foldsWell(transform)) {
      return isFoldable(transform);
    }
    // Two sweeps of a line this short would have nothing to fill their lanes with either.
    if (length < Math.max(32, 4 * lanesOf(this.target, type))) return true;
    const tileBytes = narrowTileBytes(transform, this.target);
    if (tileBytes > largestTile) return false;
    const fills = this.#fillsLanes(transform) && this.#idling(transform) <= mostIdling;
    if (hasStages(chainOf(transform).core.length, this.target) && fills) {
      return tileBytes <= this.target.cacheBytes.l2 || ![input, output].some(isContiguous);
    }
    return this.#isQuickerSideBySide(transform);
  }

  wantsCopies(transform: LineTransform): boolean {
    const isInVain = !this.wantsContiguous(transform) && !isContiguous(transform.output);
    return this.#foldsWell(transform) && !isFoldable(transform) && !isInVain;
  }

  /** Half spectra are misaligned, and such stores are slow once a line outgrows the first cache. */
  wantsWorkLines(transform: LineTransform): boolean {
    const { length, type } = transform;
    return this.#foldsWell(transform) && length * type.bytes > this.target.cacheBytes.l1 / 2;
  }

  /** Maps run along a line, and so do the parts of a split one unless its neighbours fill the lanes. */
  wantsContiguous(transform: LineTransform): boolean {
    return !this.#hasNeighbours(transform) || this.split(transform) === undefined;
  }

  split(transform: LineTransform): number | undefined {
    const { length, type } = transform;
    return rewritingOf(length, type, this.target, this.#hasNeighbours(transform)).firstLength;
  }

  splitOdd({ length, type }: LineTransform): number | undefined {
    return oddSplitOf(length, type, this.target);
  }

  rowLength(forward: LineTransform): number | undefined {
    const { length } = chainOf(forward).core;
    if (mayFold(length, forward.type, this.target)) return undefined;
    return rowLengthOf(forward.length, forward.length / length, forward.type, this.target);
  }

  takesRoundTrip(forward: LineTransform): boolean {
    const isTiled = this.accepts(forward) && !this.#isFolded(forward);
    return forward.kind === "complex" && isSmooth(forward.length) && isTiled;
  }

  paddedLength(least: number, type: Float): number {
    return paddedLength(least, this.target, lanesOf(this.target, type));
  }

  passes(operations: readonly LineOperation[]): Pass[] {
    const { target, threads, problem } = this;
    const cyclesOf = this.#cyclesOf.bind(this);
    const isFolded = (each: LineOperation): boolean => each.kind !== "map" && this.#isFolded(each);
    return fusionsOf(operations, { target, threads, problem, cyclesOf, isFolded }).map((fusion) => {
      const sweeps = fusion.operations.map((operation) => this.#sweep(operation, fusion));
      return passOf(target, fusion, sweeps);
    });
  }

  #sweep(operation: LineOperation, fusion: Fusion): Sweep {
    if (operation.kind === "map") return mapSweep(this.target, operation, fusion.shared);
    if (!this.#isFolded(operation))
      return tileSweep(this.target, operation, fusion, this.transformTable);
    return foldSweep(this.target, operation, fusion.shared, this.#folding(operation)!);
  }

  /** The work of an accepted operation, if the axes `leftOut` cannot go into its lanes. */
  #cyclesOf(operation: LineOperation, leftOut: readonly number[]): number {
    const vectors = product(operation.batch) / lanesOf(this.target, operation.type);
    if (operation.kind === "map") return vectors * operation.map.iterations * mapCost;
    const laneUse = this.#isFolded(operation) ? 1 : this.#laneUse(operation, leftOut);
    const { length } = chainOf(operation).core;
    const transforms = operation.isRoundTrip === true ? 2 : 1;
    return (vectors * length * (transforms * tileCost(length, this.target) + sweepCost)) / laneUse;
  }

  /** Among formulas, short real lines go side by side: a tile's moves pad, crop and apply them for little. */
  #prefersTile(transform: LineTransform): boolean {
    const { onLoad, onStore } = this.problem;
    if ((onLoad ?? onStore) === undefined || transform.kind === "complex") return false;
    const isShort = narrowTileBytes(transform, this.target) <= this.target.cacheBytes.l1 / 2;
    return isShort && this.#fillsLanes(transform);
  }

  #isQuickerSideBySide(transform: LineTransform): boolean {
    const { target } = this;
    const { type, batch, input, output } = transform;
    const { before, core, after } = chainOf(transform);
    const lanes = lanesOf(target, type);
    const vectors = product(batch) / lanes;
    const cycles = this.#cyclesOf(transform, []);
    const maps = (before.length + after.length) * mapCost;
    const crossings = [input, output].filter(
      ({ step }) => Math.abs(step) * type.bytes >= 2 * cacheLineBytes,
    );
    const gathering = crossings.length * gatherCycles * lanes;
    const otherwise = this.#hasNeighbours(transform)
      ? rewritingOf(core.length, type, target, true).cost
      : loneCost(core.length, type, target) + maps + gathering;
    return cycles * this.#idling(transform) <= vectors * core.length * otherwise;
  }

  /**
   * The factor by which narrow tiles take longer for being too few to share evenly. It counts the
   * device's cores and not the call's threads, since the choice that it sways changes a result's bits.
   */
  #idling(transform: LineTransform): number {
    const lanes = lanesOf(this.target, transform.type);
    const [columns, ...others] = chooseColumns(transform, [], lanes);
    const tiles =
      inTiles(columns, lanes, lanes).tiles * product(others.map(({ length }) => length));
    const threads = Math.min(
      this.target.processors,
      threadsWorth(0, this.#cyclesOf(transform, [])),
    );
    return roundUp(tiles, threads) / tiles;
  }

  /** Whether complex lines lie side by side in the output, enough of them to fill the lanes. */
  #hasNeighbours(transform: LineTransform): boolean {
    const lanes = lanesOf(this.target, transform.type);
    const fills = ({ strides, length }: Loop): boolean =>
      strides.output === 2 && length >= lanes && length >= fullEnough * roundUp(length, lanes);
    return transform.kind === "complex" && loopsOf(transform, []).some(fills);
  }

  #laneUse(transform: LineTransform, leftOut: readonly number[] = []): number {
    const lanes = lanesOf(this.target, transform.type);
    if (!this.#laneUses.has(transform)) this.#laneUses.set(transform, new BoundedCache(64));
    return this.#laneUses.get(transform)!.obtain(leftOut.join(), () => {
      const [{ length }] = chooseColumns(transform, leftOut, lanes);
      return length / roundUp(length, lanes);
    });
  }

  #fillsLanes(transform: LineTransform): boolean {
    return this.#laneUse(transform) >= fullEnough;
  }

  #folding({ kind, length, type }: LineTransform): Folding | undefined {
    const isHalved = isRealFourier(kind) && length % 2 === 0;
    const folded = isHalved ? length / 2 : length;
    if ((kind !== "complex" && !isHalved) || !mayFold(folded, type, this.target)) return undefined;
    return this.#foldings.obtain(`${folded} ${type.name}`, () =>
      foldingOf(folded, type, this.target),
    );
  }

  #isFolded(transform: LineTransform): boolean {
    return isFoldable(transform) && this.#foldsWell(transform);
  }

  /** Whether the lines, once contiguous, are better taken one at a time than in any other way. */
  #foldsWell(transform: LineTransform): boolean {
    const folding = this.#folding(transform);
    if (folding === undefined) return false;
    return folding.efficiency >= (this.#fillsLanes(transform) ? foldEfficiency : loneEfficiency);
  }
}
