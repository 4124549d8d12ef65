/** Transforms along every axis but one, a tridiagonal solve along that one, and the way back. */
import { product } from "../array/arithmetic.ts";
import { bytesOf } from "../array/dtype.ts";
import { packedStride } from "../array/ndarray.ts";
import { copyLaunch, offsetBy, Program, slot } from "../device/index.ts";
import type { Device, Launch, StridedPlace } from "../device/index.ts";
import { fftPasses } from "../fft/plan/passes.ts";
import { places, slots } from "../tridiagonal/plan.ts";
import type { View } from "../tridiagonal/systems.ts";
import { faceLaunches, type Face } from "./faces.ts";
import { lineLaunches } from "./lines.ts";
import { overflowLaunch } from "./overflow.ts";
import type { PoissonProblem } from "./problem.ts";

/** What may differ between two runs of one plan. */
export interface Arrangement {
  /** Absent where the right side is the output, which is always packed. */
  readonly rhs?: View;
  readonly faces: readonly Face[];
}

/** After a tridiagonal plan's slots: the constant mode's line, and the faces' values. */
const [meanSlot, valuesSlot] = [slot("update"), slot("read")];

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
    isSplit: boolean,
  ) {
    const hasOnlyMean = problem.isSingular && problem.shape.length === 1;
    this.#lines = isSplit || hasOnlyMean ? [] : lineLaunches(device.target, problem, threads);
    this.#inverse = [...this.#copyMean("back"), ...this.#transform("inverse", this.#grid())];
    if (isSplit || problem.isSingular) this.finish = this.#program(this.#inverse);
  }

  /** All the work that comes before `finish`. */
  start({ rhs, faces }: Arrangement): Program {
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
            ...faceLaunches(this.device.target, this.problem, faces, valuesSlot, places.out),
            ...this.#transform("forward", this.#grid()),
          ];
    const rest = this.finish === undefined ? this.#inverse : [];
    return this.#program([...forward, ...this.#copyMean("out"), ...this.#lines, ...rest]);
  }

  get findOverflow(): Program {
    const { device, problem, threads } = this;
    return (this.#findOverflow ??= this.#program([
      overflowLaunch(device.target, problem, threads),
    ]));
  }

  /** From `source` to the output. Going forward it scales, so that the constant mode is a mean. */
  #transform(direction: "forward" | "inverse", source: StridedPlace): Launch[] {
    const { shape, axes, lineAxis } = this.problem;
    const others = [...axes.keys()].filter((axis) => axis !== lineAxis).reverse();
    if (others.length === 0) return this.#copyToGrid(source);
    const passes = fftPasses(this.device.target, this.threads, {
      shape,
      transforms: others.map((axis) => ({ axis, kind: axes[axis][direction] })),
      ...{ input: source, output: this.#grid() },
      scale: direction === "forward" ? 1 / product(others.map((axis) => axes[axis].gain)) : 1,
    });
    return passes.map((pass) => pass.launch);
  }

  #copyToGrid(source: StridedPlace): Launch[] {
    if (source.start === places.out) return [];
    return [copyLaunch(this.device.target, this.problem.shape, source, this.#grid(), this.threads)];
  }

  #copyMean(way: "out" | "back"): Launch[] {
    const { dtype, shape, lineAxis, isSingular } = this.problem;
    if (!isSingular) return [];
    const inGrid = { start: places.out, dtype, stride: [packedStride(shape)[lineAxis]] };
    const apart = { start: meanSlot, dtype, stride: [1] };
    const [from, to] = way === "out" ? [inGrid, apart] : [apart, inGrid];
    return [copyLaunch(this.device.target, [shape[lineAxis]], from, to)];
  }

  #grid(): StridedPlace {
    const { dtype, shape } = this.problem;
    return { start: places.out, dtype, stride: packedStride(shape) };
  }

  #program(launches: readonly Launch[]): Program {
    return new Program(this.device, [...slots, meanSlot, valuesSlot], launches);
  }
}
