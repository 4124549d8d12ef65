/** Plans convolution by direct sums: the axis of its tiles, its cost and its launch. */
import { ceilDiv, product, roundUp } from "../../array/arithmetic.ts";
import { launch, table, type Launch, type Reference } from "../../device/index.ts";
import { lanesOf, type Float, type Target } from "../../kernel/index.ts";
import { directKernel, slideFields, sumsAtOnce, tileVectors, type Slide } from "./direct-kernel.ts";
import { accessStyle, type AccessStyle } from "./vector-access.ts";
import { wordsOf } from "./settings.ts";
import { threadsWorth } from "./threads.ts";

export interface DirectSums {
  readonly type: Float;
  readonly slides: readonly Slide[];
  readonly arrays: Readonly<Record<"signal" | "filter" | "output", Reference>>;
}

/** Cycles to start one row of the filter on one tile. */
const rowCycles = 60;

/** Rough cycles for all the sums, with the tiles along the first of `slides`. */
function cyclesOf(target: Target, type: Float, [along, ...others]: readonly Slide[]): number {
  const lanes = lanesOf(target, type);
  const vectors = roundUp(ceilDiv(along.outputs, lanes), sumsAtOnce);
  const moving = (stride: number): number =>
    ceilDiv(along.outputs, lanes) * (Math.abs(stride) <= 2 ? 2 : 2 * lanes);
  const row = vectors * (along.taps + 1) + moving(along.signal) + rowCycles;
  const line = product(others.map(({ taps }) => taps)) * row + moving(along.output);
  return product(others.map(({ outputs }) => outputs)) * line;
}

/** The slides with the best axis for the tiles first, and what the sums then cost. */
function bestOrder(
  target: Target,
  { type, slides }: DirectSums,
): { ordered: Slide[]; cycles: number } {
  const innermostFirst = slides.toSorted((a, b) => Math.abs(a.output) - Math.abs(b.output));
  return innermostFirst
    .filter(({ filterPerOutput }) => filterPerOutput === 0)
    .map((along) => [along, ...innermostFirst.filter((slide) => slide !== along)])
    .map((ordered) => ({ ordered, cycles: cyclesOf(target, type, ordered) }))
    .sort((a, b) => a.cycles - b.cycles)[0];
}

export function directCycles(target: Target, sums: DirectSums): number {
  return bestOrder(target, sums).cycles;
}

export function directLaunch(target: Target, threadLimit: number, sums: DirectSums): Launch {
  const { type, arrays } = sums;
  const { ordered, cycles } = bestOrder(target, sums);
  const [along, ...others] = ordered;
  const lanes = lanesOf(target, type);
  const tiles =
    ceilDiv(along.outputs, tileVectors * lanes) * product(others.map(({ outputs }) => outputs));
  const threads = Math.min(threadLimit, tiles, threadsWorth(0, cycles));
  const scratchBytes = ((2 * tileVectors + sumsAtOnce + 1) * lanes + along.taps) * type.bytes;
  const styleOf = (step: number): AccessStyle =>
    accessStyle({ step, strides: [] }, step, true, false);
  const kernel = directKernel(type, {
    signal: styleOf(along.signal),
    output: styleOf(along.output),
  });
  const names = Object.keys(slideFields) as (keyof Slide)[];
  const slides = table(wordsOf(ordered.flatMap((slide) => names.map((name) => slide[name]))));
  const filterRows = product(others.map(({ taps }) => taps));
  const args = { ...arrays, slides, rank: ordered.length, tiles, filterRows };
  return launch(kernel, { groups: threads, threads, scratchBytes }, args);
}
