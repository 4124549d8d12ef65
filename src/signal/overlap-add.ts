/**
 * Joins frames into a signal: y[t] = Σ w[t − f·hop]·frame_f[t − f·hop] / Σ w²[t − f·hop], over the frames
 * f that cover t. Each thread gathers the sums of its own samples, so that their order is fixed.
 */
import { ceilDiv, tabulate } from "../array/arithmetic.ts";
import { launch, table, type Launch, type Reference } from "../device/index.ts";
import { floatsOf } from "../fft/math/roots.ts";
import { threadsWorth } from "../fft/cpu/threads.ts";
import { buffer, defineKernel, family, forEachElement, groupSizeOf } from "../kernel/index.ts";
import { hasThreadGroups, index, lanesOf, type Float, type Target } from "../kernel/index.ts";

/** All counts are of floats, so a complex signal is a real one with each of these doubled. */
export interface OverlapAdd {
  readonly type: Float;
  /** Packed, as [lines, count, window.length], with `marginOf` floats of any content before and after. */
  readonly frames: Reference;
  readonly count: number;
  readonly window: Float64Array;
  readonly hop: number;
  /** Packed, as [lines, length]. What no frame covers becomes zero. */
  readonly signal: Reference;
  readonly lines: number;
  readonly length: number;
  /** How far the first frame starts before the signal. */
  readonly lead: number;
}

const perGroup = 8192;

function vectorsAtOnce(target: Target): number {
  return hasThreadGroups(target) ? 1 : 4;
}

/** Floats that a thread sums at once. They may stick out of a frame, where the window is zero. */
export function marginOf(target: Target, type: Float): number {
  return vectorsAtOnce(target) * lanesOf(target, type);
}

const overlapAddKernel = family(
  "signal overlap add",
  (type: Float, groupSize: number, vectors: number) => {
    const arrays = { frames: buffer(type), window: buffer(type), signal: buffer(type) };
    const sizes = { count: index, size: index, hop: index, length: index, lead: index };
    const parameters = { ...arrays, ...sizes, groupsPerLine: index };
    return defineKernel({ name: "overlap_add", parameters, groupSize }, (k, p) => {
      const lanes = k.lanesOf(type);
      const run = vectors * lanes;
      const line = k.group.div(p.groupsPerLine);
      const frames = p.frames.at(line.mul(p.count).mul(p.size));
      const grid = { perGroup, lanes: run, group: k.group.rem(p.groupsPerLine) };
      forEachElement(k, p.length, grid, (sample) => {
        const t = sample.add(p.lead);
        const [sums, weights] = [0, 1].map(() =>
          tabulate(vectors, () => k.variable(type, 0, lanes)),
        );
        const first = t.sub(p.size).add(p.hop).max(0).div(p.hop);
        const end = t
          .add(run - 1)
          .div(p.hop)
          .add(1)
          .min(p.count);
        k.loop(first, end, (frame) => {
          const j = t.sub(frame.mul(p.hop));
          const [window, values] = [p.window.at(j), frames.at(frame.mulAdd(p.size, j))];
          sums.forEach((sum, vector) => {
            const w = window.load(vector * lanes, lanes);
            const value = w.eq(0).select(0, values.load(vector * lanes, lanes));
            sum.update((old) => w.mulAdd(value, old));
            weights[vector].update((old) => w.mulAdd(w, old));
          });
        });
        const signal = p.signal.at(line.mulAdd(p.length, sample));
        const store = (isWhole: boolean) => (): void =>
          sums.forEach((sum, vector) => {
            const weight = weights[vector].get();
            const count = isWhole ? undefined : p.length.sub(sample).sub(vector * lanes);
            signal.store(vector * lanes, weight.eq(0).select(0, sum.get().div(weight)), { count });
          });
        if (run === 1) store(true)();
        else k.when(sample.add(run).le(p.length), store(true), store(false));
      });
    });
  },
);

export function overlapAddLaunch(target: Target, threadLimit: number, work: OverlapAdd): Launch {
  const { type, frames, count, window, hop, signal, lines, length, lead } = work;
  const margin = marginOf(target, type);
  const padded = new Float64Array(window.length + 2 * margin);
  padded.set(window, margin);
  const groupsPerLine = ceilDiv(length, perGroup);
  const bytes = lines * (count * window.length + length) * type.bytes;
  const threads = Math.min(threadLimit, threadsWorth(bytes, 0));
  return launch(
    overlapAddKernel(type, groupSizeOf(target), vectorsAtOnce(target)),
    { groups: lines * groupsPerLine, threads },
    {
      frames,
      window: { place: table(floatsOf(type, padded)), byteOffset: margin * type.bytes },
      signal,
      count,
      size: window.length,
      hop,
      length,
      lead,
      groupsPerLine,
    },
  );
}
