/** Moves boundary values to the right side, at the unknowns next to each face. */
import { product } from "../array/arithmetic.ts";
import { arrayClassOf, bytesOf, isComplex, partsOf, type FloatArray } from "../array/dtype.ts";
import { ArgumentError, unexpected } from "../array/errors.ts";
import { packedLayout } from "../array/layout.ts";
import { checkArray, formatShape, sameShape } from "../array/ndarray.ts";
import type { ArrayInput } from "../array/ndarray.ts";
import { copyOf, packedData } from "../call/index.ts";
import { offsetBy, type Launch } from "../device/index.ts";
import { formulaLaunches, trace, type PlacedArray } from "../fuse/index.ts";
import type { Target } from "../kernel/index.ts";
import type { Side } from "./axis.ts";
import type { PoissonProblem } from "./problem.ts";
import { places } from "./places.ts";

/**
 * u on a Dirichlet side, ∂u/∂x on a Neumann side, ∂u/∂x − α·u on a low Robin side and ∂u/∂x + α·u on
 * a high one. It is a constant, or an array over the face, with or without the axes of a batch.
 */
export type FaceValues = number | ArrayInput;

/** For each axis of the grid, the values on its low and high sides. Those left out are zero. */
export type BoundaryValues = readonly (
  readonly [low?: FaceValues, high?: FaceValues] | undefined
)[];

/**
 * A face that this rank holds and that has values. `which` counts the grid's axes. The values' shape
 * has a length for each of the array's other axes, and 1 where they do not vary.
 */
export type Face = readonly [which: number, side: Side, valueShape: readonly number[]];

/** The launches that add the faces' terms to `grid`, which has the shape of the problem's floats. */
export function faceLaunches(
  target: Target,
  problem: PoissonProblem,
  faces: readonly Face[],
  { start, dtype, shape, stride }: PlacedArray,
): Launch[] {
  return faces.flatMap(([which, side, valueShape], number) => {
    const axis = problem.gridAxes[which];
    const face = {
      start: offsetBy(start, pointOf(problem, which, side) * stride[axis] * bytesOf(dtype)),
      dtype,
      shape: shape.toSpliced(axis, 1),
      stride: stride.toSpliced(axis, 1),
    };
    const given = {
      ...packedLayout({ dtype, shape: isComplex(problem.dtype) ? [...valueShape, 2] : valueShape }),
      start: offsetBy(places.values, valueCount(faces.slice(0, number)) * bytesOf(problem.dtype)),
    };
    const weight = problem.axes[which].boundaryWeight(side);
    const formula = trace(({ face, given }) => face.add(given.mul(weight)));
    return formulaLaunches({ target, threads: 1 }, formula, { face, given }, [face]);
  });
}

const noFaces = { faces: [], values: new Float64Array(1) };

/** This rank's faces, and a copy of their values, one face after another. */
export function checkFaces(
  given: BoundaryValues | undefined,
  problem: PoissonProblem,
): { faces: readonly Face[]; values: FloatArray } {
  if (given === undefined || given === null) return noFaces;
  checkPairs(given, problem);
  const [faces, lists]: [Face[], ArrayLike<number>[]] = [[], []];
  for (let which = 0; which < given.length; which++) {
    const axis = problem.gridAxes[which];
    for (const side of [0, 1] as const) {
      const [each, point] = [given[which]?.[side], pointOf(problem, which, side)];
      if (each === undefined || point < 0 || point >= problem.shape[axis]) continue;
      const { shape, floats } = checkFace(each, problem, axis, `values[${which}][${side}]`);
      faces.push([which, side, shape]);
      lists.push(floats);
    }
  }
  if (valueCount(faces) === 0) return noFaces;
  const floatsOf = (some: Face[]): number => valueCount(some) * partsOf(problem.dtype);
  const values = new (arrayClassOf(problem.dtype))(floatsOf(faces));
  lists.forEach((floats, number) => values.set(floats, floatsOf(faces.slice(0, number))));
  return { faces, values };
}

/** The index, in this rank's slab, of the unknowns next to a face. */
function pointOf({ axes, line, start }: PoissonProblem, which: number, side: Side): number {
  return side * (axes[which].length - 1) - (axes[which] === line ? start : 0);
}

function valueCount(faces: readonly Face[]): number {
  return faces.reduce((sum, [, , shape]) => sum + product(shape), 0);
}

/** The axes that an array of values may have, on a face across `axis`. */
export function faceAxes(
  rank: number,
  gridAxes: readonly number[],
  axis: number,
): [withBatch: number[], withoutBatch: number[]] {
  const others = [...Array(rank).keys()].filter((each) => each !== axis);
  return [others, others.filter((each) => gridAxes.includes(each))];
}

function checkFace(
  given: FaceValues,
  { dtype, shape, gridAxes }: PoissonProblem,
  axis: number,
  name: string,
): { shape: number[]; floats: ArrayLike<number> } {
  if (typeof given === "number") return { shape: [], floats: [given] };
  const array = checkArray(given, name);
  const choices = faceAxes(shape.length, gridAxes, axis);
  const lengthsOf = (axes: number[]): number[] => axes.map((each) => shape[each]);
  const varying = [...choices, []].find((axes) => sameShape(array.shape, lengthsOf(axes)));
  if (varying === undefined || (isComplex(array.dtype) && !isComplex(dtype))) {
    const shapes = new Set(choices.map((axes) => formatShape(lengthsOf(axes))));
    const kind = isComplex(dtype) ? "an array" : "a real array";
    const expected = `expected a number, or ${kind} of shape ${[...shapes].join(" or ")}`;
    const found = `${name} is ${array.dtype} of shape ${formatShape(array.shape)}`;
    throw new ArgumentError(`${found}; ${expected}`);
  }
  return {
    shape: choices[0].map((each) => (varying.includes(each) ? shape[each] : 1)),
    floats: packedData(isComplex(dtype) && !isComplex(array.dtype) ? copyOf(array, dtype) : array),
  };
}

function checkPairs(values: unknown, { axes }: PoissonProblem): void {
  if (!Array.isArray(values) || values.length > axes.length || !values.every(isPair)) {
    throw unexpected("values", values, `a pair [low, high] for each of up to ${axes.length} axes`);
  }
  (values as BoundaryValues).forEach((pair, axis) => {
    if (!axes[axis].isPeriodic || (pair?.[0] === undefined && pair?.[1] === undefined)) return;
    const given = `values[${axis}] is given, but that axis is periodic`;
    throw new ArgumentError(`${given}; expected undefined`);
  });
}

function isPair(pair: unknown): boolean {
  return pair === undefined || (Array.isArray(pair) && pair.length <= 2);
}
