/**
 * One axis of the grid. Its second difference is, in flux form,
 *
 *     ((u[j+1] − u[j]) / gap[j+1] − (u[j] − u[j−1]) / gap[j]) / width[j]
 *
 * where width[j] is the length that unknown j stands for, and gap[j] its distance from the unknown
 * before it or from the boundary.
 */
import { clamp, sum } from "../array/arithmetic.ts";
import type { FloatArray } from "../array/dtype.ts";
import { ArgumentError, describeValue } from "../array/errors.ts";
import type { RealKind } from "../fft/plan/problem.ts";

export const boundaries = [
  "periodic",
  "dirichlet",
  "neumann",
  "dirichlet-neumann",
  "neumann-dirichlet",
  "robin",
  "dirichlet-robin",
  "robin-dirichlet",
  "neumann-robin",
  "robin-neumann",
] as const;
/** A pair names the low side first. */
export type Boundary = (typeof boundaries)[number];
export const grids = ["cell", "vertex"] as const;
export type GridKind = (typeof grids)[number];

/**
 * The transforms that diagonalise a uniform axis. Mode k of n has the angle
 * π(k + phase)/(n + extra), and a transform and its inverse multiply by 2(n + extra).
 */
type Basis = readonly [forward: RealKind, inverse: RealKind, phase: number, extra: number];

/** By the sides that are Dirichlet. No transform suits a Robin side, but its unknowns are Neumann's. */
const bases: Record<GridKind, Record<"both" | "neither" | "low" | "high", Basis>> = {
  cell: {
    both: ["dst2", "dst3", 1, 0],
    neither: ["dct2", "dct3", 0, 0],
    low: ["dst4", "dst4", 0.5, 0],
    high: ["dct4", "dct4", 0.5, 0],
  },
  vertex: {
    both: ["dst1", "dst1", 1, 1],
    neither: ["dct1", "dct1", 0, -1],
    low: ["dst3", "dst2", 0.5, 0],
    high: ["dct3", "dct2", 0.5, 0],
  },
};

/** The conditions on the low and the high side. */
function sidesOf(boundary: Boundary): [low: string, high: string] {
  const [low, high = low] = boundary.split("-");
  return [low, high];
}

export function hasRobinSide(boundary: Boundary): boolean {
  return sidesOf(boundary).includes("robin");
}

function basisOf(boundary: Boundary, grid: GridKind): Basis {
  if (boundary === "periodic") return ["hartley", "hartley", 0, 0];
  const [low, high] = sidesOf(boundary).map((side) => side === "dirichlet");
  return bases[grid][low ? (high ? "both" : "low") : high ? "high" : "neither"];
}

/** The panels between grid lines on an axis of `length` unknowns. */
export function panelsOf(length: number, boundary: Boundary, grid: GridKind): number {
  return length + basisOf(boundary, grid)[3];
}

export type Side = 0 | 1;

/** α in ∂u/∂n + α·u, where n points outward, for each side that is Robin. */
export type RobinCoefficients = readonly [low: number, high: number];

export class GridAxis {
  readonly isPeriodic: boolean;
  readonly forward: RealKind;
  readonly inverse: RealKind;
  /** What the two transforms together multiply by. */
  readonly gain: number;
  /** Each side's Robin coefficient, which is 0 for a Neumann side and ∞ for a Dirichlet one. */
  readonly #coefficients: readonly number[];
  readonly #phase: number;
  readonly #panels: number;
  readonly #meanPanel: number;

  /** `spacing` is the width of every panel between grid lines, or a list of them. */
  constructor(
    readonly length: number,
    boundary: Boundary,
    private readonly grid: GridKind,
    private readonly spacing: number | Float64Array,
    name: string,
    robin: RobinCoefficients = [0, 0],
  ) {
    this.isPeriodic = boundary === "periodic";
    [this.forward, this.inverse, this.#phase] = basisOf(boundary, grid);
    this.#panels = panelsOf(length, boundary, grid);
    this.#coefficients = sidesOf(boundary).map((condition, side) =>
      condition === "dirichlet" ? Infinity : condition === "robin" ? robin[side] : 0,
    );
    this.gain = this.isPeriodic ? length : 2 * this.#panels;
    if (length < 1 || this.#panels < 1) {
      throw new ArgumentError(
        `${name} has ${length} points; expected ${this.#panels < length ? 2 : 1} or more`,
      );
    }
    if (typeof spacing !== "number" && spacing.length !== this.#panels) {
      const expected = `expected ${this.#panels}, one for each panel between grid lines`;
      throw new ArgumentError(`the spacing of ${name} has ${spacing.length} entries; ${expected}`);
    }
    for (const width of typeof spacing === "number" ? [spacing] : spacing) {
      if (Number.isFinite(width) && width > 0) continue;
      const given = `the spacing of ${name} holds ${describeValue(width)}`;
      throw new ArgumentError(`${given}; expected positive numbers`);
    }
    this.#meanPanel = typeof spacing === "number" ? spacing : sum(spacing) / this.#panels;
  }

