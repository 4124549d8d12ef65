/** Times the sides of a comparison in turn, so that a drift in the machine's speed meets them all. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Comparison, Contender } from "./case.ts";

export interface Side {
  readonly name: string;
  /** The median. */
  readonly seconds: number;
  readonly error: number;
}

export interface Measurement {
  readonly ours: Side;
  readonly peers: readonly Side[];
  /** The fastest peer's time over ours, round by round: the median and the extremes. */
  readonly speedUp?: { median: number; least: number; most: number };
}

/** Quick work is repeated until a sample lasts this long. */
const sampleSeconds = 0.01;

export async function measure(comparison: Comparison, rounds: number): Promise<Measurement> {
  const contenders = [comparison.ours, ...comparison.peers.filter((peer) => "run" in peer)];
  const errors: number[] = [];
  const repeats: number[] = [];
  for (const contender of contenders) {
    const first = await sample(contender, 1);
    const error = await contender.error();
    if (!(error <= comparison.tolerance)) {
      throw new Error(`${contender.name} is wrong: error ${error} exceeds ${comparison.tolerance}`);
    }
    errors.push(error);
    repeats.push(first > 3 || contender.isBatch ? 1 : await repeatsFor(contender));
    await sleep(contender.spinMilliseconds ?? 0);
  }

  const times = contenders.map((): number[] => []);
  for (let round = 0; round < (comparison.rounds ?? rounds); round++) {
    for (const [side, contender] of contenders.entries()) {
      // After a pause, a short run would mostly measure waking threads and refilling caches.
      if (repeats[side] > 1) await sample(contender, 1);
      times[side].push(await sample(contender, repeats[side]));
      await sleep(contender.spinMilliseconds ?? 10);
    }
  }

  const [ours, ...peers] = contenders.map(({ name }, side) => {
    return { name, seconds: median(times[side]), error: errors[side] };
  });
  if (peers.length === 0) return { ours, peers };
  const fastest = times.slice(1).reduce((a, b) => (median(a) <= median(b) ? a : b));
  const ratios = fastest.map((seconds, round) => seconds / times[0][round]);
  const speedUp = { median: median(ratios), least: Math.min(...ratios), most: Math.max(...ratios) };
  return { ours, peers, speedUp };
}

async function repeatsFor(contender: Contender): Promise<number> {
  let repeats = 1;
  while (repeats * (await sample(contender, repeats)) < sampleSeconds) repeats *= 2;
  return repeats;
}

/** Seconds for one run: the mean of `repeats`. */
async function sample(contender: Contender, repeats: number): Promise<number> {
  const batch = contender.reset === undefined ? repeats : 1;
  let total = 0;
  for (let done = 0; done < repeats; done += batch) {
    contender.reset?.();
    const start = performance.now();
    let outcome;
    for (let i = 0; i < batch; i++) {
      outcome = contender.run();
      if (outcome instanceof Promise) outcome = await outcome;
    }
    total += typeof outcome === "number" ? outcome * batch : (performance.now() - start) / 1000;
  }
  return total / repeats;
}

function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}
