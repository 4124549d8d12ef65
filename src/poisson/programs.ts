/** Transforms along every axis but one, a tridiagonal solve along that one, and the way back. */
import { product } from "../array/arithmetic.ts";
import { bytesOf } from "../array/dtype.ts";
import { packedStride } from "../array/ndarray.ts";
import { compile, type Charge } from "../call/index.ts";
import { copyLaunch, offsetBy, Program } from "../device/index.ts";
import type { Device, Launch, StridedPlace } from "../device/index.ts";
import { fftLaunches } from "../fft/plan/passes.ts";
import { formulaLaunches, trace } from "../fuse/index.ts";
import type { Spacing } from "../tridiagonal/systems.ts";
import { faceLaunches, type Face } from "./faces.ts";
import { lineLaunches } from "./lines.ts";
import type { PoissonProblem } from "./problem.ts";
import { places, slots } from "./slots.ts";

/** A solve is one program, or two where the host or other ranks take a turn in the middle. */
export class PoissonPrograms {
  readonly #lines: readonly Launch[];
  readonly #inverse: readonly Launch[];
  readonly finish?: Program;
  #findOverflow?: Program;

  /** With `isSplit`, the lines are left to the caller. */
  constructor(
    private readonly device: Device,
    private readonly problem: PoissonProblem,
    private readonly threads: number,
    { isSplit, charge }: { isSplit: boolean; charge: Charge },
  ) {
    const hasOnlyMean = problem.isSingular && problem.shape.length === 1;
    this.#lines = isSplit || hasOnlyMean ? [] : lineLaunches(device.target, problem, threads);
    this.#inverse = [...this.#copyMean("back"), ...this.#transform("inverse", this.#grid())];
    if (isSplit || problem.isSingular) this.finish = compile(charge, device, slots, this.#inverse);
  }

  /** All the work that comes before `finish`. There is no `rhs` if that is the output, which is packed. */
  start(rhs: Spacing | undefined, faces: readonly Face[], charge: Charge): Program {
    const { dtype } = this.problem;
    const source =
      rhs === undefined
        ? this.#grid()
        : { start: offsetBy(places.rhs, rhs.offset * bytesOf(dtype)), dtype, stride: rhs.stride };
    const forward =
      faces.length === 0
        ? this.#transform("forward", source)
        : [
            ...this.#copyToGrid(source),
            ...faceLaunches(this.device.target, this.problem, faces, places.values, places.out),
            ...this.#transform("forward", this.#grid()),
          ];
    const rest = this.finish === undefined ? this.#inverse : [];
    const launches = [...forward, ...this.#copyMean("out"), ...this.#lines, ...rest];
    return compile(charge, this.device, slots, launches);
  }

  /** Puts 0 in the first element of `places.mean` if all of the output is finite, and else NaN. */
  get findOverflow(): Program {
    if (this.#findOverflow !== undefined) return this.#findOverflow;
    const { device, problem } = this;
    const launches = formulaLaunches(
      { target: device.target, threads: this.threads },
      trace(({ u }) => u.mul(0).sum()),
      { u: { ...this.#grid(), shape: problem.shape } },
      [{ start: places.mean, dtype: problem.dtype, shape: [], stride: [] }],
    );
    return (this.#findOverflow = new Program(device, slots, launches));
  }

  /** From `source` to the output. Going forward it scales, so that the constant mode is a mean. */
  #transform(direction: "forward" | "inverse", source: StridedPlace): Launch[] {
    const { shape, axes, lineAxis } = this.problem;
    const others = [...axes.keys()].filter((axis) => axis !== lineAxis).reverse();
    if (others.length === 0) return this.#copyToGrid(source);
    return fftLaunches(this.device.target, this.threads, {
      shape,
      transforms: others.map((axis) => ({ axis, kind: axes[axis][direction] })),
      input: source,
      output: this.#grid(),
      scale: direction === "forward" ? 1 / product(others.map((axis) => axes[axis].gain)) : 1,
    });
  }

  #copyToGrid(source: StridedPlace): Launch[] {
    if (source.start === places.out) return [];
    return [copyLaunch(this.device.target, this.problem.shape, source, this.#grid(), this.threads)];
  }

  #copyMean(way: "out" | "back"): Launch[] {
    const { dtype, shape, lineAxis, isSingular } = this.problem;
    if (!isSingular) return [];
    const inGrid = { start: places.out, dtype, stride: [packedStride(shape)[lineAxis]] };
    const apart = { start: places.mean, dtype, stride: [1] };
    const [from, to] = way === "out" ? [inGrid, apart] : [apart, inGrid];
    return [copyLaunch(this.device.target, [shape[lineAxis]], from, to)];
  }

  #grid(): StridedPlace {
    const { dtype, shape } = this.problem;
    return { start: places.out, dtype, stride: packedStride(shape) };
  }
}
