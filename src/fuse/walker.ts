/** How a formula's kernel finds, reads and writes elements. */
import { tabulate } from "../array/arithmetic.ts";
import { bytesOf, isComplex, partsOf, realOf, type DType } from "../array/dtype.ts";
import { Buffer, f32, f64, floatOf, index, Num, pack } from "../kernel/index.ts";
import type { Bool, Builder, Expr, Float, Index, Real, Architecture } from "../kernel/index.ts";
import { cacheLineBytes, lanesOf } from "../kernel/index.ts";
import { Evaluation } from "./expression.ts";
import { names, rankOf, type Access, type Schedule } from "./schedule.ts";

/** A position along each axis, as far as the loops around have settled them. */
export type Coordinates = readonly (Expr<Index> | undefined)[];

/** Neighbouring columns, one for each lane. Only the first `count` of them exist. */
export interface Chunk {
  readonly at: Coordinates;
  readonly count?: Expr<Index>;
}

/** A core's own prefetcher stops at each page. Formulas that read one array gain up to a tenth. */
const prefetchBytes = 1024;

/** Every value of a kernel has as many lanes as its widest floats do. */
function lanesFor(target: Architecture, dtypes: readonly DType[]): number {
  return lanesOf(target, dtypes.some((dtype) => realOf(dtype) === "float64") ? f64 : f32);
}

export class Walker {
  readonly lanes: number;
  /** The axis of the columns. */
  readonly last: number;

  constructor(
    readonly k: Builder,
    readonly schedule: Schedule,
    private readonly parameters: Readonly<Record<string, unknown>>,
  ) {
    this.lanes = lanesFor(k.target, [schedule.precision, ...schedule.arrays]);
    this.last = rankOf(schedule) - 1;
  }

  argument(name: string): Expr<Index> {
    return this.parameters[name] as Expr<Index>;
  }

  /** All that depends on numbers alone. */
  start(): Evaluation {
    const leaves = this.schedule.leaves.map((leaf) => {
      if ("strides" in leaf) return undefined;
      const [name, position] =
        "number" in leaf ? [names.number(leaf.number), 0] : ["literals", leaf.literal];
      const given = this.parameters[name] as Buffer<Float> | Real;
      return new Num(
        (given instanceof Buffer ? given.load(position) : given).broadcast(this.lanes),
      );
    });
    return new Evaluation(this.schedule.expression).with(leaves);
  }

  /** Goes on with every leaf that these coordinates settle. */
  evaluate(before: Evaluation, chunk: Chunk): Evaluation {
    const leaves: Num[] = [];
    const varying: [leaf: number, Access][] = [];
    for (const [position, leaf] of this.schedule.leaves.entries()) {
      if (!("strides" in leaf) || before.has(position)) continue;
      const classes = this.schedule.strides[leaf.strides];
      if (classes.some((stride, axis) => stride !== 0 && chunk.at[axis] === undefined)) continue;
      if (this.lanes > 1 && classes[this.last] !== 0) varying.push([position, leaf]);
      else leaves[position] = numOf(this.#read(leaf, chunk.at).map((x) => x.broadcast(this.lanes)));
    }
    const vectors =
      varying.length === 0
        ? []
        : this.#readChunk(
            varying.map(([, access]) => access),
            chunk,
          );
    varying.forEach(([position], i) => (leaves[position] = vectors[i]));
    return before.with(leaves);
  }

