/** Heat flow on a 1024² grid by alternating directions (ADI), checked against the exact decay. */
import { factorTridiagonal, realArray } from "manycore";

const [n, steps, timeStep] = [1024, 50, 1e-4];
const spacing = 1 / (n + 1);
const ratio = timeStep / (2 * spacing ** 2);

const wave = (mode: number, i: number) => Math.sin(mode * Math.PI * (i + 1) * spacing);
const initial = new Float64Array(n * n).map((_, i) => wave(2, Math.floor(i / n)) * wave(3, i % n));
const u = realArray(initial.slice(), [n, n]);
const half = realArray(new Float64Array(n * n), [n, n]);

const matrix = { lower: -ratio, diagonal: 1 + 2 * ratio, upper: -ratio };
const directions = [0, 1].map((axis) => factorTridiagonal(matrix, { axis, size: n }));

const start = performance.now();
for (let step = 0; step < steps; step++) {
  for (const implicit of directions) {
    // With M = I − ratio·δ², the Crank–Nicolson step M⁻¹(2I − M)u is 2M⁻¹u − u.
    implicit.solve(u, { out: half });
    for (let i = 0; i < n * n; i++) u.data[i] = 2 * half.data[i] - u.data[i];
  }
}
const milliseconds = (performance.now() - start) / steps;

const decay = Math.exp(-(2 ** 2 + 3 ** 2) * Math.PI ** 2 * steps * timeStep);
const error = initial.reduce(
  (most, value, i) => Math.max(most, Math.abs(u.data[i] - decay * value)),
  0,
);
console.log(
  `heat flow on ${n}²: ${milliseconds.toFixed(1)} ms a step, error ${error.toExponential(1)}`,
);
if (!(error < 1e-5)) throw new Error("the heat does not decay as it should");
