/** `npm start`: each solver on real input, with its answer checked and its time printed. */
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { complexArray, fftn, ifftn, listDevices, nullSpace, solveTridiagonal } from "manycore";
import { readBitMatrix } from "manycore/io";
import { unpackSieveMatrices } from "./data/unpack.ts";

/** Times the second call, since the first may have kernels to compile. */
async function timed<Result>(title: string, work: () => Result): Promise<Awaited<Result>> {
  await work();
  const start = performance.now();
  const result = await work();
  console.log(`\n${title}: ${(performance.now() - start).toFixed(1)} ms`);
  return result;
}

function check(what: string, error: number, tolerance: number): void {
  assert.ok(error <= tolerance, `${what} is ${error}; expected at most ${tolerance}`);
  console.log(`  ${what}: ${error === 0 ? 0 : error.toExponential(1)}`);
}

function largest(count: number, value: (i: number) => number): number {
  let most = 0;
  for (let i = 0; i < count; i++) most = Math.max(most, Math.abs(value(i)));
  return most;
}

async function fourier(): Promise<void> {
  // A plane wave, whose spectrum is one spike.
  const [n, wave] = [128, [3, 5, 7]];
  const x = complexArray(new Float64Array(2 * n ** 3), [n, n, n]);
  for (let i = 0; i < n ** 3; i++) {
    const turns =
      (wave[0] * Math.floor(i / n ** 2) + wave[1] * Math.floor(i / n) + wave[2] * i) % n;
    x.data[2 * i] = Math.cos((2 * Math.PI * turns) / n);
    x.data[2 * i + 1] = Math.sin((2 * Math.PI * turns) / n);
  }
  const out = complexArray(new Float64Array(x.data.length), x.shape);
  const spectrum = await timed(`FFT of ${n}³ complex128`, () => fftn(x, { norm: "forward", out }));
  const spike = 2 * ((wave[0] * n + wave[1]) * n + wave[2]);
  check(
    "distance from the spike",
    largest(2 * n ** 3, (i) => spectrum.data[i] - Number(i === spike)),
    1e-14,
  );
  const back = ifftn(spectrum, { norm: "forward" });
  check(
    "error after the way back",
    largest(2 * n ** 3, (i) => back.data[i] - x.data[i]),
    1e-14,
  );
}

async function tridiagonal(): Promise<void> {
  const n = 2 ** 22;
  const wavy = (rate: number): Float64Array =>
    new Float64Array(n).map((_, i) => Math.sin(rate * i));
  const [lower, upper, rhs] = [wavy(1), wavy(2), wavy(3)];
  const diagonal = new Float64Array(n).fill(4);
  const title = `Tridiagonal system of ${n.toLocaleString("en")} rows`;
  const x = new Float64Array(n);
  await timed(title, () => solveTridiagonal({ lower, diagonal, upper }, rhs, { out: x }));
  const row = (i: number): number =>
    lower[i] * (x[i - 1] ?? 0) + diagonal[i] * x[i] + upper[i] * (x[i + 1] ?? 0);
  check(
    "largest residual",
    largest(n, (i) => row(i) - rhs[i]),
    1e-14,
  );
}

async function sieve(): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "manycore-"));
  const reading = readBitMatrix(unpackSieveMatrices(folder).cado);
  const matrix = await reading.finally(() => rmSync(folder, { recursive: true }));
  const title = `Null space of a 60-digit number's sieve matrix (${matrix.rowCount} rows)`;
  const basis = await timed(title, () => nullSpace(matrix));
  // Bit k of a row's word says whether the row is in vector k.
  const [words, sums] = [basis.words(), new BigUint64Array(matrix.columnCount)];
  matrix.forEachEntry((row, column) => (sums[column] ^= words[row]));
  check("vectors short of 64", 64 - basis.count, 0);
  check("columns that some vector fails to cancel", sums.filter((sum) => sum !== 0n).length, 0);
}

const { name, detail } = listDevices().find(({ name, available }) => name !== "cpu" && available)!;
console.log(`On the ${name} device: ${detail}`);
for (const part of [fourier, tridiagonal, sieve]) await part();
