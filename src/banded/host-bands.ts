/** Banded matrices in host arrays, with the solves that a closer look at them needs. */
import { checkArray, type CheckedArray, type NdArray } from "../array/ndarray.ts";
import { runJob, waitingDevice, type Device } from "../device/index.ts";
import { fuse, type Fused, type Values } from "../fuse/index.ts";
import { shareFindings } from "../tridiagonal/any-band/holders.ts";
import { HostMatrix } from "../tridiagonal/any-band/host-matrix.ts";
import type { Ranks } from "../tridiagonal/any-band/rank-plan.ts";
import type { BandFrame } from "../tridiagonal/any-band/systems.ts";
import { findingCount } from "../tridiagonal/math/findings.ts";
import { rankPlanOf } from "./ranks.ts";
import { BandSchedule } from "./schedule.ts";

/** Where the work is done, and which ranks take part if the rows are split. */
export interface Setting {
  readonly device: Device;
  readonly threads: number;
  readonly ranks?: Ranks;
  /** Trials then split every system into blocks of so many rows. */
  readonly blockRows?: number;
}

/** Formulas, by the axes that they reduce. */
const largestModuli = new Map<string, Fused<"x">>();

export class HostBands extends HostMatrix {
  constructor(
    frame: BandFrame,
    diagonals: readonly CheckedArray[],
    readonly setting: Setting,
  ) {
    super(frame, diagonals, setting.device, setting.threads, setting.ranks?.holders);
  }

  /** Solves in place and judges nothing. The findings are those of all holders. */
  trial(rhs: NdArray): Int32Array {
    const { threads, ranks, blockRows } = this.setting;
    const device = waitingDevice(this.setting.device);
    const [arrays, findings] = [[checkArray(rhs, "rhs")], new Int32Array(findingCount)];
    if (ranks === undefined) {
      this.run({
        key: ["trial", blockRows],
        device,
        arrays,
        findings,
        launches(systems) {
          const schedule = new BandSchedule(device.target, systems, threads);
          // In place, the only method is the one that never declines.
          return blockRows === undefined
            ? schedule.methods()[0]()
            : schedule.throughTree(blockRows);
        },
      });
      return findings;
    }
    const { systems, slots } = this.systemsWith(arrays);
    const plan = rankPlanOf(device, systems, slots, ranks);
    runJob(device, plan.job(this.bindingsWith(arrays, findings), findings));
    shareFindings(ranks.holders, findings);
    return findings;
  }

  /** As `Examined` has them, from every row. */
  errorsOf(x: NdArray): Float64Array {
    return this.relativeErrors(x, (rhs) => this.trial(rhs));
  }

  /** The rows of the blocks into which a trial splits these systems, if it does and no other rank takes part. */
  blockRowsFor(rhs: CheckedArray): number | undefined {
    if (this.setting.ranks !== undefined) return undefined;
    const { target } = waitingDevice(this.setting.device);
    const schedule = new BandSchedule(target, this.systemsWith([rhs]).systems, this.threads);
    return schedule.isLong ? schedule.split().blockRows[1] : undefined;
  }

  /** The largest modulus along `axis` and within blocks, or NaN if any is. */
  largestIn(x: NdArray, axis = this.frame.axis): Float64Array {
    const axes = this.frame.hasBlocks ? [axis, axis + 1] : [axis];
    const formula =
      largestModuli.get(axes.join()) ?? fuse(({ x }: Values) => x.abs().max({ axes }));
    largestModuli.set(axes.join(), formula);
    return Float64Array.from((formula({ x }, { device: this.cpu }) as NdArray).data);
  }
}
