import { expect, it } from "vitest";
import { getDevice, runJob } from "../../src/device/index.ts";
import { fourierVariant, recipeOf } from "../../src/fft/plan/recipe.ts";
import { StreamPlan } from "../../src/fft/stream/stream-plan.ts";
import { complexArray, fftn } from "../../src/index.ts";
import { uniform } from "../support/random.ts";
import { distance } from "./reference.ts";

const device = getDevice();

function planOf(shape, memory) {
  const recipe = recipeOf(fourierVariant({}), { dtype: "complex128", shape }, {});
  return new StreamPlan(recipe, { device, threads: 1, memory });
}

it("bounds what it keeps on the host, however many tiles there are", () => {
  const [many, more] = [2 ** 16, 2 ** 24].map((planes) => planOf([planes, 8, 8], 2 ** 30));
  expect(many.hostBytes).toBeGreaterThan(0);
  expect(more.passes[0].tiling.rounds).toBeGreaterThan(1000);
  expect(more.hostBytes).toBeLessThan(2 ** 26);
});

it("runs again with more tiles than it keeps programs for", () => {
  const n = 640 ** 2;
  const plan = planOf([n], 2 ** 20);
  expect(plan.passes[0].tiling.rounds).toBeGreaterThan(32);
  const held = plan.hostBytes;
  for (const seed of [1, 2]) {
    const [x, y] = [uniform(2 * n, seed), new Float64Array(2 * n)];
    runJob(device, plan.job(x, y));
    expect(distance(complexArray(y), fftn(complexArray(x)))).toBeLessThan(1e-14);
  }
  expect(plan.hostBytes).toBe(held);
});
