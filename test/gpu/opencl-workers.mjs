// Workers that end in each way while they hold memory. It prints the process's growth, in MiB.
import { once } from "node:events";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { fft, pinnedArray, toDevice } from "manycore";

if (isMainThread) {
  const sizes = [];
  for (const ending of ["return", "return", "throw", "terminate", "exit"]) {
    const worker = new Worker(process.argv[1], { workerData: ending });
    const ended = new Promise((resolve) => worker.on("exit", resolve));
    await once(worker, "message");
    worker.on("error", () => {}).postMessage("end");
    if (ending === "terminate") await worker.terminate();
    await ended;
    sizes.push(process.memoryUsage().rss / 2 ** 20);
  }
  console.log(String(sizes.at(-1) - sizes[0]));
} else {
  const pinned = pinnedArray("float32", [2 ** 25], "opencl");
  globalThis.held = [
    pinned,
    toDevice(pinned, "opencl"),
    fft(toDevice(new Float32Array(8), "opencl")),
  ];
  parentPort.postMessage("holding");
  await once(parentPort, "message");
  if (workerData === "throw") throw new Error("on purpose");
  if (workerData === "exit") process.exit();
  while (workerData === "terminate") toDevice(pinned, "opencl").dispose();
}
