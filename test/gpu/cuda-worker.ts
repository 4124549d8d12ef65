/** Holds memory of the mock driver until it is terminated. The library named takes the last calls. */
import { parentPort, workerData } from "node:worker_threads";
import { CudaDriver } from "../../src/device/cuda/runtime.ts";
import { loadForGood } from "../../src/device/host/foreign-library.ts";
import { KernelCache } from "../../src/device/host/kernel-cache.ts";
import { hostCompiler } from "./host-cuda.ts";
import { mockDriver } from "./mock-driver.ts";

const library = loadForGood(workerData);
const mock = { ...mockDriver(), symbol: (name) => library.symbol(name) };
const driver = new CudaDriver(mock, hostCompiler, new KernelCache());
const stream = driver.createStream();
driver.allocate(8).release();
const [memory, pinned] = [driver.allocate(8), driver.pin(4096n, 4096)];
parentPort.postMessage({ stream: stream.handle, memory: memory.handle, pinned: pinned.handle });
for (;;);
