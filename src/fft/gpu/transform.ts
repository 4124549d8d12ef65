/** What the general and the specialised transform kernels are both given. */
import type { LaunchArguments } from "../../device/index.ts";
import { buffer, index } from "../../kernel/index.ts";
import type { Float } from "../../kernel/index.ts";
import type { LineTransform } from "../plan/lines.ts";
import { lineBatchArguments, lineBatchParameters, type Batch } from "./batch.ts";
import { lineArguments, lineParameters } from "./global-line.ts";
import { stageTwiddles } from "./stages.ts";
import { twiddleArguments, weightArguments, weightParameters } from "../plan/weights.ts";

function parametersOf(type: Float) {
  return {
    ...lineBatchParameters,
    ...lineParameters(type),
    ...weightParameters(type),
    twiddles: buffer(type),
    scale: type,
    flip: type,
    firstColumn: index,
  };
}

export const transformParameters = parametersOf;

export function transformArguments(
  transform: LineTransform,
  batch: Batch,
  radices: readonly number[],
): LaunchArguments<ReturnType<typeof parametersOf>> {
  const { type, length, sign, scale, twiddle, input, output } = transform;
  return {
    ...lineBatchArguments(batch),
    ...lineArguments(input, output),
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
