/** Seeded arrays with awkward strides. */
import fc from "fast-check";
import { randomArray } from "./reference.ts";

/** How to lay out `rank` axes: in any order, with gaps, and some backwards. */
export function arbitraryLayout(rank) {
  const axes = [...Array(rank).keys()];
  const strided = fc.record({
    order: fc.shuffledSubarray(axes, { minLength: rank }),
    gaps: fc.array(fc.nat(2), { minLength: rank + 1, maxLength: rank + 1 }),
    reversed: fc.subarray(axes),
  });
  return fc.option(strided, { freq: 2, nil: undefined });
}

export function laidOut(dtype, shape, layout, seed = 1) {
  if (layout === undefined) return randomArray(dtype, shape, seed);
  const stride = [];
  let [step, offset] = [1 + (layout.gaps[shape.length] >> 1), layout.gaps[0]];
  for (const axis of layout.order) {
    const isReversed = layout.reversed.includes(axis);
    stride[axis] = isReversed ? -step : step;
    if (isReversed) offset += step * (shape[axis] - 1);
    step = step * shape[axis] + layout.gaps[axis];
  }
  return { ...randomArray(dtype, [step + 2], seed), shape, stride, offset };
}
