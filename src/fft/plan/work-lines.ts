/** Where the parts of a rewritten transform keep their lines between them. */
import { placeOf, temporary } from "../../device/index.ts";
import { isBare, isContiguous, isPlain, paired } from "./lines.ts";
import type { Lines, LineTransform, Schedule } from "./lines.ts";
import type { LineShape } from "../math/reductions.ts";

/** Packed lines in fresh temporary memory, contiguous or else nested as the output's are. */
export function workLines(
  transform: LineTransform,
  { length, parts }: LineShape,
  schedule: Schedule,
): Lines {
  const { type, batch, output } = transform;
  const lengths = [length, ...batch];
  const step = schedule.wantsContiguous?.(transform) === true ? 0 : output.step;
  const reaches = [step, ...output.strides].map(Math.abs);
  const strides = lengths.map(() => 0);
  let floats: number = parts;
  for (const axis of [...lengths.keys()].sort((a, b) => reaches[a] - reaches[b])) {
    if (axis === 0 || lengths[axis] > 1) strides[axis] = floats;
    floats *= lengths[axis];
  }
  return {
    start: temporary(floats * type.bytes),
    step: strides[0],
    imaginary: parts === 2 ? 1 : undefined,
    strides: strides.slice(1),
  };
}

/** Whether lines of the input or the output are as good as complex work lines. */
export function suits(lines: Lines, transform: LineTransform, schedule: Schedule): boolean {
  return isPlain(lines) && (isContiguous(lines) || schedule.wantsContiguous?.(transform) !== true);
}

/** Where a complex transform may keep its lines on the way: in its output, if that will do. */
export function freeLines(transform: LineTransform, schedule: Schedule): Lines {
  const { length, input, output } = transform;
  const isOutputFree =
    suits(output, transform, schedule) && placeOf(input.start) !== placeOf(output.start);
  return isOutputFree ? output : workLines(transform, { length, parts: 2 }, schedule);
}

/** Work lines in the memory of a real output, if it is free and they fit. */
export function inOutput(
  { length, input, output }: LineTransform,
  shape: LineShape,
): Lines | undefined {
  const isFree = isBare(output) && placeOf(input.start) !== placeOf(output.start);
  if (!isFree || !isContiguous(output) || shape.length * shape.parts > length) return undefined;
  return shape.parts === 2 ? paired(output) : output;
}
