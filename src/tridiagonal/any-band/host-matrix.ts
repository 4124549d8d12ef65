/** Matrices of any band in host arrays, for the questions that are asked seldom. */
import { tabulate } from "../../array/arithmetic.ts";
import { arrayClassOf, dtypes, partsOf, type DType, type FloatArray } from "../../array/dtype.ts";
import { layoutOf } from "../../array/layout.ts";
import { checkArray, packedStride, spannedData } from "../../array/ndarray.ts";
import type { CheckedArray, NdArray } from "../../array/ndarray.ts";
import { addToKey, cached, compile, copyArray } from "../../call/index.ts";
import { freshArray, getDevice, slot, waitingDevice } from "../../device/index.ts";
import type { Device, Launch, Memory, Slot } from "../../device/index.ts";
import { hasThreadGroups } from "../../kernel/index.ts";
import { findingCount } from "../math/findings.ts";
import { recordOf } from "../math/strip.ts";
import { systemCount } from "../operands.ts";
import { oneHolder, type Holders } from "../singular.ts";
import { widthOf } from "./band.ts";
import { runsOf, surveyLaunch, type EquationSurvey } from "./surveys.ts";
import { bandSystems, type BandFrame, type BandSystems } from "./systems.ts";

/** Some of the rows of an array whose systems run along `axis`. */
export function rowsOf(
  array: CheckedArray,
  axis: number,
  start: number,
  count: number,
): CheckedArray {
  const offset = array.offset + start * array.stride[axis];
  return { ...array, shape: array.shape.with(axis, count), offset };
}

const zeros = recordOf(dtypes, (dtype) => new (arrayClassOf(dtype))(partsOf(dtype)));

/** An array that takes no memory, and must not be written. */
export function repeatedZero(dtype: DType, shape: readonly number[]): CheckedArray {
  return { data: zeros[dtype], dtype, shape, stride: shape.map(() => 0), offset: 0 };
}

/** For the kernels that report nothing. */
const noFindings = new Int32Array(findingCount);

/** A program on the matrices. It may depend on their frame and layouts, and on its `key`. */
export interface HostWork {
  readonly key: unknown;
  readonly device: Device;
  /** A right side and a solution, or one array for both. */
  readonly arrays: readonly CheckedArray[];
  readonly findings?: Int32Array;
  /** More memory, in the order of the slots that `launches` is given. */
  readonly more?: readonly Memory[];
  launches(systems: BandSystems, more: readonly Slot[]): Launch[];
}

export class HostMatrix {
  readonly dtype: DType;
  /** Where kernels in float64 run. */
  readonly cpu: Device;

  constructor(
    readonly frame: BandFrame,
    readonly diagonals: readonly CheckedArray[],
    device: Device,
    readonly threads: number,
    readonly holders: Holders = oneHolder,
  ) {
    this.dtype = diagonals[0].dtype;
    this.cpu = hasThreadGroups(device.target) ? waitingDevice(getDevice()) : device;
  }

  /** One with no pattern, as large as each row. */
  randomRightSide(): CheckedArray {
    const rhs = this.#freshVector();
    this.#survey("random", [rhs]);
    return rhs;
  }

