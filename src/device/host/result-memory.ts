/**
 * Memory for results under Node. A loop of calls leaves dead results behind, and left to itself the
 * process takes up to ten times as long to recycle their memory as the calls take to fill it.
 */
import { createRequire } from "node:module";
import type * as V8 from "node:v8";
import type * as Vm from "node:vm";

type Collector = (options: { type: "minor" }) => void;

/**
 * V8 looks for dead buffers once there are 32 MiB of them. By then they count as a full heap, so it
 * goes on to collect everything, on the cores that the kernels use. At half of that it does not.
 */
const batchBytes = 2 ** 24;
const batch = { bytes: 0, buffers: 0 };
let collect: Collector | undefined;

export function resultBuffer(byteLength: number, content: "undefined" | "zeros"): ArrayBuffer {
  // The last result is often still in use, and one that survives two collections counts as old.
  if (batch.bytes >= batchBytes && batch.buffers >= 2) {
    collect ??= prepareRecycling();
    collect({ type: "minor" });
    batch.bytes = batch.buffers = 0;
  }
  batch.bytes += byteLength;
  batch.buffers++;
  // A Buffer cannot be as long as other arrays, but a huge block is mapped already clear.
  const skipsClearing = content === "undefined" && byteLength < 2 ** 30;
  return skipsClearing ? Buffer.allocUnsafeSlow(byteLength).buffer : new ArrayBuffer(byteLength);
}

function prepareRecycling(): Collector {
  // glibc hands each freed batch back to the system, and every page of the next one then faults,
  // unless it has once freed a mapped block this large: see M_MMAP_THRESHOLD in mallopt(3).
  new ArrayBuffer(2 ** 25 - 2 ** 16);

  // V8 gives its collector to contexts that are made while a flag is on. The flag is left as found.
  const require = createRequire(import.meta.url);
  const [v8, vm] = [require("node:v8") as typeof V8, require("node:vm") as typeof Vm];
  const exposed = (): Collector | undefined =>
    vm.runInNewContext("globalThis.gc") as Collector | undefined;
  const given = exposed();
  if (given !== undefined) return given;
  v8.setFlagsFromString("--expose-gc");
  const borrowed = exposed();
  v8.setFlagsFromString("--no-expose-gc");
  // Another thread may have turned the flag off in between.
  return borrowed ?? (() => {});
}
