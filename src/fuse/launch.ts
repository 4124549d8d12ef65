/** One launch of a formula's kernel: its schedule, and the arguments that make it this launch. */
import { ceilDiv, clamp, product, sum } from "../array/arithmetic.ts";
import { arrayClassOf, bytesOf, type DType, type RealDType } from "../array/dtype.ts";
import { launch, placeOf, table, type Launch, type Reference } from "../device/index.ts";
import { groupSizeOf, hasThreadGroups, type Target } from "../kernel/index.ts";
import { costOf, type Expression } from "./expression.ts";
import { formulaKernel } from "./kernel.ts";
import { tileOf, type Axis } from "./nest.ts";
import { names, type Access, type Schedule, type StrideClass } from "./schedule.ts";

export interface Machine {
  readonly target: Target;
  readonly threads: number;
}

/** An array that a launch walks through. An index has no memory. */
export interface Walked {
  readonly start?: Reference;
  readonly dtype: DType;
}

export interface Work {
  readonly expression: Expression;
  readonly precision: RealDType;
  /** A position in `walked`, a number that each run gives, or a literal. */
  readonly leaves: readonly ({ walked: number } | { number: Reference } | { literal: number })[];
  /** Those of the leaves, and then one for each result. The axes have a stride for each. */
  readonly walked: readonly Walked[];
  readonly nest: readonly Axis[];
  readonly reduction?: Schedule["reduction"];
  readonly pieceLength?: number;
}

/** Bytes moved, or additions done, that pay for waking a thread. */
const workPerThread = 2 ** 17;
/** In shorter runs, the partial cache lines at the ends cost more than streaming saves. */
const minStreamedRunBytes = 2 ** 12;
/** Elements for a CPU's workgroup, and for each thread of a GPU's. */
const elementsPerCore = 8192;
const elementsPerThread = 4;

export function launchOf({ target, threads }: Machine, work: Work): Launch {
  const { nest, expression, precision, reduction, pieceLength = 1 } = work;
  const { leaves, targets, arrays, strideLists, given } = accessesOf(work);
  const extents = nest.map(({ length }, axis) =>
    axis === reduction?.axis ? ceilDiv(length, pieceLength) : length,
  );
  const tile = tileFor(target, work, extents);
  const tiles = extents.map((extent, axis) => ceilDiv(extent, tile[axis]));
  const args: Arguments = {
    ...given,
    pieceLength,
    reducedLength: nest[reduction?.axis ?? 0].length,
  };
  for (const axis of nest.keys()) {
    args[names.extent(axis)] = extents[axis];
    args[names.tile(axis)] = tile[axis];
    args[names.tiles(axis)] = tiles[axis];
    strideLists.forEach((strides, i) => (args[names.stride(i, axis)] = strides[axis]));
  }

  const classOf = (stride: number, axis: number): StrideClass =>
    stride === 0 ? 0 : stride === 1 && axis === nest.length - 1 ? 1 : "any";
  const kernel = formulaKernel({
    expression,
    precision,
    leaves,
    targets,
    arrays,
    strides: strideLists.map((strides) => strides.map(classOf)),
    groupSize: groupSizeOf(target, { setsRounding: reduction !== undefined }),
    streams: reduction === undefined && paysToStream(target, work),
    reduction,
  });
  const workPerElement = costOf(expression) + sum(arrays.map(bytesOf));
  const paying = Math.floor((sizeOf(nest) * workPerElement) / workPerThread);
  const grid = { groups: product(tiles), threads: clamp(paying, 1, threads) };
  return launch(kernel, grid, args as never);
}

type Arguments = Record<string, Reference | number>;

interface Accesses extends Pick<Schedule, "leaves" | "targets" | "arrays"> {
  readonly strideLists: readonly number[][];
  /** The arguments that the accesses name. */
  readonly given: Arguments;
}

/** Equal arrays, strides and shifts become one parameter, so the kernel finds each offset once. */
function accessesOf(work: Work): Accesses {
  const { nest, walked } = work;
  const [arrays, strideLists] = [new Numbering<Walked>(), new Numbering<number[]>()];
  const shifts = new Numbering<number>();
  const accessOf = (which: number): Access => {
    const [array, strides] = [walked[which], nest.map((axis) => axis.strides[which])];
    return {
      array: array.start === undefined ? undefined : arrays.of(array, array),
      strides: strideLists.of(strides, strides.join()),
      shifts: nest.map((axis, position) => {
        const shift = axis.shifts[which];
        return shift === 0 ? -1 : shifts.of(shift, `${position} ${shift}`);
      }),
    };
  };
  const [literals, numbers]: [number[], Reference[]] = [[], []];
  const leaves = work.leaves.map((leaf) => {
    if ("walked" in leaf) return accessOf(leaf.walked);
    if ("number" in leaf) return { number: numbers.push(leaf.number) - 1 };
    return { literal: literals.push(leaf.literal) - 1 };
  });
  const targets = [...walked.keys()].slice(-work.expression.results.length).map(accessOf);

  const given: Arguments = { literals: table(new (arrayClassOf(work.precision))(literals)) };
  arrays.items.forEach(({ start }, i) => (given[names.array(i)] = start!));
  numbers.forEach((number, i) => (given[names.number(i)] = number));
  shifts.items.forEach((shift, i) => (given[names.shift(i)] = shift));
  const dtypes = arrays.items.map(({ dtype }) => dtype);
  return { leaves, targets, arrays: dtypes, strideLists: strideLists.items, given };
}

export function sizeOf(nest: readonly Axis[]): number {
  return product(nest.map(({ length }) => length));
}

function tileFor(target: Target, work: Work, extents: readonly number[]): number[] {
  const { nest, reduction, pieceLength = 1 } = work;
  const groupSize = groupSizeOf(target, { setsRounding: reduction !== undefined });
  const elements = hasThreadGroups(target) ? elementsPerThread * groupSize : elementsPerCore;
  if (reduction === undefined) return tileOf(nest, extents, elements);
  const places = ceilDiv(elements, Math.min(pieceLength, nest[reduction.axis].length));
  if (reduction.axis === nest.length - 1) return tileOf(nest, extents.with(-1, 1), places);
  // Every thread needs a place of its own, and a CPU some vectors in each row.
  return tileOf(nest, extents, Math.max(4 * places, groupSize, 64));
}

/** A store to a line that was just read costs no further read, so work in place does not stream. */
function paysToStream(target: Target, { nest, walked, expression }: Work): boolean {
  const firstTarget = walked.length - expression.results.length;
  const columns = nest.at(-1)!;
  const homeOf = ({ start }: Walked): unknown => start && placeOf(start);
  const [read, written] = [walked.slice(0, firstTarget).map(homeOf), walked.slice(firstTarget)];
  const bytes = written.map(({ dtype }) => bytesOf(dtype));
  return (
    target.features.has("streamingStores") &&
    columns.strides.slice(firstTarget).every((stride) => stride === 1) &&
    columns.length * Math.min(...bytes) >= minStreamedRunBytes &&
    sizeOf(nest) * sum(bytes) >= target.cacheBytes.shared / 4 &&
    !written.some((each) => read.includes(homeOf(each)))
  );
}

/** Numbers items in the order in which their keys first come. */
class Numbering<Item> {
  readonly items: Item[] = [];
  readonly #numbers = new Map<unknown, number>();

  of(item: Item, key: unknown): number {
    if (!this.#numbers.has(key)) this.#numbers.set(key, this.items.push(item) - 1);
    return this.#numbers.get(key)!;
  }
}
