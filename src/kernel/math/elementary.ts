/**
 * NumPy's functions of real or complex numbers. Real operands give a real result, so the square
 * root of −1 is NaN; beside a complex operand, a real one has the imaginary part +0. Branches are
 * principal, and the sign of a zero tells the side of a cut. Operands have equal types and lanes.
 */
import { iterate, rarely } from "./control.ts";
import { exactProduct, sum } from "./double-word.ts";
import * as exponential from "./exponential.ts";
import * as logarithm from "./logarithm.ts";
import { Num } from "./num.ts";
import { copySign, floor, hypot, isFinite, isInfinite, precisionOf, scaleFor } from "./real.ts";
import type { Real } from "./real.ts";
import * as trigonometric from "./trigonometric.ts";

type Complex = ReturnType<Num["toComplex"]>;

function unary(real: (x: Real) => Real, complex: (z: Complex) => Num): (z: Num) => Num {
  return (z) => (z.im === undefined ? new Num(real(z.re)) : complex(z.toComplex()));
}

function binary(
  real: (x: Real, y: Real) => Real,
  complex: (z: Complex, w: Complex) => Num,
): (z: Num, w: Num) => Num {
  return (z, w) =>
    (z.im ?? w.im) === undefined
      ? new Num(real(z.re, w.re))
      : complex(z.toComplex(), w.toComplex());
}

export const add = binary(
  (x, y) => x.add(y),
  (z, w) => z.add(w),
);
export const sub = binary(
  (x, y) => x.sub(y),
  (z, w) => z.sub(w),
);
export const mul = binary(
  (x, y) => x.mul(y),
  (z, w) => z.mul(w),
);
export const div = binary((x, y) => x.div(y), complexDiv);
export const pow = binary(logarithm.pow, complexPow);
export const sqrt = unary((x) => x.sqrt(), complexSqrt);
export const exp = unary(exponential.exp, complexExp);
export const log = unary(logarithm.log, complexLog);
export const sin = unary(trigonometric.sin, complexSin);
export const cos = unary(trigonometric.cos, complexCos);
export const tanh = unary(exponential.tanh, complexTanh);

export function abs({ re, im }: Num): Real {
  return im === undefined ? re.abs() : hypot(re, im);
}

export function angle(z: Num): Real {
  return trigonometric.atan2(z.toComplex().im, z.re);
}

/** Smith's method (1962), on operands moved away from the ends of the range. */
function complexDiv(dividend: Complex, divisor: Complex): Num {
  const { digits, maxExponent } = precisionOf(divisor.re.type);
  const [p, q] = [dividend.size(), divisor.size()];
  const far = 2 ** (maxExponent - digits);
  const [least, most] = [p.min(q), p.max(q)];
  const isTiny = least.lt(1 / far).and(most.lt(far));
  const growth = isTiny.select(p.constant(2 ** digits), 1);
  const scale = most.gt(2 ** maxExponent).select(0.25, growth);
  const [z, w] = [dividend, divisor].map((operand) => operand.scale(scale).toComplex());

  const isSteep = w.im.abs().gt(w.re.abs());
  const [larger, smaller] = [isSteep.select(w.im, w.re), isSteep.select(w.re, w.im)];
  const ratio = q.eq(0).select(smaller.abs(), smaller.div(larger));
  const denominator = smaller.mulAdd(ratio, q.eq(0).select(larger.abs(), larger));
  const re = isSteep.select(z.re.mulAdd(ratio, z.im), z.im.mulAdd(ratio, z.re));
  const im = isSteep.select(z.im.mulAdd(ratio, z.re.neg()), z.im.subMul(z.re, ratio));
  return new Num(re.div(denominator), im.div(denominator));
}

/** The root's larger part is √(½(|z| + |re|)), in which nothing cancels; the other follows from it. */
function complexSqrt(z: Complex): Num {
  const { digits } = precisionOf(z.re.type);
  const isLarge = z.size().gt(1);
  const rootScale = isLarge.select(z.re.constant(0.5), 2 ** digits);
  const scaled = z.scale(rootScale.mul(rootScale));
  const mean = abs(scaled).add(scaled.re.abs()).mul(0.5);
  const larger = mean.sqrt().div(rootScale);
  const smaller = larger.eq(0).select(0, z.im.abs().div(larger.add(larger)));
  const isLeft = z.re.lt(0);
  const [re, im] = [isLeft.select(smaller, larger), isLeft.select(larger, smaller)].map((part) =>
    isInfinite(z.im).select(Infinity, part),
  );
  return new Num(re, copySign(im, z.im));
}

/** a·b·scale, in which an exact zero prevails over an infinity or a NaN. */
function scaledProduct(a: Real, b: Real, scale: Real): Real {
  const product = a.mul(b);
  const zero = product.eq(0).select(product, a.eq(0).select(a, b));
  return a.eq(0).or(b.eq(0)).select(zero, product.mul(scale));
}

