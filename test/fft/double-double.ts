/** Single outputs of a Fourier transform, to about 30 digits. A number is a pair, high and low. */

function twoSum(a, b) {
  const sum = a + b;
  const fromB = sum - a;
  return [sum, a - (sum - fromB) + (b - fromB)];
}

/** Dekker's: what rounding takes from a·b. */
function productError(a, b) {
  const [scaledA, scaledB] = [134217729 * a, 134217729 * b];
  const highA = scaledA - (scaledA - a);
  const highB = scaledB - (scaledB - b);
  const lowA = a - highA;
  const lowB = b - highB;
  return highA * highB - a * b + highA * lowB + lowA * highB + lowA * lowB;
}

function add(a, b) {
  const [sum, error] = twoSum(a[0], b[0]);
  return twoSum(sum, error + a[1] + b[1]);
}

const negate = ([high, low]) => [-high, -low];
const multiply = (a, b) =>
  twoSum(a[0] * b[0], productError(a[0], b[0]) + a[0] * b[1] + a[1] * b[0]);

function divide(a, divisor) {
  const quotient = a[0] / divisor;
  return twoSum(quotient, add(a, negate(multiply([quotient, 0], [divisor, 0])))[0] / divisor);
}

const times = ([a, b], [c, d]) => [
  add(multiply(a, c), negate(multiply(b, d))),
  add(multiply(a, d), multiply(b, c)),
];

/** exp(−2πi·j/n) for every j, as four floats each. The first comes from Taylor's series. */
export function rootsOf(n) {
  const angle = divide([-2 * Math.PI, -2.4492935982947064e-16], n);
  const one = [
    [1, 0],
    [0, 0],
  ];
  let [step, term] = [one, one];
  for (let order = 1; order < 60; order++) {
    term = times(term, [[0, 0], divide(angle, order)]);
    step = [add(step[0], term[0]), add(step[1], term[1])];
  }
  const roots = new Float64Array(4 * n);
  for (let j = 0, root = one; j < n; j++, root = times(root, step)) roots.set(root.flat(), 4 * j);
  return roots;
}

/** Outputs `bins` of the transform of interleaved `data`, each as a real and an imaginary pair. */
export function exactBins(data, bins) {
  const n = data.length / 2;
  const roots = rootsOf(n);
  const dot = (k, withRe, withIm, signOfIm) => {
    let [high, low] = [0, 0];
    for (let j = 0, turns = 0; j < 2 * n; j++) {
      const x = j % 2 === 0 ? data[j] : signOfIm * data[j];
      const at = 4 * turns + (j % 2 === 0 ? withRe : withIm);
      const term = x * roots[at];
      const sum = high + term;
      const fromTerm = sum - high;
      low += high - (sum - fromTerm) + (term - fromTerm);
      low += productError(x, roots[at]) + x * roots[at + 1];
      high = sum;
      if (j % 2 === 1) turns = (turns + k) % n;
    }
    return twoSum(high, low);
  };
  return bins.map((k) => [dot(k, 0, 2, -1), dot(k, 2, 0, 1)]);
}
