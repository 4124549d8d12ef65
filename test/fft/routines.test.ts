import { expect, it } from "vitest";
import { dispatchesOf, transformMany } from "../../src/cli/warm/transforms.ts";
import { getDevice } from "../../src/device/index.ts";
import { rfft } from "../../src/index.ts";
import { randomSource } from "../support/random.ts";

function definitionsOf(calls) {
  const dispatches = dispatchesOf(getDevice(), calls);
  return new Set(
    dispatches.flatMap(({ kernel, rest }) => [kernel, ...rest.filter((arg) => "role" in arg)]),
  );
}

it("new lengths need one kernel and few routines, nearly all of which manycore warm knows", () => {
  const random = randomSource(1);
  const needed = definitionsOf((device) => {
    for (let i = 0; i < 25; i++)
      rfft(new Float64Array(Math.floor(1e4 + 9e4 * random())), { device });
  });
  expect([...needed].filter(({ role }) => role === "kernel")).toHaveLength(1);
  expect(needed.size).toBeLessThan(70);
  const known = definitionsOf((device) => transformMany("float64", { device }, 150));
  expect([...needed].filter((each) => known.has(each)).length).toBeGreaterThan(0.8 * needed.size);
});
