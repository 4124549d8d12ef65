// What becomes of the native device's helpers in a process. The argument names a case.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { isMainThread, Worker } from "node:worker_threads";
import { complexArray, planFft } from "manycore";

const n = 2 ** 20;
const plan = planFft({ shape: [n], dtype: "complex128", device: "native", threads: 8 });
const ones = complexArray(new Float64Array(2 * n).fill(1));
const transform = () => assert.equal(plan.run(ones).data[0], n);
const threads = () => readdirSync("/proc/self/task");

async function inWorkers(count) {
  const workers = Array.from({ length: count }, () => new Worker(import.meta.filename));
  await Promise.all(workers.map((worker) => once(worker, "exit")));
}

const cases = {
  async "sleep, and block signals"() {
    const before = threads();
    transform();
    const helpers = threads().filter((id) => !before.includes(id));
    assert.equal(helpers.length, 7);
    for (const id of helpers) {
      const status = () => readFileSync(`/proc/self/task/${id}/status`, "utf8");
      while (!/^State:\s+S/m.test(status())) await sleep(1);
      const blocked = BigInt(`0x${/^SigBlk:\s+(\w+)/m.exec(status())[1]}`);
      for (const signal of ["SIGINT", "SIGTERM", "SIGCHLD", "SIGUSR1"]) {
        assert.ok((blocked >> BigInt(constants.signals[signal] - 1)) & 1n, signal);
      }
    }
  },
  async "end with their worker"() {
    transform();
    await inWorkers(1);
    const { length } = threads();
    await inWorkers(3);
    transform();
    assert.ok(threads().length <= length, `${length} threads became ${threads().length}`);
  },
  async "let a busy process exit"() {
    transform();
    for (let run = 0; run < 3; run++) void plan.runAsync(ones);
    await sleep(2);
    process.exit(0);
  },
};

await (isMainThread ? cases[process.argv[2]] : transform)();