/** The `part` by which C marks a result of infinite `size` and unknown angle as infinite. */
function infiniteIfUnknown(part: Real, size: Real): Real {
  return size.eq(Infinity).and(part.ne(part)).select(Infinity, part);
}

/** e^re·(cos im + i sin im). */
function complexExp({ re, im }: Complex): Num {
  const { exp, scale } = exponential.scaledExp(re);
  const { sin, cos } = trigonometric.sinCos(im);
  const magnitude = re.eq(-Infinity).select(0, exp);
  const [real, imaginary] = [cos, sin].map((part) => scaledProduct(magnitude, part, scale));
  return new Num(infiniteIfUnknown(real, re), imaginary);
}

/** sin re·cosh im + i cos re·sinh im. */
function complexSin({ re, im }: Complex): Num {
  const { sin, cos } = trigonometric.sinCos(re);
  const { sinh, cosh, scale } = exponential.scaledSinhCosh(im);
  const imaginary = infiniteIfUnknown(scaledProduct(cos, sinh, scale), im.abs());
  return new Num(scaledProduct(sin, cosh, scale), imaginary);
}

/** cos re·cosh im − i sin re·sinh im. */
function complexCos({ re, im }: Complex): Num {
  const { sin, cos } = trigonometric.sinCos(re);
  const { sinh, cosh, scale } = exponential.scaledSinhCosh(im);
  const real = infiniteIfUnknown(scaledProduct(cos, cosh, scale), im.abs());
  return new Num(real, scaledProduct(sin.neg(), sinh, scale));
}

/** (tanh re + i sin im·cos im·sech² re)/(tanh² re + cos² im·sech² re), in which nothing overflows. */
function complexTanh({ re, im }: Complex): Num {
  // The limit at an infinite real part is the same for every imaginary part.
  const isLimit = isInfinite(re).and(isFinite(im).not());
  const { sin, cos } = trigonometric.sinCos(isLimit.select(0, im));
  const { cosh, scale } = exponential.scaledSinhCosh(re);
  const [tanh, sech] = [exponential.tanh(re), cosh.mul(scale).reciprocal()];
  const cosSech = cos.mul(sech);
  const denominator = tanh.mulAdd(tanh, cosSech.mul(cosSech));
  const imaginary = sin.mul(sech).mul(cosSech.div(denominator));
  return new Num(re.eq(0).select(re, tanh.div(denominator)), im.eq(0).select(im, imaginary));
}

/** ½ ln |z|² + i·angle. The square is a double word, which keeps the digits where |z| is near 1. */
function complexLog(z: Complex): Num {
  const size = z.size();
  const isModerate = size.gt(2 ** -20).and(size.lt(2 ** 20));
  const scale = isModerate.select(1, scaleFor(size));
  const [a, b] = [z.re.mul(scale), z.im.mul(scale)].map((part) => exactProduct(part, part));
  const { high, low } = sum(a, b);
  const twice = logarithm.log(high).add(high.eq(0).select(0, low.div(high)));
  const re = logarithm.exponentOf(scale).mulAdd(-Math.LN2, twice.mul(0.5));
  return new Num(isInfinite(z.re).or(isInfinite(z.im)).select(Infinity, re), angle(z));
}

/** exp(w·ln z); but, as in NumPy, whole powers below 100 are products, so that i² is exactly −1. */
function complexPow(z: Complex, w: Complex): Num {
  const general = exp(w.mul(log(z))).toComplex();
  const isWhole = floor(w.re).eq(w.re).and(w.re.abs().lt(100)).and(w.im.eq(0));
  const [re, im] = rarely(isWhole, [general.re, general.im], () => {
    const power = naturalPower(z, w.re.abs());
    const { re, im } = Num.select(w.re.lt(0), div(z.constant(1), power), power).toComplex();
    return [re, im];
  });
  const isZeroBase = z.re
    .eq(0)
    .and(z.im.eq(0))
    .and(w.re.ne(0).or(w.im.ne(0)));
  const ofZero = w.re.gt(0).select(re.constant(0), NaN);
  return Num.select(isZeroBase, new Num(ofZero, ofZero), new Num(re, im));
}

/** zⁿ for n < 2⁷, by repeated squaring. */
function naturalPower(z: Complex, n: Real): Num {
  const initial = [n.constant(1), n.constant(0), z.re, z.im, n];
  const [re, im] = iterate(7, initial, ([re, im, baseRe, baseIm, left]) => {
    const [power, base] = [new Num(re, im), new Num(baseRe, baseIm)];
    const half = floor(left.mul(0.5));
    const next = Num.select(half.add(half).lt(left), power.mul(base), power).toComplex();
    const square = base.mul(base).toComplex();
    return [next.re, next.im, square.re, square.im, half];
  });
  return new Num(re, im);
}
