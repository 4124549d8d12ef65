/** Moves boundary values to the right side, at the unknowns next to each face. */
import { ceilDiv, product } from "../array/arithmetic.ts";
import { bytesOf, isComplex, type RealDType } from "../array/dtype.ts";
import { ArgumentError, describeValue } from "../array/errors.ts";
import { checkArray, formatShape, packedStride, sameShape } from "../array/ndarray.ts";
import type { ArrayInput, CheckedArray } from "../array/ndarray.ts";
import {
  launch,
  offsetBy,
  packedData,
  table,
  type Launch,
  type Reference,
} from "../device/index.ts";
import { buffer, defineKernel, family, floatOf, index, type Target } from "../kernel/index.ts";
import type { Side } from "./axis.ts";
import type { PoissonProblem } from "./problem.ts";

/** u on a Dirichlet side, or ∂u/∂x on a Neumann side: a constant, or an array over the face. */
export type FaceValues = number | ArrayInput;

/** For each axis, the values on its low and high sides. Those left out are zero. */
export type BoundaryValues = readonly (
  readonly [low?: FaceValues, high?: FaceValues] | undefined
)[];

const pointsPerGroup = 1024;

const faceKernel = family((dtype: RealDType, groupSize: number) => {
  const type = floatOf(dtype);
  const parameters = {
    ...{ face: buffer(type), points: index, columns: index, rowStep: index, columnStep: index },
    ...{ values: buffer(type), valueStep: index, weight: type },
  };
  return defineKernel({ name: "poisson_face", parameters, groupSize }, (k, given) => {
    const start = k.group.mul(pointsPerGroup);
    const add = (point: typeof start): void => {
      const [row, column] = [point.div(given.columns), point.rem(given.columns)];
      const place = given.face.at(row.mulAdd(given.rowStep, column.mul(given.columnStep)));
      const value = given.values.load(point.mul(given.valueStep));
      place.store(0, value.mulAdd(given.weight, place.load(0)));
    };
    const end = start.add(pointsPerGroup).min(given.points);
    k.loop(start.add(k.thread.to(index)), end, add, { step: groupSize });
  });
});

/** The launches that add the terms of this rank's faces to `grid`, a packed array. */
export function faceLaunches(
  target: Target,
  problem: PoissonProblem,
  values: BoundaryValues,
  grid: Reference,
): Launch[] {
  const { shape, dtype, axes, lineAxis } = problem;
  checkPairs(values, problem);
  const stride = packedStride(shape);
  const launchFor = (axis: number, side: Side): Launch[] => {
    const given = values[axis]?.[side];
    const point = side * (axes[axis].length - 1) - (axis === lineAxis ? problem.start : 0);
    if (given === undefined || point < 0 || point >= shape[axis]) return [];
    const faceShape = shape.toSpliced(axis, 1);
    const [columnStep = 0, rowStep = 0] = stride.toSpliced(axis, 1).reverse();
    const points = product(faceShape);
    const data = packedData(checkFace(given, faceShape, `values[${axis}][${side}]`), dtype).slice();
    const args = {
      face: offsetBy(grid, point * stride[axis] * bytesOf(dtype)),
      ...{ points, columns: faceShape.at(-1) ?? 1, rowStep, columnStep },
      values: table(data),
      valueStep: data.length === 1 ? 0 : 1,
      weight: axes[axis].boundaryWeight(side),
    };
    const kernel = faceKernel(dtype, Math.min(256, target.maxGroupSize));
    return [launch(kernel, { groups: ceilDiv(points, pointsPerGroup) }, args)];
  };
  return axes.flatMap((_, axis) => [...launchFor(axis, 0), ...launchFor(axis, 1)]);
}

function checkFace(given: FaceValues, shape: readonly number[], name: string): CheckedArray {
  if (typeof given === "number") return checkArray([given], name);
  const array = checkArray(given, name);
  if (!isComplex(array.dtype) && sameShape(array.shape, shape)) return array;
  const found = `${name} is ${array.dtype} of shape ${formatShape(array.shape)}`;
  throw new ArgumentError(
    `${found}; expected a number, or a real array of shape ${formatShape(shape)}`,
  );
}

function checkPairs(values: unknown, { axes }: PoissonProblem): void {
  const isPair = (pair: unknown): boolean =>
    pair === undefined || (Array.isArray(pair) && pair.length <= 2);
  if (!Array.isArray(values) || values.length > axes.length || !values.every(isPair)) {
    const expected = `expected a pair [low, high] for each of up to ${axes.length} axes`;
    throw new ArgumentError(`values is ${describeValue(values)}; ${expected}`);
  }
  axes.forEach(({ isPeriodic }, axis) => {
    if (
      !isPeriodic ||
      (values as BoundaryValues)[axis]?.some((side) => side !== undefined) !== true
    )
      return;
    throw new ArgumentError(
      `values[${axis}] is given, but that axis is periodic; expected undefined`,
    );
  });
}