  /**
   * Each system's error over the size of x, or 0 or NaN if that is zero or not finite. A·x is formed
   * in more than working precision, and `solveInPlace` solves for it. The result misses x by about as
   * much as x misses the truth. That is the correction of one step of iterative refinement, but it
   * needs no right side, which a solve in place has lost. A singular matrix yields nothing of x back.
   */
  relativeErrors(solution: NdArray, solveInPlace: (rhs: NdArray) => void): Float64Array {
    const [x, again] = [checkArray(solution, "x"), this.#freshVector()];
    const sizes = this.#survey("product", [x, again], this.#beyond(x));
    solveInPlace(again);
    return this.#survey("gap", [x, again]).map((gap, system) => gap / sizes[system]);
  }

  /** Each system's largest residual, over its largest sum of |entry·unknown|. Scaling columns leaves it as it is. */
  residualsByTerms(x: CheckedArray, rhs: CheckedArray): Float64Array {
    return this.#residuals("residual", x, rhs, this.#survey("terms", [x, rhs], this.#beyond(x)));
  }

  /** The same with each row scaled to size 1, over the largest unknown. Scaling rows leaves it as it is. */
  residualsByRows(x: CheckedArray, rhs: CheckedArray): Float64Array {
    const sizes = this.#survey("gap", [x, repeatedZero(this.dtype, x.shape)]);
    return this.#residuals("scaledResidual", x, rhs, sizes);
  }

  /** The largest measure that a survey takes of each matrix's equations. */
  largest(
    survey: "norm" | "imbalance" | "weakness" | "coupling" | "inverseCoupling",
  ): Float64Array {
    return this.#survey(survey, [repeatedZero(this.dtype, this.#vectorShape())]);
  }

  /** `arrays` are as for `HostWork`. The report's slot comes last. */
  systemsWith(arrays: readonly CheckedArray[]): { systems: BandSystems; slots: Slot[] } {
    const operands = [...this.diagonals, ...arrays].map((array) => {
      return { ...layoutOf(array), slot: slot(array === arrays.at(-1) ? "update" : "read") };
    });
    const report = slot("update");
    const slots = [...operands.map((operand) => operand.slot), report];
    if (arrays.length === 1) operands.push(operands.at(-1)!);
    return { systems: bandSystems(this.frame, operands, report), slots };
  }

  bindingsWith(arrays: readonly CheckedArray[], findings: Int32Array): Memory[] {
    return [...this.diagonals.map(spannedData), ...arrays.map(spannedData), findings];
  }

  /** The program is kept, since every new factorization needs some. */
  run(work: HostWork): void {
    const { device, arrays, findings = noFindings, more = [] } = work;
    const { shape, axis, joins, band, hasBlocks, margins } = this.frame;
    const key = addToKey(
      [HostMatrix, device, this.threads, this.dtype, axis, joins.before, joins.after, hasBlocks],
      [work.key, shape, margins, band.lower, band.upper, band.block],
    );
    for (const array of [...this.diagonals, ...arrays])
      addToKey(addToKey(key, array.shape), array.stride);
    const program = cached(key, (charge) => {
      const { systems, slots } = this.systemsWith(arrays);
      const others = more.map(() => slot("update"));
      return compile(charge, device, [...slots, ...others], work.launches(systems, others));
    });
    program.run([...this.bindingsWith(arrays, findings), ...more]);
  }

  /** Returns the largest measure of each system, over all holders. */
  #survey(survey: EquationSurvey, arrays: CheckedArray[], beyond?: FloatArray): Float64Array {
    const { frame, threads } = this;
    const [runs, seed] = [runsOf(frame.shape[frame.axis]), this.holders.rank];
    const notes = new Float64Array(systemCount(frame) * runs);
    this.run({
      key: [survey, seed],
      device: this.cpu,
      arrays,
      more: beyond === undefined ? [notes] : [notes, beyond],
      launches: (systems, [notes, beyond = systems.places.rhs as Slot]) => [
        surveyLaunch(survey, systems, { notes, beyond, seed }, threads),
      ],
    });
    const largestOfRuns = (_: number, system: number): number =>
      notes.subarray(system * runs, (system + 1) * runs).reduce((a, b) => Math.max(a, b), 0);
    const own = runs === 1 ? notes : new Float64Array(systemCount(frame)).map(largestOfRuns);
    if (this.holders.size === 1) return own;
    this.holders.allGather(own).forEach((size, at) => {
      own[at % own.length] = Math.max(own[at % own.length], size);
    });
    return own;
  }

  /** One that is not finite is infinite. */
  #residuals(
    survey: "residual" | "scaledResidual",
    x: CheckedArray,
    rhs: CheckedArray,
    sizes: Float64Array,
  ): Float64Array {
    return this.#survey(survey, [x, rhs], this.#beyond(x)).map((residual, system) =>
      residual === 0 || residual === Infinity ? residual : residual / sizes[system],
    );
  }

  #vectorShape(): readonly number[] {
    const { shape, hasBlocks, band } = this.frame;
    return hasBlocks ? [...shape, band.block] : shape;
  }

  #freshVector(): CheckedArray {
    return checkArray(freshArray(this.cpu, this.dtype, this.#vectorShape()), "rhs");
  }

  /** The unknowns that the first and last rows refer to, on other ranks or round the ring. */
  #beyond(x: CheckedArray): FloatArray {
    const [{ frame, holders, dtype }, Floats] = [this, arrayClassOf(this.dtype)];
    const { axis, band, joins } = frame;
    const floatsPerUnknown = systemCount(frame) * partsOf(dtype);
    const result = new Floats(widthOf(band) * floatsPerUnknown);
    if (!joins.before && !joins.after) return result;

    // Each holder offers its first and its last rows, each row of all systems in one run.
    const [rows, reach] = [x.shape[axis], Math.max(band.lower, band.upper)];
    const [own, rowFloats] = [Math.min(rows, reach), band.block * floatsPerUnknown];
    const stride = packedStride(x.shape.with(axis, 1)).with(axis, rowFloats / partsOf(dtype));
    const edges = { ...x, data: new Floats(2 * reach * rowFloats), stride, offset: 0 };
    copyArray(rowsOf(x, axis, 0, own), rowsOf(edges, axis, 0, own));
    copyArray(rowsOf(x, axis, rows - own, own), rowsOf(edges, axis, 2 * reach - own, own));
    const rowCounts = Array.from(holders.allGather(Float64Array.of(rows)));
    const offered = holders.allGather(edges.data);
    const rowAt = (way: 1 | -1, distance: number, from = holders.rank): FloatArray => {
      const holder = (from + way + holders.size) % holders.size;
      if (distance > rowCounts[holder]) return rowAt(way, distance - rowCounts[holder], holder);
      const row = 2 * reach * holder + (way === 1 ? distance - 1 : 2 * reach - distance);
      return offered.subarray(row * rowFloats, (row + 1) * rowFloats);
    };
    [
      ...tabulate(band.lower, (row) => rowAt(-1, band.lower - row)),
      ...tabulate(band.upper, (row) => rowAt(1, row + 1)),
    ].forEach((row, place) => result.set(row, place * rowFloats));
    return result;
  }
}
