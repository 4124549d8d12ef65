/** The FFT on targets whose workgroups are many threads. docs/gpu.md explains the method. */
import { product } from "../../array/arithmetic.ts";
import type { Launch } from "../../device/index.ts";
import type { Target } from "../../kernel/index.ts";
import { bytesOn, describeOperation, lengthOf } from "../plan/lines.ts";
import type { LineOperation, LineTransform, Schedule } from "../plan/lines.ts";
import { divisorsOf, isSmooth } from "../math/lengths.ts";
import type { Pass } from "../plan/problem.ts";
import { batchOf } from "./batch.ts";
import { chainOf } from "../plan/chain.ts";
import { generalLaunch } from "./general-kernel.ts";
import { formulasOf } from "./global-line.ts";
import { mapLaunch } from "./map-kernel.ts";
import { specialisedLaunch } from "./specialised-kernel.ts";
import { comfortableBytes, mostCells, sectorBytes } from "./tile.ts";

export class GpuSchedule implements Schedule {
  /** An operation on at least `specialiseFrom` elements gets a kernel of its own. */
  constructor(
    private readonly target: Target,
    private readonly specialiseFrom = 2 ** 18,
  ) {}

  accepts(transform: LineTransform): boolean {
    if (transform.kind !== "complex" && !this.#isLarge(transform)) return false;
    if (this.wantsCopies(transform)) return false;
    const { length, type } = chainOf(transform).core;
    const { input, output } = batchOf(transform).isStrided;
    const bytesPerElement = input || output ? sectorBytes : 2 * type.bytes;
    return mostCells(length) * bytesPerElement <= this.target.localBytes && isSmooth(length);
  }

  /** A copy takes the formula of a small transform, so that the general kernel is compiled only once. */
  wantsCopies(transform: LineTransform): boolean {
    const { input, output } = formulasOf(transform);
    return (input ?? output) !== undefined && !this.#isLarge(transform);
  }

  /** The fewest passes over strided lines that fit comfortably, all of about one length. */
  split({ length }: LineTransform): number | undefined {
    if (!isSmooth(length)) return undefined;
    const fits = (part: number): boolean =>
      mostCells(part) * sectorBytes <= comfortableBytes(this.target);
    const parts = divisorsOf(length).slice(1, -1).filter(fits);
    const passes = Math.max(2, Math.ceil(Math.log2(length) / Math.log2(parts.at(-1)!)));
    return parts.find((part) => part ** passes >= length) ?? parts.at(-1);
  }

  /** Few distinct lengths, so that plans share kernels, and none a third longer than needed. */
  paddedLength(least: number): number {
    const fromOdd = (odd: number): number =>
      odd * 2 ** Math.max(0, Math.ceil(Math.log2(least / odd)));
    return Math.min(...[1, 3, 5].map(fromOdd));
  }

  passes(operations: readonly LineOperation[]): Pass[] {
    return operations.map((operation) => ({
      launch: this.#launch(operation),
      description: describeOperation(operation),
      bytes: bytesOn(operation, "input") + bytesOn(operation, "output"),
    }));
  }

  #launch(operation: LineOperation): Launch {
    const { target } = this;
    const isLarge = this.#isLarge(operation);
    if (operation.kind === "map") return mapLaunch(target, operation, batchOf(operation), isLarge);
    if (!isLarge) return generalLaunch(target, operation, batchOf(operation));
    return specialisedLaunch(target, chainOf(operation), batchOf(operation));
  }

  #isLarge(operation: LineOperation): boolean {
    return product(operation.batch) * lengthOf(operation, "input") >= this.specialiseFrom;
  }
}
