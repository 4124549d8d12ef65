/** From a problem to one transform of lines for each of its axes. */
import { complexOf, isComplex, partsOf, realOf } from "../../array/dtype.ts";
import { startingAt, temporaryArray, type StridedPlace } from "../../device/index.ts";
import { floatOf } from "../../kernel/index.ts";
import { windowed, type Lines, type LineTransform } from "./lines.ts";
import { inputLength, outputLength, shapeOn, yieldsComplex } from "./problem.ts";
import type { AppliedFormula, FftProblem, Placed } from "./problem.ts";

/** Lines that padding makes zero, or that cropping drops, are never transformed. */
export function lineTransforms(problem: FftProblem): LineTransform[] {
  const { shape, transforms, orthogonalize, twiddle, onLoad, onStore } = problem;
  const arrays = arraysOf(problem);
  return transforms.map(({ axis, kind, sign = -1 }, position) => {
    const [from, to] = [arrays[position], arrays[position + 1]];
    const length = shape[axis];
    const input = linesOf(from, axis, problem.input.origin?.[axis], inputLength(kind, length));
    const output = linesOf(to, axis, problem.output.origin?.[axis], outputLength(kind, length));
    const isLast = position === transforms.length - 1;
    return {
      kind,
      length,
      sign,
      orthogonalize,
      twiddle,
      type: floatOf(from.dtype),
      batch: from.shape.with(axis, 1),
      input: position === 0 ? withFormula(input, axis, onLoad) : input,
      output: isLast ? withFormula(output, axis, onStore) : output,
      scale: isLast ? (problem.scale ?? 1) : 1,
    };
  });
}

/** Where the data lies before each transform, and after the last. */
function arraysOf(problem: FftProblem): Placed[] {
  const { transforms, input, output, overwritesInput } = problem;
  const last = { ...output, shape: output.shape ?? shapeOn("output", problem) };
  const arrays: Placed[] = [{ ...input, shape: input.shape ?? shapeOn("input", problem) }];
  for (const { axis, kind } of transforms.slice(0, -1)) {
    const before = arrays[arrays.length - 1];
    const dtype = (yieldsComplex(kind) ? complexOf : realOf)(input.dtype);
    const lengths = before.shape.with(axis, last.shape[axis]);
    const fitsIn = (array: Placed): boolean =>
      array.dtype === dtype && lengths.every((length, each) => length <= array.shape[each]);
    const isKept = (arrays.length > 1 || overwritesInput === true) && fitsIn(before);
    const home = fitsIn(last) ? last : isKept ? before : temporaryArray(dtype, lengths);
    arrays.push({ ...home, shape: lengths });
  }
  return [...arrays, last];
}

function withFormula(lines: Lines, axis: number, applied?: AppliedFormula): Lines {
  const { formula, factor } = applied ?? {};
  return { ...lines, formula, factor: factor && stridedLines(factor, axis) };
}

export function stridedLines({ start, dtype, stride }: StridedPlace, axis: number): Lines {
  const strides = stride.map((elements) => elements * partsOf(dtype));
  const imaginary = isComplex(dtype) ? 1 : undefined;
  return { start, step: strides[axis], imaginary, strides: strides.with(axis, 0) };
}

/** Lines of `length` elements, of which the array holds those from `first` on. */
function linesOf(array: Placed, axis: number, first: number | undefined, length: number): Lines {
  const lines = stridedLines(array, axis);
  if (array.shape[axis] >= length) return lines;
  const { start } = startingAt(array, axis, -(first ?? 0));
  return windowed({ ...lines, start }, first ?? 0, array.shape[axis]);
}
