/** Random formulas on random views of one buffer, each written once for us and once for NumPy. */
import { tabulate } from "../../src/array/arithmetic.ts";
import { bytesOf, isComplex, partsOf } from "../../src/array/dtype.ts";

/** Each stays tame on operands of moderate size, so that rounding errors do too. */
const unary = [
  [(a) => a.neg(), "-A"],
  [(a) => a.conj(), "np.conj(A)"],
  [(a) => a.timesI(), "A * 1j", "complex"],
  [(a) => a.re(), "np.real(A)", "real"],
  [(a) => a.im(), "np.imag(A)", "real"],
  [(a) => a.abs(), "abs(A)", "real"],
  [(a) => a.abs2().add(1).sqrt(), "np.sqrt(abs(A) ** 2 + 1)", "real"],
  [(a) => a.abs().add(1).log(), "np.log(abs(A) + 1)", "real"],
  [(a) => a.re().tanh().exp(), "np.exp(np.tanh(np.real(A)))", "real"],
  [(a) => a.re().sin().sub(a.re().cos()), "np.sin(np.real(A)) - np.cos(np.real(A))", "real"],
  [(a) => a.mul(0.25).pow(2), "(A * 0.25) ** 2"],
];
const binary = [
  [(a, b) => a.add(b), "A + B"],
  [(a, b) => a.sub(b), "A - B"],
  [(a, b) => a.mul(b), "A * B"],
  [(a, b) => a.div(b.abs().add(1)), "A / (abs(B) + 1)", "first"],
  [(a, b) => a.re().maximum(b.im()), "np.maximum(np.real(A), np.imag(B))", "real"],
  [(a, b) => a.re().minimum(b.re()), "np.minimum(np.real(A), np.real(B))", "real"],
  [(a, b) => a.re().atan2(b.abs().add(1)), "np.arctan2(np.real(A), abs(B) + 1)", "real"],
];