  /** Whether no side fixes u, so that constants have no second difference. */
  get floats(): boolean {
    return this.#coefficients.every((each) => each === 0);
  }

  get hasDirichletSide(): boolean {
    return this.#coefficients.includes(Infinity);
  }

  /** Whether `eigenvalue` is exact. */
  get hasKnownSpectrum(): boolean {
    return !this.isStretched && !this.#hasRobinSide;
  }

  get #hasRobinSide(): boolean {
    return this.#coefficients.some((each) => each > 0 && each < Infinity);
  }

  /** The sum of the panels' widths. */
  get extent(): number {
    return this.#panels * this.#meanPanel;
  }

  get isStretched(): boolean {
    return typeof this.spacing !== "number";
  }

  width(point: number): number {
    if (this.grid === "cell") return this.#panel(point);
    return (this.gap(point) + this.gap(point + 1)) / 2;
  }

  gap(point: number): number {
    if (this.grid === "cell") return (this.#panel(point - 1) + this.#panel(point)) / 2;
    return this.#panel(this.#coefficients[0] === Infinity ? point : point - 1);
  }

  /**
   * The weight, in the row of `point`, of its neighbour on one side. A Robin side acts as a Dirichlet
   * side that is 1/α farther away, and so a Neumann side has no weight.
   */
  coupling(point: number, side: Side): number {
    const isEdge = !this.isPeriodic && point === side * (this.length - 1);
    const beyond = isEdge ? 1 / this.#coefficients[side] : 0;
    return 1 / (this.width(point) * (this.gap(point + side) + beyond));
  }

  /** Fills `list` with `value` at the points from `start` on. A uniform axis varies only at its ends. */
  tabulate<List extends FloatArray>(
    list: List,
    start: number,
    value: (point: number) => number,
  ): List {
    const ends = [0, 1, this.length - 2, this.length - 1];
    if (this.isStretched || this.length <= ends.length) {
      for (let i = 0; i < list.length; i++) list[i] = value(start + i);
      return list;
    }
    list.fill(value(2));
    for (const point of ends) {
      if (point >= start && point < start + list.length) list[point - start] = value(point);
    }
    return list;
  }

  /** What a boundary value of 1 adds to the right side at the nearest unknown. */
  boundaryWeight(side: Side): number {
    const point = side * (this.length - 1);
    const coefficient = this.#coefficients[side];
    if (coefficient === Infinity) return -this.coupling(point, side);
    return (side === 0 ? 1 : -1) / (this.width(point) * (1 + coefficient * this.gap(point + side)));
  }

  /** For a stretched axis, it is close for the low modes. It ignores Robin coefficients. */
  eigenvalue(mode: number): number {
    const halfAngle = (Math.PI * (mode + this.#phase)) / this.gain;
    return -(((2 * Math.sin(halfAngle)) / this.#meanPanel) ** 2);
  }

  /** About the eigenvalue nearest to zero. With a Robin side it is too near by a factor of up to 4. */
  smallestEigenvalue(): number {
    if (!this.#hasRobinSide) return this.eigenvalue(0);
    const [low, high] = this.#coefficients;
    return -1 / (((2 * this.extent) / Math.PI) ** 2 + this.extent / (low + high));
  }

  /** The distance from `value` to the nearest `eigenvalue`. */
  distanceToSpectrum(value: number): number {
    const sine = Math.min(1, (Math.sqrt(Math.max(0, -value)) * this.#meanPanel) / 2);
    const mode = clamp((Math.asin(sine) * this.gain) / Math.PI - this.#phase, 0, this.length - 1);
    const distanceTo = (whole: number): number => Math.abs(this.eigenvalue(whole) - value);
    return Math.min(distanceTo(Math.floor(mode)), distanceTo(Math.ceil(mode)));
  }

  /** The mean size of the diagonal, whose rounding moves the low eigenvalues in proportion. */
  stiffness(): number {
    let sum = this.isStretched ? 0 : (2 * (this.length - 1)) / this.#meanPanel;
    for (let point = 1; this.isStretched && point < this.length; point++)
      sum += 2 / this.gap(point);
    const corners = this.isPeriodic ? 2 / this.gap(0) : 0;
    return (sum + corners) / this.extent;
  }

  /** Panels beyond a boundary have no width. */
  #panel(number: number): number {
    const isBeyond = number < 0 || number >= this.#panels;
    if (isBeyond && !this.isPeriodic) return 0;
    const panel = isBeyond ? (number + this.#panels) % this.#panels : number;
    return typeof this.spacing === "number" ? this.spacing : this.spacing[panel];
  }
}
