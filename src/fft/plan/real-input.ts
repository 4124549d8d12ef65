/**
 * A complex transform of a real array, whose result at −k is the conjugate of that at k. One axis is
 * halved first. It is an outer one, so that each plane is copied to its mirror image while in cache.
 */
import { isComplex } from "../../array/dtype.ts";
import { placeOf } from "../../device/index.ts";
import { copyMap } from "../math/reductions.ts";
import { lineTransforms, stridedLines } from "./axes.ts";
import { mapping, reversedAlong, shifted } from "./lines.ts";
import type { LineMapping, LineOperation, LineTransform, Schedule } from "./lines.ts";
import { halfLength, type AxisTransform, type FftProblem } from "./problem.ts";

/** Half of a shorter axis, with its two ends, is too much of it. */
const leastHalved = 8;
/** Each axis past the second doubles the copies, since its index 0 mirrors itself. */
const mostAxes = 5;

/** Undefined for any other problem, and where the symmetry would not pay. */
export function withSymmetry(problem: FftProblem, schedule: Schedule): LineOperation[] | undefined {
  const { shape, transforms, input, output, onLoad, onStore, twiddle } = problem;
  const isOfReals = !isComplex(input.dtype) && transforms.every(({ kind }) => kind === "complex");
  const isCropped = output.shape?.some((length, axis) => length < shape[axis]) === true;
  const isSimple = (onLoad ?? onStore ?? twiddle) === undefined && !isCropped;
  if (!isOfReals || !isSimple || placeOf(input.start) === placeOf(output.start)) return undefined;

  const reach = ({ axis }: AxisTransform): number => Math.abs(output.stride[axis]);
  const innermostFirst = transforms.toSorted((a, b) => reach(a) - reach(b));
  const halved = innermostFirst.findLast(({ axis }) => shape[axis] >= leastHalved);
  if (halved === undefined || transforms.length > mostAxes) return undefined;
  const others = innermostFirst.filter((transform) => transform !== halved);
  const kind = others.length === 0 ? "realToWhole" : "realToComplex";
  const halves = lineTransforms({
    ...problem,
    transforms: [{ ...halved, kind }, ...others],
    output: { ...output, shape: undefined },
  });
  if (schedule.usesSymmetry?.(halves[0]) === false) return undefined;
  if (others.length === 0) return halves;
  return [...halves, ...mirrorImages(problem, halves[1], halved, others)];
}

/** Copies the lines along the innermost axis to those at minus their indices. */
function mirrorImages(
  { shape, output }: FftProblem,
  transform: LineTransform,
  { axis: halved }: AxisTransform,
  [{ axis: along }, ...between]: readonly AxisTransform[],
): LineMapping[] {
  const { type } = transform;
  const lines = stridedLines(output, along);
  const planes = halfLength(shape[halved]);
  // The first plane, and the middle one of an even number, are their own images.
  const strides = shape.map((_, axis) => Number(axis === halved));
  const window = { step: 0, imaginary: 0, strides, first: 1, end: Math.ceil(shape[halved] / 2) };
  const images = { ...reversedAlong(lines, type, halved, shape[halved]), window };
  const batch = shape.with(halved, planes).with(along, 1);
  let copies = [mapping({ ...transform, batch }, copyMap(shape[along], "reflect"), lines, images)];
  for (const { axis } of between) {
    const [stride, rest] = [lines.strides[axis], shape[axis] - 1];
    copies = copies.flatMap((copy) => [
      { ...copy, batch: copy.batch.with(axis, 1) },
      {
        ...copy,
        batch: copy.batch.with(axis, rest),
        input: shifted(copy.input, type, stride),
        output: reversedAlong(copy.output, type, axis, rest),
      },
    ]);
  }
  return copies;
}
