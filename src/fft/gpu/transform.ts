/** What the general and the specialised transform kernels are both given. */
import type { LaunchArguments } from "../../device/index.ts";
import { buffer, index, u64 } from "../../kernel/index.ts";
import type { Expr, Float, Integer, Staged } from "../../kernel/index.ts";
import type { Complex } from "../math/complex.ts";
import { lineBatchArguments, lineBatchParameters, type Batch, type LineOffsets } from "./batch.ts";
import { lineArguments, lineParameters } from "./global-line.ts";
import { roundTripArguments, roundTripParameters, type Core } from "./round-trip.ts";
import { stageTwiddles } from "./stages.ts";
import { twiddleArguments, weightArguments, weightAt, weightParameters } from "../plan/weights.ts";
import type { WeightParameters } from "../plan/weights.ts";

function parametersOf(type: Float) {
  return {
    ...lineBatchParameters,
    ...lineParameters(type),
    ...weightParameters(type),
    ...roundTripParameters(type),
    twiddles: buffer(type),
    scale: type,
    flip: type,
    firstColumn: index,
  };
}

export const transformParameters = parametersOf;

export function transformArguments(
  transform: Core,
  batch: Batch,
  radices: readonly number[],
): LaunchArguments<ReturnType<typeof parametersOf>> {
  const { type, length, sign, scale, twiddle, input, output } = transform;
  return {
    ...lineBatchArguments(batch),
    ...lineArguments(input, output),
    ...roundTripArguments(transform),
    // The twiddle comes before an inverse's last conjugation, so it too is a forward one.
    ...(twiddle === undefined
      ? weightArguments(type)
      : twiddleArguments(type, twiddle, -1, length, transform.batch)),
    twiddles: stageTwiddles(type, radices),
    scale,
    flip: -sign,
    firstColumn: twiddle?.offset ?? 0,
  };
}

/** The twiddle of a line's output. Its exponent may be far larger than any array on the device. */
export function twiddleAt(
  p: Staged<WeightParameters & { firstColumn: typeof index }>,
  { twiddle }: LineOffsets,
  frequency: Expr<Integer>,
): Complex {
  return weightAt(p, frequency.to(u64).mul(twiddle.add(p.firstColumn).to(u64)));
}
