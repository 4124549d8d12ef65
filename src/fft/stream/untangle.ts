/**
 * The step between the half spectrum X of n real values and the spectrum Z of the same values
 * taken as N = n/2 complex ones. With w = exp(sign·2πi / n), for k from 0 to N/2:
 *
 *     a = Z[k],  b = conj Z[N − k],  t = −i·wᵏ·(a − b):   2·X[k] = a + b + t,  2·X[N − k] = conj(a + b − t)
 *
 * The way back has +i, and no factor 2. A tile has two rows, as `Placement.mirrored` gives them.
 */
import { launch, table } from "../../device/index.ts";
import { buffer, defineKernel, family, u64, type Float } from "../../kernel/index.ts";
import { Complex } from "../math/complex.ts";
import type { AxisTransform } from "../plan/problem.ts";
import { loadComplex, rootArguments, rootAt, rootParameters, storeComplex } from "./elementwise.ts";
import { stretchOf, tileArguments, tileParameters } from "./elementwise.ts";
import type { TileWork, Workplace } from "./planning.ts";

const untangleKernel = family((type: Float, isToReal: boolean, groupSize: number) => {
  const parameters = { ...tileParameters(type), ...rootParameters(type), first: buffer(u64) };
  return defineKernel({ name: "untangle", parameters, groupSize }, (k, p) => {
    const { source, target, forEachColumn } = stretchOf(k, p);
    const first = p.first.load(0);
    forEachColumn((column) => {
      const opposite = p.columns.sub(column).sub(1);
      const frequency = first.add(column.to(u64));
      const low = loadComplex(source.at(column.mul(p.sourceColumnStep)));
      const high = loadComplex(source.at(opposite.mulAdd(p.sourceColumnStep, p.sourceRowStep)));
      // At k = 0, X is real whatever the caller stored, and Z[N] is Z[0].
      const atZero = isToReal ? [low, high].map(({ re }) => Complex.real(re)) : [low, low];
      const [a, b] = [low, high].map(({ re, im }, i) => {
        const isZero = frequency.eq(0);
        return new Complex(isZero.select(atZero[i].re, re), isZero.select(atZero[i].im, im));
      });
      const sum = a.add(b.conjugate());
      const turned = a.sub(b.conjugate()).mul(rootAt(p, frequency)).timesI();
      const sign = isToReal ? 1 : -1;
      storeComplex(target.at(column.mul(p.targetColumnStep)), sum.addScaled(turned, sign));
      const mirror = target.at(opposite.mulAdd(p.targetColumnStep, p.targetRowStep));
      storeComplex(mirror, sum.addScaled(turned, -sign).conjugate());
    });
  });
});

/** For a real transform of `length` points, in either direction. It gives 2·X, or else Z. */
export function untangler(
  { device, threads }: Workplace,
  type: Float,
  { axis, kind, sign = -1 }: AxisTransform,
  length: number,
): TileWork {
  const groupSize = Math.min(256, device.target.maxGroupSize);
  const kernel = untangleKernel(type, kind === "complexToReal", groupSize);
  const roots = rootArguments(type, length, sign);
  return ({ start, shape }, from, to) => {
    const { groups, args } = tileArguments(shape.with(axis, 1), axis, from, to);
    const first = table(BigUint64Array.of(BigInt(start[axis + 1])));
    return [launch(kernel, { groups, threads }, { ...args, ...roots, first })];
  };
}
