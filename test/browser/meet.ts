/** Says in which kinds of call two threads ran groups side by side. Bundled for a page or a worker. */
import { getDevice, runJobAsync } from "../../src/device/index.ts";
import { haveMet, rendezvousOn, rendezvousWords } from "../wasm/kernels.ts";

export async function meet(syncPolls) {
  const device = getDevice();
  const [first, second] = [rendezvousWords(), rendezvousWords()];
  await runJobAsync(device, rendezvousOn(device).job([first]));
  rendezvousOn(device, syncPolls).run([second]);
  return { async: haveMet(first), sync: haveMet(second) };
}
