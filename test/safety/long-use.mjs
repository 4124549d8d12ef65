// Plans without end, and solves on several threads at once. It prints amounts of memory, in MiB.
import assert from "node:assert/strict";
import { once } from "node:events";
import { setImmediate as turn } from "node:timers/promises";
import { isMainThread, Worker } from "node:worker_threads";
import * as manycore from "manycore";

const [task, device] = process.argv.slice(2);

function plans() {
  const x = manycore.complexArray(new Float64Array(2 * 64 * 200));
  const round = (count) => {
    for (let i = 0; i < count; i++) {
      const shape = [1 + (i % 199), 64];
      const part = { ...x, shape };
      manycore.planFft({ shape, axes: [1], device }).run(part, part);
      manycore
        .factorTridiagonal({ lower: 1, diagonal: [4, 5, 6 + i], upper: 1 }, { device })
        .solve([1, 2, 3]);
    }
    globalThis.gc();
    return process.memoryUsage().rss / 2 ** 20;
  };
  const early = round(10_000);
  console.log(String(round(50_000) - early));
}

/** Shapes of a few radices, which need few routines but combine them in ever new ways. */
function shapes(count = 4096) {
  const data = new Float64Array(2 * 5 ** 6);
  for (let i = 0; i < count; i++) {
    const shape = [0, 2, 4, 6, 8, 10].map((bit) => [2, 3, 4, 5][(i >> bit) & 3]);
    manycore.fftn({ data, dtype: "complex128", shape }, { device });
  }
  globalThis.gc();
  console.log(process.memoryUsage().heapUsed / 2 ** 20);
}

async function solveEverything() {
  const n = 2 ** 17;
  const ones = new Float64Array(n).fill(1);
  for (let i = 0; i < 20; i++) {
    assert.equal(manycore.rfft(ones, { device }).data[0], n);
    const { data } = manycore.solveTridiagonal({ lower: 1, diagonal: 6, upper: 1 }, ones, {
      device,
    });
    assert.ok(Math.abs(data[n / 2] - 1 / 8) < 1e-15);
    await turn();
  }
  const matrix = manycore.sieveLikeMatrix({ rows: 3000, weight: 20 });
  assert.equal((await manycore.nullSpace(matrix, { device })).count, 64);
}

if (task === "plans") {
  plans();
} else if (task === "shapes") {
  shapes();
} else {
  const start = () => once(new Worker(process.argv[1], { argv: [task, device] }), "exit");
  const workers = isMainThread ? [start(), start(), start()] : [];
  await solveEverything();
  for (const [status] of await Promise.all(workers)) assert.equal(status, 0);
}
