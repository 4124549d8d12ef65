/** Views of host and device arrays. They copy nothing, so writing to one changes the array. */
import { checkNoOptions } from "../array/checks.ts";
import type { DType, RealOf } from "../array/dtype.ts";
import { layoutOf } from "../array/layout.ts";
import { checkArray, isPacked, spannedData, type DTypeOf } from "../array/ndarray.ts";
import { partOf, reshaped, sliced, transposed, type AxisSlice, type View } from "../array/views.ts";
import { DeviceArray } from "../device/index.ts";
import type { AnyArray, Result } from "./operands.ts";

/** A view lies where its array does. */
export type ViewOf<X, D extends DType = DTypeOf<X>> = X extends unknown ? Result<X, X, D> : never;

/**
 * A part of an array, as NumPy's `x[2, 1:-1, ::2, :]`. Axes after the last slice are whole.
 *
 * ```ts
 * slice(x, 2, [1, -1], [0, undefined, 2], []);
 * ```
 */
export function slice<X extends AnyArray>(x: X, ...slices: AxisSlice[]): ViewOf<X> {
  checkNoOptions(arguments, arguments.length - 1 || 1);
  return viewOf(x, (view) => sliced(view, slices)) as ViewOf<X>;
}

/** Axis k of the result is axis `axes[k]` of `x`. By default the axes are reversed. */
export function transpose<X extends AnyArray>(x: X, axes?: readonly number[]): ViewOf<X> {
  checkNoOptions(arguments, 2);
  return viewOf(x, (view) => transposed(view, axes)) as ViewOf<X>;
}

/**
 * The same elements, in row-major order, under another shape. One length may be −1.
 *
 * @throws ArgumentError if no strides can show them so. Unlike NumPy's, it never copies.
 */
export function reshape<X extends AnyArray>(x: X, shape: readonly number[]): ViewOf<X> {
  checkNoOptions(arguments, 2);
  return viewOf(x, (view) => reshaped(view, shape)) as ViewOf<X>;
}

/** The real parts of an array. */
export function realPart<X extends AnyArray>(x: X): ViewOf<X, RealOf<DTypeOf<X>>> {
  checkNoOptions(arguments, 1);
  return viewOf(x, (view) => partOf(view, 0)) as never;
}

/** The imaginary parts of a complex array. */
export function imagPart<X extends AnyArray>(x: X): ViewOf<X, RealOf<DTypeOf<X>>> {
  checkNoOptions(arguments, 1);
  return viewOf(x, (view) => partOf(view, 1)) as never;
}

/** On the host, the data is cut down to the view's span, so that of a packed view is just its elements. */
function viewOf(x: AnyArray, change: (view: View) => View): AnyArray {
  if (x instanceof DeviceArray) {
    void x.memory;
    const view = change(x.view);
    return new DeviceArray(x.device, view.dtype, view.shape, { base: x, view });
  }
  const array = checkArray(x, "x");
  const view = change(array);
  const { dtype, shape, stride, offset } = layoutOf(view);
  const data = spannedData({ data: array.data, dtype, shape, stride, offset: view.offset });
  return isPacked(view) ? { data, dtype, shape } : { data, dtype, shape, stride, offset };
}