  /** Writes one element of each target or, given a count, a chunk of each. */
  write(values: readonly Num[], { at, count }: Chunk): void {
    const { k, lanes } = this;
    const { targets } = this.schedule;
    const parts = values.map((value, i) => partsIn(value, this.#dtypeOf(targets[i])));
    if (count === undefined)
      return targets.forEach((target, i) => this.#write(target, at, parts[i]));
    const whole = (): void =>
      targets.forEach((target, i) => this.#writeVector(target, at, parts[i]));
    k.when(count.ge(lanes), whole, () => {
      const edges = parts.map((each) => each.map((part) => k.local(part.type, lanes, "edge")));
      edges.flat().forEach((edge, i) => edge.store(0, parts.flat()[i]));
      k.loop(0, count, (lane) => {
        const here = this.#along(at, lane);
        targets.forEach((target, i) =>
          this.#write(
            target,
            here,
            edges[i].map((edge) => edge.load(lane)),
          ),
        );
      });
    });
  }

  /** Columns from `at` to the first target's next whole vector in memory. */
  untilAligned(at: Coordinates): Expr<Index> {
    const [first] = this.schedule.targets;
    const [start, parts] = [this.#element(first, at), partsOf(this.#dtypeOf(first))];
    return start.untilAligned(this.lanes * start.type.bytes).shr(parts - 1);
  }

  /**
   * A chunk that is cut short, or in which a roll wraps around, is gathered through local memory.
   * That keeps the arithmetic, which is most of the time to compile, to one copy.
   */
  #readChunk(accesses: readonly Access[], { at, count }: Chunk): Num[] {
    const { k, lanes, last } = this;
    const variables = accesses.map((access) => {
      const dtype = this.#dtypeOf(access);
      return tabulate(partsOf(dtype), () => k.variable(floatOf(dtype), 0, lanes));
    });
    const set = (parts: Real[][]): void =>
      parts.flat().forEach((part, i) => variables.flat()[i].set(part));
    const fits = (access: Access): Expr<Bool> =>
      this.#shifted(access, at, last).add(lanes).le(this.#lengthOf(last));
    const isWhole = accesses
      .filter(({ shifts }) => shifts[last] >= 0)
      .reduce((all, access) => all.and(fits(access)), count!.ge(lanes));
    const gather = (): void => {
      const edges = variables.map((parts) =>
        parts.map((part) => k.local(part.get().type, lanes, "edge")),
      );
      k.loop(0, lanes, (lane) => {
        const here = this.#along(at, lane.min(count!.sub(1)));
        accesses.forEach((access, i) =>
          this.#read(access, here).forEach((x, part) => edges[i][part].store(lane, x)),
        );
      });
      set(edges.map((parts) => parts.map((edge) => edge.load(0, lanes))));
    };
    k.when(isWhole, () => set(accesses.map((access) => this.#readVector(access, at))), gather);
    return variables.map((parts) => numOf(parts.map((part) => part.get())));
  }

  #read(access: Access, at: Coordinates): Real[] {
    const dtype = this.#dtypeOf(access);
    if (access.array === undefined) return [this.#offset(access, at).to(floatOf(dtype))];
    return this.#element(access, at).load(0, partsOf(dtype)).unpack();
  }

  #write(target: Access, at: Coordinates, parts: readonly Real[]): void {
    this.#element(target, at).store(0, pack(parts));
  }

  #readVector(access: Access, at: Coordinates): Real[] {
    const { k, lanes } = this;
    const dtype = this.#dtypeOf(access);
    if (access.array === undefined) {
      // Both terms are exact in float32, so a large index is rounded once.
      const [offset, float] = [this.#offset(access, at), floatOf(dtype)];
      const low = k.constant(float, tabulate(lanes, Number)).add(offset.and(4095).to(float));
      return [low.add(offset.and(-4096).to(float))];
    }
    const start = this.#element(access, at);
    if (!this.#isContiguous(access)) {
      const elements = this.#laneStarts(access, start);
      return tabulate(partsOf(dtype), (part) => pack(elements.map((each) => each.load(part))));
    }
    for (let byte = 0; byte < lanes * bytesOf(dtype); byte += cacheLineBytes) {
      start.prefetch((prefetchBytes + byte) / start.type.bytes);
    }
    return isComplex(dtype)
      ? partsIn(Num.loadInterleaved(start, lanes), dtype)
      : [start.load(0, lanes)];
  }

  #writeVector(target: Access, at: Coordinates, parts: readonly Real[]): void {
    const { k, lanes } = this;
    const start = this.#element(target, at);
    if (!this.#isContiguous(target)) {
      return this.#laneStarts(target, start).forEach((element, lane) =>
        parts.forEach((part, i) => element.store(i, part.lane(lane))),
      );
    }
    const vectors = parts.length === 1 ? parts : numOf(parts).interleaved();
    const store = (streaming: boolean) => (): void =>
      vectors.forEach((vector, i) => start.store(i * lanes, vector, { streaming }));
    if (!this.schedule.streams) return store(false)();
    k.when(start.untilAligned(lanes * start.type.bytes).eq(0), store(true), store(false));
  }

  #laneStarts(access: Access, start: Buffer<Float>): Buffer<Float>[] {
    const step = this.argument(names.stride(access.strides, this.last)).mul(
      partsOf(this.#dtypeOf(access)),
    );
    return tabulate(this.lanes, (lane) => start.at(step.mul(lane)));
  }

  #isContiguous({ strides }: Access): boolean {
    return this.schedule.strides[strides][this.last] !== "any";
  }

  #along(at: Coordinates, columns: Expr<Index>): Coordinates {
    return at.with(this.last, at[this.last]!.add(columns));
  }

  #dtypeOf({ array }: Access): DType {
    return array === undefined ? this.schedule.precision : this.schedule.arrays[array];
  }

  #element(access: Access, at: Coordinates): Buffer<Float> {
    const array = this.parameters[names.array(access.array!)] as Buffer<Float>;
    return array.at(this.#offset(access, at).mul(partsOf(this.#dtypeOf(access))));
  }

  #offset(access: Access, at: Coordinates): Expr<Index> {
    return this.schedule.strides[access.strides].reduce<Expr<Index>>(
      (sum, stride, axis) => {
        if (stride === 0) return sum;
        const step = stride === 1 ? 1 : this.argument(names.stride(access.strides, axis));
        return sum.add(this.#shifted(access, at, axis).mul(step));
      },
      this.k.constant(index, 0),
    );
  }

  #shifted({ shifts }: Access, at: Coordinates, axis: number): Expr<Index> {
    if (shifts[axis] < 0) return at[axis]!;
    const [moved, length] = [
      at[axis]!.add(this.argument(names.shift(shifts[axis]))),
      this.#lengthOf(axis),
    ];
    return moved.lt(length).select(moved, moved.sub(length));
  }

  #lengthOf(axis: number): Expr<Index> {
    return this.argument(
      axis === this.schedule.reduction?.axis ? "reducedLength" : names.extent(axis),
    );
  }
}

export function numOf([re, im]: readonly Real[]): Num {
  return new Num(re, im);
}

export function partsIn(value: Num, dtype: DType): Real[] {
  const { re, im } = value.to(floatOf(dtype)).toComplex();
  return isComplex(dtype) ? [re, im] : [re];
}
