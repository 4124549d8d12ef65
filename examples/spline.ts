/** A natural cubic spline through a million uneven points, checked halfway between them. */
import { solveTridiagonal } from "manycore";

const count = 1_000_000;
const last = count - 1;
// Whole half-waves, so that the curve's own second derivative is zero at both ends.
const halfWaves = 2000;
const curve = (t: number) => Math.sin(halfWaves * Math.PI * t);
const x = new Float64Array(count).map(
  (_, i) => (i + (i % last === 0 ? 0 : 0.3 * Math.sin(i))) / last,
);
const y = x.map(curve);
const gaps = new Float64Array(last).map((_, i) => x[i + 1] - x[i]);
const slopes = gaps.map((gap, i) => (y[i + 1] - y[i]) / gap);

// The slope is continuous at each inner point, which ties three second derivatives together.
const beside = gaps.subarray(1, -1);
const diagonal = gaps.subarray(1).map((gap, i) => 2 * (gaps[i] + gap));
const rhs = slopes.subarray(1).map((slope, i) => 6 * (slope - slopes[i]));
const bends = new Float64Array(count);
const start = performance.now();
solveTridiagonal({ lower: beside, diagonal, upper: beside }, rhs, { out: bends.subarray(1, -1) });
const milliseconds = performance.now() - start;

const error = gaps.reduce((most, gap, i) => {
  const middle = (y[i] + y[i + 1]) / 2 - (gap ** 2 * (bends[i] + bends[i + 1])) / 16;
  return Math.max(most, Math.abs(middle - curve(x[i] + gap / 2)));
}, 0);
console.log(
  `spline through ${count} points: ${milliseconds.toFixed(1)} ms, error ${error.toExponential(1)}`,
);
if (!(error < 1e-9)) throw new Error("the spline misses the curve");
