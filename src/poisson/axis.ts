/**
 * One axis of the grid. Its second difference is, in flux form,
 *
 *     ((u[j+1] − u[j]) / gap[j+1] − (u[j] − u[j−1]) / gap[j]) / width[j]
 *
 * where width[j] is the length that unknown j stands for, and gap[j] its distance from the unknown
 * before it or from the boundary.
 */
import { clamp } from "../array/arithmetic.ts";
import type { FloatArray } from "../array/dtype.ts";
import { ArgumentError, describeValue } from "../array/errors.ts";
import type { RealKind } from "../fft/plan/problem.ts";

export const boundaries = [
  "periodic",
  "dirichlet",
  "neumann",
  "dirichlet-neumann",
  "neumann-dirichlet",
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

const bases: Record<GridKind, Record<Exclude<Boundary, "periodic">, Basis>> = {
  cell: {
    dirichlet: ["dst2", "dst3", 1, 0],
    neumann: ["dct2", "dct3", 0, 0],
    "dirichlet-neumann": ["dst4", "dst4", 0.5, 0],
    "neumann-dirichlet": ["dct4", "dct4", 0.5, 0],
  },
  vertex: {
    dirichlet: ["dst1", "dst1", 1, 1],
    neumann: ["dct1", "dct1", 0, -1],
    "dirichlet-neumann": ["dst3", "dst2", 0.5, 0],
    "neumann-dirichlet": ["dct3", "dct2", 0.5, 0],
  },
};

/** The panels between grid lines on an axis of `length` unknowns. */
export function panelsOf(length: number, boundary: Boundary, grid: GridKind): number {
  return length + (boundary === "periodic" ? 0 : bases[grid][boundary][3]);
}

export type Side = 0 | 1;

export class GridAxis {
  readonly isPeriodic: boolean;
  readonly forward: RealKind;
  readonly inverse: RealKind;
  /** What the two transforms together multiply by. */
  readonly gain: number;
  readonly #isDirichlet: readonly [low: boolean, high: boolean];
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
  ) {
    const basis = boundary === "periodic" ? undefined : bases[grid][boundary];
    const [forward, inverse, phase] = basis ?? ["hartley", "hartley", 0];
    this.isPeriodic = basis === undefined;
    [this.forward, this.inverse, this.#phase] = [forward, inverse, phase];
    this.#panels = panelsOf(length, boundary, grid);
    this.#isDirichlet = [boundary.startsWith("dirichlet"), boundary.endsWith("dirichlet")];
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
    this.#meanPanel =
      typeof spacing === "number" ? spacing : spacing.reduce((a, b) => a + b) / this.#panels;
  }

  /** Whether no side fixes u, so that constants have no second difference. */
  get floats(): boolean {
    return !this.#isDirichlet.includes(true);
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
    return this.#panel(this.#isDirichlet[0] ? point : point - 1);
  }

  /** The weight, in the row of `point`, of its neighbour on one side. Neumann sides have none. */
  coupling(point: number, side: Side): number {
    const isEdge = !this.isPeriodic && point === side * (this.length - 1);
    return isEdge && !this.#isDirichlet[side]
      ? 0
      : 1 / (this.width(point) * this.gap(point + side));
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
    if (this.#isDirichlet[side]) return -this.coupling(point, side);
    return (side === 0 ? 1 : -1) / this.width(point);
  }

  /** Exact for a uniform axis. For a stretched one, it is close for the low modes. */
  eigenvalue(mode: number): number {
    const halfAngle = (Math.PI * (mode + this.#phase)) / this.gain;
    return -(((2 * Math.sin(halfAngle)) / this.#meanPanel) ** 2);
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
    return (sum + corners) / (this.#panels * this.#meanPanel);
  }

  /** Panels beyond a boundary have no width. */
  #panel(number: number): number {
    const isBeyond = number < 0 || number >= this.#panels;
    if (isBeyond && !this.isPeriodic) return 0;
    const panel = isBeyond ? (number + this.#panels) % this.#panels : number;
    return typeof this.spacing === "number" ? this.spacing : this.spacing[panel];
  }
}
