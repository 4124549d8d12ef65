/** Moves boundary values to the right side, at the unknowns next to each face. */
import { arrayClassOf, bytesOf, isComplex, type FloatArray } from "../array/dtype.ts";
import { ArgumentError, describeValue } from "../array/errors.ts";
import { packedLayout } from "../array/layout.ts";
import { checkArray, formatShape, packedStride, sameShape } from "../array/ndarray.ts";
import type { ArrayInput } from "../array/ndarray.ts";
import { packedData } from "../call/index.ts";
import { offsetBy, type Launch, type Reference } from "../device/index.ts";
import { formulaLaunches, trace } from "../fuse/index.ts";
import type { Target } from "../kernel/index.ts";
import type { Side } from "./axis.ts";
import type { PoissonProblem } from "./problem.ts";

/** u on a Dirichlet side, or ∂u/∂x on a Neumann side: a constant, or an array over the face. */
export type FaceValues = number | ArrayInput;

/** For each axis, the values on its low and high sides. Those left out are zero. */
export type BoundaryValues = readonly (
  readonly [low?: FaceValues, high?: FaceValues] | undefined
)[];

/** A face that this rank holds and that has values: one for all its points, or one for each. */
export type Face = readonly [axis: number, side: Side, valueCount: number];

/** The launches that add the faces' terms to `grid`, a packed array. */
export function faceLaunches(
  target: Target,
  problem: PoissonProblem,
  faces: readonly Face[],
  values: Reference,
  grid: Reference,
): Launch[] {
  const { dtype, axes } = problem;
  const stride = packedStride(problem.shape);
  return faces.flatMap(([axis, side, count], which) => {
    const shape = problem.shape.toSpliced(axis, 1);
    const start = offsetBy(grid, pointOf(problem, axis, side) * stride[axis] * bytesOf(dtype));
    const face = { start, dtype, shape, stride: stride.toSpliced(axis, 1) };
    const given = {
      ...packedLayout({ dtype, shape: count === 1 ? [] : shape }),
      start: offsetBy(values, valueCount(faces.slice(0, which)) * bytesOf(dtype)),
    };
    const weight = axes[axis].boundaryWeight(side);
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
  for (let axis = 0; axis < given.length; axis++) {
    for (const side of [0, 1] as const) {
      const [each, point] = [given[axis]?.[side], pointOf(problem, axis, side)];
      if (each === undefined || point < 0 || point >= problem.shape[axis]) continue;
      const data = checkFace(each, problem.shape.toSpliced(axis, 1), `values[${axis}][${side}]`);
      faces.push([axis, side, data.length]);
      lists.push(data);
    }
  }
  if (faces.length === 0) return noFaces;
  const values = new (arrayClassOf(problem.dtype))(valueCount(faces));
  lists.forEach((data, which) => values.set(data, valueCount(faces.slice(0, which))));
  return { faces, values };
}

/** The index, in this rank's slab, of the unknowns next to a face. */
function pointOf({ axes, lineAxis, start }: PoissonProblem, axis: number, side: Side): number {
  return side * (axes[axis].length - 1) - (axis === lineAxis ? start : 0);
}

function valueCount(faces: readonly Face[]): number {
  return faces.reduce((sum, [, , count]) => sum + count, 0);
}

function checkFace(given: FaceValues, shape: readonly number[], name: string): ArrayLike<number> {
  if (typeof given === "number") return [given];
  const array = checkArray(given, name);
  if (!isComplex(array.dtype) && sameShape(array.shape, shape)) return packedData(array);
  const found = `${name} is ${array.dtype} of shape ${formatShape(array.shape)}`;
  throw new ArgumentError(
    `${found}; expected a number, or a real array of shape ${formatShape(shape)}`,
  );
}

function checkPairs(values: unknown, { axes }: PoissonProblem): void {
  if (!Array.isArray(values) || values.length > axes.length || !values.every(isPair)) {
    const expected = `expected a pair [low, high] for each of up to ${axes.length} axes`;
    throw new ArgumentError(`values is ${describeValue(values)}; ${expected}`);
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