/** `random()` is uniform in [0, 1). `narrow` is that of `precisionOn`. */
export function randomCase(random, narrow) {
  const below = (count) => Math.floor(random() * count);
  const pick = (list) => list[below(list.length)];
  const shape = tabulate(1 + below(4), () => pick([1, 2, 3, 5, 8]));
  shape[below(shape.length)] = pick([9, 16, 37, 70, 131]);
  const dtypes = pick([
    ["float32", "complex64"],
    ["float64", "complex128"],
    ["float32", "float64", "complex64", "complex128"],
  ]).map(narrow);

  /** A view of the buffer from `start` bytes on: axes in any order, backward, and with gaps. */
  function view(dtype, own, start) {
    const isPlain = random() < 0.5;
    const order = [...own.keys()].reverse().sort(() => (isPlain ? 0 : random() - 0.5));
    const stride = [];
    let [span, offset] = [1, Math.ceil(start / bytesOf(dtype))];
    for (const axis of order) {
      const step = span * (isPlain || axis !== order[0] ? 1 : pick([1, 2]));
      stride[axis] = isPlain || random() < 0.7 ? step : -step;
      if (stride[axis] < 0) offset += step * (own[axis] - 1);
      span = step * own[axis] + (isPlain ? 0 : below(2));
    }
    return { dtype, shape: own, stride, offset };
  }
  const room = 16 * (4 * shape.reduce((a, b) => a * b) + 64);
  const operands = tabulate(3, (i) => {
    const own = shape.slice(i === 0 ? 0 : below(shape.length + 1));
    const broadcast = own.map((length) => (i > 0 && random() < 0.3 ? 1 : length));
    return view(pick(dtypes), broadcast, i * room + 4 * below(8));
  });

  const operand = (i) => ({
    ours: (values) => values[`x${i}`],
    numpy: `x[${i}]`,
    rank: operands[i].shape.length,
    isComplex: isComplex(operands[i].dtype),
  });
  function expression(depth) {
    if (depth === 0) return operand(below(3));
    const [a, b] = [expression(depth - 1), expression(below(depth))];
    const unaryOf = (ours, numpy, more = {}) => ({
      ...a,
      ours: (...given) => ours(a.ours(...given), ...given),
      numpy: `(lambda A: ${numpy})(${a.numpy})`,
      ...more,
    });
    const binaryOf = (ours, numpy, isComplex, rank = 0) => ({
      ours: (...given) => ours(a.ours(...given), b.ours(...given), ...given),
      numpy: `(lambda A, B: ${numpy})(${a.numpy}, ${b.numpy})`,
      rank: Math.max(a.rank, b.rank, rank),
      isComplex,
    });
    const choice = below(10);
    if (choice < 2) {
      const [ours, numpy, kind] = pick(unary);
      return unaryOf(ours, numpy, {
        isComplex: kind === undefined ? a.isComplex : kind === "complex",
      });
    }
    if (choice === 2) return unaryOf((x, { s }) => x.mul(s), "A * s");
    if (choice === 3 && a.rank > 0) {
      const [shift, axis] = [below(21) - 10, below(2 * a.rank) - a.rank];
      return unaryOf((x) => x.roll(shift, axis), `np.roll(A, ${shift}, ${axis})`);
    }
    if (choice === 4) {
      const axis = below(shape.length);
      const ours = (x, _, { index, length }) => x.add(index(axis).div(length(axis)));
      const ramp = `(np.indices(shape)[${axis}] / shape[${axis}]).astype(np.real(A).dtype)`;
      return unaryOf(ours, `A + ${ramp}`, { rank: shape.length });
    }
    if (choice === 5) {
      // Conditions are on operands, which no rounding can move across the threshold.
      const ours = (x, y, { x0, x1 }) =>
        x0.re().lt(0.25).or(x1.im().ge(x0.im()).not()).select(x, y);
      const condition = "(x[0].real < 0.25) | ~(x[1].imag >= x[0].imag)";
      return binaryOf(
        ours,
        `np.where(${condition}, A, B)`,
        a.isComplex || b.isComplex,
        shape.length,
      );
    }
    if (choice === 6 && random() < 0.5) return reduction(a, true);
    const [ours, numpy, kind] = pick(binary);
    return binaryOf(
      ours,
      numpy,
      kind !== "real" && (a.isComplex || (kind !== "first" && b.isComplex)),
    );
  }
  function reduction(a, keepDims) {
    const axes = tabulate(a.rank, Number).filter(() => random() < 0.6);
    const reducer = a.isComplex ? "sum" : pick(["sum", "sum", "max", "min"]);
    const scale = reducer === "sum" && keepDims ? 1 / 64 : 1;
    const scaled = (...given) => a.ours(...given).mul(scale);
    const options = `axis=tuple([${axes}]), keepdims=${keepDims ? "True" : "False"}`;
    return {
      ...a,
      ours: (...given) => scaled(...given)[reducer]({ axes, keepDims }),
      numpy: `np.${reducer}(${a.numpy} * ${scale}, ${options})`,
      rank: keepDims ? a.rank : a.rank - axes.length,
    };
  }
  const results = tabulate(1 + below(2), () =>
    random() < 0.3 ? reduction(expression(2), false) : expression(3),
  );

  /** On an operand if one is of its kind, or else anywhere among them or beyond. */
  function outFor(dtype, own, which) {
    const twin = operands.find((x) => x.dtype === dtype && `${x.shape}` === `${own}`);
    if (which === 0 && twin !== undefined && random() < 0.6) return twin;
    return view(dtype, own, which === 0 ? pick([0, 24, room, 3 * room]) : 5 * room);
  }
  return { shape, operands, results, outFor, byteLength: 7 * room };
}

/** The numbers of a view, in row-major order. */
export function listedElements({ data, dtype, shape, stride, offset }) {
  const starts = shape.reduce(
    (outer, length, axis) => outer.flatMap((at) => tabulate(length, (i) => at + i * stride[axis])),
    [offset],
  );
  const parts = partsOf(dtype);
  return starts.flatMap((at) => [...data.subarray(at * parts, (at + 1) * parts)]);
}
