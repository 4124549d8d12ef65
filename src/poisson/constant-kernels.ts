/**
 * The constant mode's line is singular, but needs no elimination. With c the mean of f,
 *
 *     flux[j] = flux[j−1] + width[j]·(f[j] − c)        u[j+1] = u[j] + gap[j]·flux[j]
 *
 * The first flux is zero, or on a ring whatever brings u back to its start. The first u makes the
 * moment, Σ width·u, zero. All of that is linear, so a line is cut in blocks: `reduce` sums each
 * block on its own, `join` walks over those sums and finds the state in which each block starts,
 * and `expand` sums again from there. Sums keep their rounding errors, so float32 needs no float64.
 */
import type { RealDType } from "../array/dtype.ts";
import { defineKernel, family } from "../kernel/index.ts";
import type { Builder, Expr, Float, Index, Kernel, Real, Variable } from "../kernel/index.ts";
import { exactSum } from "../kernel/math/double-word.ts";
import { Findings, largeSize } from "../tridiagonal/math/findings.ts";
import { ConstantLines, parametersOf, startFields, sumFields } from "./constant-lines.ts";
import type { Given, Signature } from "./constant-lines.ts";

class Sum {
  readonly #high: Variable<Float>;
  readonly #low: Variable<Float>;

  constructor(k: Builder, first: Real) {
    [this.#high, this.#low] = [k.variable(first), k.variable(first.constant(0))];
  }

  add(term: Real): void {
    const { high, low } = exactSum(this.#high.get(), term);
    this.#high.set(high);
    this.#low.update((lost) => lost.add(low));
  }

  get total(): Real {
    return this.#high.get().add(this.#low.get());
  }
}

class State {
  readonly flux: Sum;
  readonly value: Sum;
  readonly moment: Sum;

  constructor(k: Builder, flux: Real, value: Real) {
    const firsts = [flux, value, flux.constant(0)];
    [this.flux, this.value, this.moment] = firsts.map((first) => new Sum(k, first));
  }
}

/** The three kernels have one signature. */
function constantKernel(
  name: string,
  body: (k: Builder, lines: ConstantLines, given: Given) => void,
): (dtype: RealDType, groupSize: number, lanes: number) => Kernel<Signature> {
  return family(`poisson constant ${name}`, (dtype: RealDType, groupSize: number, lanes: number) =>
    defineKernel(
      { name: `poisson_constant_${name}`, parameters: parametersOf(dtype), groupSize },
      (k, given) => body(k, new ConstantLines(k, dtype, lanes, given), given),
    ),
  );
}

export const reduceKernel = constantKernel("reduce", (k, lines, given) => {
  const { zero } = lines;
  lines.eachBlock(({ bundle, block, eachRow }) => {
    // Any value near the mean will do, since the flux keeps what it leaves.
    const mass = k.variable(zero);
    eachRow(({ width, f }) => mass.update((sum) => width.mulAdd(f, sum)));
    const { width: whole } = lines.response(given.rank, block);
    const mean = mass.get().div(whole.gt(0).select(whole, 1));

    const { flux, value, moment } = new State(k, zero, zero);
    eachRow(({ width, gap, f }) => {
      moment.add(width.mul(value.total));
      flux.add(width.mul(f.sub(mean)));
      value.add(gap.mul(flux.total));
    });
    const sums = { mean, flux: flux.total, rise: value.total, moment: moment.total };
    bundle.store(sumFields, given.sums, block, sums);
  });
});

export const joinKernel = constantKernel("join", (k, lines, given) => {
  const [{ blocks, length }, { zero }] = [given, lines];
  lines.eachBundle((bundle) => {
    // The mean is the sum of two floats. What one would round away grows as the square of the length.
    const walk = (mean: readonly Real[], state: State, storesStarts = false): State => {
      const { flux, value, moment } = state;
      const addBlock = (rank: Expr<Index>, block: Expr<Index>): void => {
        const own = bundle.load(sumFields, given.sums, rank.mulAdd(blocks, block));
        const response = lines.response(rank, block);
        const excess = mean.reduce((left, part) => left.sub(part), own.mean);
        const start = { excess, flux: flux.total, value: value.total };
        const store = (): void => bundle.store(startFields, given.starts, block, start);
        if (storesStarts) k.when(rank.eq(given.rank), store);
        const inner = response.momentBySource.mulAdd(excess, own.moment);
        moment.add(response.momentByFlux.mulAdd(start.flux, inner));
        moment.add(response.width.mul(start.value));
        const rise = response.riseBySource.mulAdd(excess, own.rise);
        value.add(response.riseByFlux.mulAdd(start.flux, rise));
        flux.add(response.width.mulAdd(excess, own.flux));
      };
      k.loop(0, given.ranks, (rank) => k.loop(0, blocks, (block) => addBlock(rank, block)));
      return state;
    };
    const from = (flux = zero, value = zero): State => new State(k, flux, value);

    const rough = walk([], from()).flux.total.div(length);
    const mean = [rough, walk([rough], from()).flux.total.div(length)];
    const flux = k.variable(zero);
    k.when(given.isRing.ne(0), () => flux.set(walk(mean, from()).value.total.div(length).neg()));
    const value = walk(mean, from(flux.get())).moment.total.div(length).neg();
    walk(mean, from(flux.get(), value), true);
    bundle.store(["offset"], given.offsets, 0, { offset: mean[0].add(mean[1]) });
  });
});

export const expandKernel = constantKernel("expand", (k, lines, given) => {
  const { unit, rank, blocks } = given;
  const findings = new Findings(k, given.words);
  lines.eachBlock(({ bundle, block, replaceRows }) => {
    const { mean } = bundle.load(sumFields, given.sums, rank.mulAdd(blocks, block));
    const start = bundle.load(startFields, given.starts, block);
    const { flux, value } = new State(k, start.flux, start.value);
    replaceRows(({ width, gap, f }) => {
      flux.add(width.mul(f.sub(mean).add(start.excess)));
      const u = value.total.mul(unit).mul(unit);
      findings.report("large", u.abs().le(largeSize).not());
      value.add(gap.mul(flux.total));
      return u;
    });
  });
});
