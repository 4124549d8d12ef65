/** From a problem to one transform of lines for each of its axes. */
import { bytesOf, complexOf, isComplex, partsOf, realOf } from "../../array/dtype.ts";
import { offsetBy, type StridedPlace } from "../../device/index.ts";
import { floatOf } from "../../kernel/index.ts";
import { windowed, type Lines, type LineTransform } from "./lines.ts";
import { inputLength, outputLength, temporaryArray, yieldsComplex } from "./problem.ts";
import type { FftProblem, Placed } from "./problem.ts";

/** Lines that padding makes zero, or that cropping drops, are never transformed. */
export function lineTransforms(problem: FftProblem): LineTransform[] {
  const { shape, transforms, orthogonalize, twiddle, factor } = problem;
  const stages = stagesOf(problem);
  return transforms.map(({ axis, kind, sign = -1 }, position) => {
    const [from, to] = [stages[position], stages[position + 1]];
    const length = shape[axis];
    const input = linesOf(from, axis, problem.input.origin?.[axis], inputLength(kind, length));
    const output = linesOf(to, axis, problem.output.origin?.[axis], outputLength(kind, length));
    const isMultiplied = position === 0 && factor !== undefined;
    return {
      ...{ kind, length, sign, orthogonalize, twiddle, output },
      type: floatOf(from.dtype),
      batch: from.shape.with(axis, 1),
      input: isMultiplied ? { ...input, factor: stridedLines(factor, axis) } : input,
      scale: position === transforms.length - 1 ? (problem.scale ?? 1) : 1,
    };
  });
}

/** Where the data lies before each transform, and after the last. */
function stagesOf({ shape, transforms, input, output, overwritesInput }: FftProblem): Placed[] {
  const [whole, result] = [[...shape], [...shape]];
  for (const { axis, kind } of transforms) {
    whole[axis] = inputLength(kind, shape[axis]);
    result[axis] = outputLength(kind, shape[axis]);
  }
  const last = { ...output, shape: output.shape ?? result };
  const stages: Placed[] = [{ ...input, shape: input.shape ?? whole }];
  for (const { axis, kind } of transforms.slice(0, -1)) {
    const before = stages[stages.length - 1];
    const dtype = (yieldsComplex(kind) ? complexOf : realOf)(input.dtype);
    const lengths = before.shape.with(axis, last.shape[axis]);
    const fitsIn = (stage: Placed): boolean =>
      stage.dtype === dtype && lengths.every((length, each) => length <= stage.shape[each]);
    const isKept = (stages.length > 1 || overwritesInput === true) && fitsIn(before);
    const home = fitsIn(last) ? last : isKept ? before : temporaryArray(dtype, lengths);
    stages.push({ ...home, shape: lengths });
  }
  return [...stages, last];
}

function stridedLines({ start, dtype, stride }: StridedPlace, axis: number): Lines {
  const strides = stride.map((elements) => elements * partsOf(dtype));
  const imaginary = isComplex(dtype) ? 1 : undefined;
  return { start, step: strides[axis], imaginary, strides: strides.with(axis, 0) };
}

/** Lines of `length` elements, of which the stage holds those from `first` on. */
function linesOf(stage: Placed, axis: number, first: number | undefined, length: number): Lines {
  const lines = stridedLines(stage, axis);
  if (stage.shape[axis] >= length) return lines;
  const start = offsetBy(lines.start, -(first ?? 0) * stage.stride[axis] * bytesOf(stage.dtype));
  return windowed({ ...lines, start }, first ?? 0, stage.shape[axis]);
}
