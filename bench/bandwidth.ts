import { copyLaunch, poolOf, Program, type Device } from "../src/device/index.ts";
import { hasThreadGroups } from "../src/kernel/index.ts";
import { measure } from "./measure.ts";

/** Bytes read and written in a second by a plain copy, too large for any cache. */
export async function copyBandwidth(device: Device, threads: number): Promise<number> {
  const bytes = 2 ** 28;
  const [from, to] = [0, 1].map(() => poolOf(device).allocate(bytes));
  const [source, target] = [from, to].map((start) => ({
    start,
    dtype: "float32" as const,
    stride: [1],
  }));
  const copy = copyLaunch(device.target, [bytes / 4], source, target, threads);
  const program = new Program(device, [], [copy]);
  device.perform({ kind: "clear", memory: from });
  const byDriver = (): void => {
    device.perform({ kind: "copy", from, to });
    device.perform({ kind: "wait" });
  };
  // A GPU's driver has the quickest copy; a CPU device's own copies use one thread.
  const run = hasThreadGroups(device.target) ? byDriver : () => program.run();
  const ours = { name: "copy", run, error: () => 0 };
  const { seconds } = (await measure({ ours, peers: [], tolerance: 0 }, 5)).ours;
  for (const memory of [from, to]) memory.allocation.free();
  return (2 * bytes) / seconds;
}
