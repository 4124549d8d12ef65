import { describe, expect, it } from "vitest";
import { tabulate } from "../../src/array/arithmetic.ts";
import { DeviceError } from "../../src/array/errors.ts";
import { launch, Program, runJobAsync, slot } from "../../src/device/index.ts";
import { nodePlatform } from "../../src/device/wasm/node.ts";
import { WasmDevice } from "../../src/device/wasm/runtime.ts";
import { buffer, defineKernel, u32 } from "../../src/kernel/index.ts";
import { conformsToInterpreter } from "../support/conformance.ts";
import { addOne, busyOn, haveMet, rendezvousOn, rendezvousWords, tally } from "./kernels.ts";

const deviceWith = (changes) => new WasmDevice({ ...nodePlatform(), processors: 4, ...changes });

const threaded = deviceWith({});
const unshared = deviceWith({ hasSharedMemory: false });
const forbidden = deviceWith({
  startThread() {
    throw new Error("workers are forbidden");
  },
});
const broken = deviceWith({
  startThread: (source, events) => nodePlatform().startThread("throw new Error('no')", events),
});

const ways = {
  synchronous: async (program, data) => program.run([data]),
  asynchronous: (program, data) => runJobAsync(program.device, program.job([data])),
};

function tallies(device, grid, steps) {
  const counts = slot("update");
  return new Program(
    device,
    [counts],
    tabulate(steps, () => launch(tally, grid, { counts }, [addOne])),
  );
}

describe("without shared memory", () => conformsToInterpreter(unshared));

describe.each(Object.entries({ threaded, unshared, forbidden, broken }))("%s", (_, device) => {
  it.each(Object.entries(ways))("runs each group once in a %s call", async (_, run) => {
    for (const balance of ["static", "dynamic"]) {
      for (const groups of [1, 2, 5, 63, 1000]) {
        const counts = new Uint32Array(groups + 1);
        await run(tallies(device, { groups, balance, threads: 9 }, 50), counts);
        expect(counts).toEqual(new Uint32Array(groups + 1).fill(50, 0, groups));
      }
    }
  });

  it("leaves the event loop free", async () => {
    const program = busyOn(device, 2000);
    const [expected, actual] = [new Uint32Array(1), new Uint32Array(1)];
    program.run([expected]);
    let turns = 0;
    const timer = setInterval(() => turns++, 1);
    await ways.asynchronous(program, actual);
    clearInterval(timer);
    expect(actual).toEqual(expected);
    expect(turns).toBeGreaterThan(2);
  });

  it("keeps apart jobs and calls in flight at once, while new kernels arrive", async () => {
    const program = tallies(device, { groups: 300, threads: 4 }, 200);
    const results = tabulate(12, () => new Uint32Array(300));
    const jobs = results.map(async (counts, n) => {
      await ways.asynchronous(program, counts);
      const add = defineKernel({ name: "add", parameters: { x: buffer(u32) } }, (k, { x }) =>
        x.store(k.group, x.load(k.group).add(n)),
      );
      const x = slot("update");
      new Program(device, [x], [launch(add, { groups: 300, threads: 4 }, { x })]).run([counts]);
      program.run([counts]);
    });
    await Promise.all(jobs);
    expect(results).toEqual(tabulate(12, (n) => new Uint32Array(300).fill(400 + n)));
  });
});

describe.each(Object.entries(ways))("in a %s call, workers", (_, run) => {
  it("run groups side by side, also after they have slept", async () => {
    const program = rendezvousOn(deviceWith({}));
    for (let round = 0; round < 3; round++) {
      const words = rendezvousWords();
      await run(program, words);
      expect(haveMet(words)).toBe(true);
      await new Promise((resume) => setTimeout(resume, 20));
    }
  });

  it.each([
    ["the leader", [0, 1]],
    ["a helper", [1, 0]],
  ])("report a trap on %s, and go on working", async (_, divisors) => {
    const program = rendezvousOn(threaded);
    await expect(run(program, rendezvousWords(divisors))).rejects.toThrow(DeviceError);
    const words = rendezvousWords();
    await run(program, words);
    expect(haveMet(words)).toBe(true);
  });
});

it("uses workers only in asynchronous calls on a thread that may not wait", async () => {
  const device = deviceWith({ mayBlock: false });
  const [together, alone] = [rendezvousWords(), rendezvousWords()];
  await ways.asynchronous(rendezvousOn(device), together);
  await ways.synchronous(rendezvousOn(device, 2 ** 22), alone);
  expect([haveMet(together), haveMet(alone)]).toEqual([true, false]);
});
