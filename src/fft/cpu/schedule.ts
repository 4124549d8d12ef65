/** The schedule for targets whose threads compute on vectors. */
import { product, roundUp } from "../../array/arithmetic.ts";
import { lanesOf, type Float, type Target } from "../../kernel/index.ts";
import {
  isContiguous,
  isPlain,
  type LineOperation,
  type LineTransform,
  type Schedule,
} from "../lines.ts";
import { divisorsOf } from "../math/lengths.ts";
import type { FftProblem, Pass } from "../problem.ts";
import { hasStages, paddedLength, stagesCost } from "./costs.ts";
import { foldingOf, foldSweep, isFoldable, type Folding } from "./fold-sweep.ts";
import { fuse, type Group } from "./fusion.ts";
import { mapSweep } from "./map-sweep.ts";
import { passOf } from "./pass.ts";
import type { Sweep } from "./sweep.ts";
import { chooseColumns, largestTile, narrowTileBytes, tileSweep } from "./tile-sweep.ts";

/** The share of the second-level cache that a folded line may take. */
const foldShare = 0.5;
/** Folding beats a transposed tile if this share of its lanes is useful. */
const foldEfficiency = 0.85;
/** Where lines are too few for a tile, it beats two sweeps from this share on. */
const loneEfficiency = 0.35;

/** In the cycles of `costs.ts`: a sweep's moves, and a narrowest tile that fills the cache. */
const sweepCost = 6;
const sizeCost = 8;
/** The slowdown when the lines do not fill one vector. */
const scatterCost = 2;

export class CpuSchedule implements Schedule {
  constructor(
    private readonly target: Target,
    private readonly threads: number,
    private readonly problem: FftProblem,
  ) {}

  accepts(transform: LineTransform): boolean {
    const { kind, length, twiddle, type } = transform;
    if (twiddle !== undefined) return true;
    if (this.#foldsWell(transform)) return kind === "complex" && isFoldable(transform);
    const lanes = lanesOf(this.target, type);
    // Two sweeps of a line this short would have nothing to fill their lanes with either.
    const isShort = length < Math.max(32, 4 * lanes);
    const room = isContiguous(transform.input) ? this.target.cacheBytes.l2 : largestTile;
    const fits = narrowTileBytes(transform, this.target) <= room;
    return isShort || (fits && this.#laneUse(transform) >= 0.5);
  }

  /** Lines that would fold if their windows and factors were dealt with apart. */
  wantsPlain(transform: LineTransform): boolean {
    return this.#foldsWell(transform) && !(isPlain(transform.input) && isPlain(transform.output));
  }

  /** Half spectra are misaligned, and such stores are slow once a line outgrows the first cache. */
  wantsWorkLines(transform: LineTransform): boolean {
    const { length, type } = transform;
    return this.#foldsWell(transform) && length * type.bytes > this.target.cacheBytes.l1 / 2;
  }

  split({ length, type }: LineTransform): number | undefined {
    const divisors = hasStages(length) ? divisorsOf(length).slice(1, -1) : [];
    if (divisors.length === 0) return undefined;
    const lanes = lanesOf(this.target, type);
    const cost = (part: number): number => {
      const columns = length / part;
      const waste = (roundUp(columns, lanes) / columns) * (columns < lanes ? scatterCost : 1);
      const cachesFilled = (2 * part * this.target.vectorBytes) / this.target.cacheBytes.l2;
      return (
        waste * (stagesCost(part, this.target) + sweepCost) + sizeCost * Math.sqrt(cachesFilled)
      );
    };
    const total = (first: number): number => cost(first) + cost(length / first);
    return divisors.reduce((best, first) => (total(first) < total(best) ? first : best));
  }

  paddedLength(least: number, type: Float): number {
    return paddedLength(least, this.target, lanesOf(this.target, type));
  }

  passes(operations: readonly LineOperation[]): Pass[] {
    const { target, threads, problem } = this;
    return fuse(operations, { target, threads, problem }).map((group) => {
      const sweeps = group.operations.map((operation) => this.#sweep(operation, group));
      return passOf(target, threads, group, sweeps);
    });
  }

  #sweep(operation: LineOperation, { shared, operations }: Group): Sweep {
    if (operation.kind === "map") return mapSweep(this.target, operation, shared);
    if (!isFoldable(operation) || !this.#foldsWell(operation)) {
      return tileSweep(this.target, operation, shared, operations.length === 1);
    }
    return foldSweep(this.target, operation, shared, this.#folding(operation)!);
  }

  #laneUse(transform: LineTransform): number {
    const lanes = lanesOf(this.target, transform.type);
    const [{ length }] = chooseColumns(transform, [], lanes);
    // A lone line fills half of a two-lane vector, but is better split than run so.
    return length === 1 ? 0 : length / roundUp(length, lanes);
  }

  #folding({ kind, length, type }: LineTransform): Folding | undefined {
    const isHalved = (kind === "realToComplex" || kind === "complexToReal") && length % 2 === 0;
    if (kind !== "complex" && !isHalved) return undefined;
    return foldingOf(isHalved ? length / 2 : length, type, this.target);
  }

  /** Whether the lines are better taken one at a time than side by side or in two halves. */
  #foldsWell(transform: LineTransform): boolean {
    const { input, output, type, batch } = transform;
    if (!isContiguous(input) || !isContiguous(output)) return false;
    const folding = this.#folding(transform);
    if (folding === undefined) return false;
    const lineBytes = narrowTileBytes(transform, this.target) / lanesOf(this.target, type);
    const wantsThreads = product(batch) < this.threads && lineBytes >= 2 ** 17;
    if (lineBytes > this.target.cacheBytes.l2 * foldShare || wantsThreads) return false;
    return (
      folding.efficiency >= (this.#laneUse(transform) >= 0.5 ? foldEfficiency : loneEfficiency)
    );
  }
}
