import { expect, it } from "vitest";
import { Trials } from "../../src/device/wasm/trials.ts";

/** The mean time of many runs, where a run takes `together` with the helpers and `alone` without. */
function meanTime(trials, together, alone) {
  const runs = 100_000;
  let total = 0;
  for (let run = 0; run < runs; run++) {
    const time = trials.usesHelpers ? together : alone;
    total += time;
    trials.note(time);
  }
  return total / runs;
}

it("follows whichever way is quicker, and wastes little on the other", () => {
  const trials = new Trials();
  for (const [together, alone] of [
    [1, 2],
    [1.3, 1],
    [1, 1.1],
    [1, 30],
  ]) {
    expect(meanTime(trials, together, alone)).toBeLessThan(1.03);
  }
});
