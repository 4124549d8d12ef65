/** The cores that a launcher has bound ranks to. */
import { tabulate } from "../array/arithmetic.ts";
import type { Communicator } from "../array/communicator.ts";
import { systemFile } from "../device/host/system.ts";

/** As many cores as Linux can have. */
const maskWords = 8192 / 64;

/** A bit for each core of each of `ranks`, or of this process. Only Linux has any. */
export function affinityMasks(ranks?: Communicator): bigint[] {
  const status = systemFile("/proc/self/status");
  const [, digits = "0"] = /^Cpus_allowed:\s*(\S+)/m.exec(status) ?? [];
  const mine = BigInt(`0x${digits.replaceAll(",", "")}`);
  if (ranks === undefined) return [mine];
  const words = ranks.allGather(
    new BigUint64Array(maskWords).map((_, i) => mine >> BigInt(64 * i)),
  );
  return tabulate(ranks.size, (rank) =>
    words.subarray(rank * maskWords, (rank + 1) * maskWords).reduceRight((a, b) => (a << 64n) | b),
  );
}

/** The cores that any of the masks has, if they say. */
export function coresIn(masks: readonly bigint[]): number | undefined {
  const union = masks.reduce((a, b) => a | b);
  return union === 0n ? undefined : union.toString(2).replaceAll("0", "").length;
}
