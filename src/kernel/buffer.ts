import { tabulate } from "../array/arithmetic.ts";
import { KernelError, type Value } from "./ir.ts";
import { Lanes, pack, stage, Variable, type Expr, type LanesOrLiteral } from "./lanes.ts";
import type { Recorder } from "./recorder.ts";
import { index, typeName, type Bool, type Index, type Integer, type ScalarType } from "./types.ts";

/** A count of elements: a number, or a scalar of type index, i32 or u32. */
export type Position = Expr<Integer> | number;

export interface StoreOptions {
  /** Write only this many lanes. It may be negative, or more than there are. */
  count?: Position;
  /** Bypass the caches. The address must be a multiple of the vector's size: see `untilAligned`. */
  streaming?: boolean;
}

/**
 * Elements in global or local memory. Nothing checks positions, and buffers may overlap: accesses
 * happen in the order written. A CPU takes vectors at any alignment; on a GPU a vector's address
 * must be a multiple of its size.
 */
export class Buffer<T extends ScalarType> {
  constructor(
    private readonly recorder: Recorder,
    readonly pointer: Value,
    readonly type: T,
  ) {}

  /** The buffer that starts `position` elements on. */
  at(position: Position): Buffer<T> {
    const advance = { kind: "advance", element: this.type } as const;
    const moved = this.recorder.value(advance, this.pointer.type, this.#address(position));
    return new Buffer(this.recorder, moved, this.type);
  }

  /** The same memory, as elements of another type. */
  as<U extends ScalarType>(type: U): Buffer<U> {
    return new Buffer(this.recorder, this.pointer, type);
  }

  /** Reads `lanes` neighbours. With a `count`, the lanes from there on are zero and not read. */
  load(position: Position, lanes = 1, { count }: { count?: Position } = {}): Lanes<T> {
    const type = { scalar: this.type, lanes };
    const args = this.#address(position);
    if (isPartial(count, lanes)) {
      if (!this.#hasPartialAccess(lanes)) return this.at(position).#loadLaneByLane(lanes, count);
      args.push(this.#position(count).value);
    }
    return new Lanes(this.recorder, this.recorder.value({ kind: "load" }, type, args));
  }

  /** Writes the lanes of `value` to neighbours. */
  store(
    position: Position,
    value: LanesOrLiteral<T>,
    { count, streaming }: StoreOptions = {},
  ): void {
    const lanes = value instanceof Lanes ? value : this.#constant(value, 1);
    if (lanes.type !== this.type) {
      const given = typeName(lanes.value.type);
      throw new KernelError(`cannot store ${given} in a buffer of ${this.type.name}`);
    }
    const args = [...this.#address(position), lanes.value];
    if (!isPartial(count, lanes.lanes)) {
      const bypass = streaming === true && this.recorder.has("streamingStores");
      this.recorder.effect({ kind: "store", streaming: bypass }, args);
    } else if (this.#hasPartialAccess(lanes.lanes)) {
      args.push(this.#position(count).value);
      this.recorder.effect({ kind: "store", streaming: false }, args);
    } else {
      this.at(position).#storeLaneByLane(lanes, count);
    }
  }

  /** Xors an i32 or u32 element indivisibly, in no set order, and returns what it held. */
  atomicXor(position: Position, operand: LanesOrLiteral<T>): Expr<T> {
    const type = { scalar: this.type, lanes: 1 };
    const args = [...this.#address(position), stage(this.recorder, operand, type)];
    return new Lanes(this.recorder, this.recorder.value({ kind: "atomicXor" }, type, args));
  }

  /** Hints that a cache line will be needed. The position may lie outside the buffer. */
  prefetch(position: Position, { level = 1 }: { level?: 1 | 2 } = {}): void {
    if (!this.recorder.has("prefetch")) return;
    const prefetch = { kind: "prefetch", element: this.type, level } as const;
    this.recorder.effect(prefetch, this.#address(position));
  }

  /** Elements before the first address that is a multiple of `bytes`; 0 where none streams. */
  untilAligned(bytes: number): Expr<Index> {
    const type = { scalar: index, lanes: 1 };
    const offset = this.recorder.has("streamingStores")
      ? this.recorder.value({ kind: "pageOffset" }, type, [this.pointer])
      : this.recorder.constant(type, 0);
    const missing = new Lanes<Index>(this.recorder, offset).neg().and(bytes - 1);
    return missing.shr(Math.log2(this.type.bytes));
  }

  #hasPartialAccess(lanes: number): boolean {
    return lanes * this.type.bytes >= 16 && this.recorder.has("partialAccess");
  }

  #loadLaneByLane(lanes: number, count: Position): Lanes<T> {
    const zero = this.#constant(0, 1);
    if (typeof count === "number") {
      return pack(tabulate(lanes, (lane) => (lane < count ? this.load(lane) : zero)));
    }
    const result = new Variable(this.#constant(0, lanes));
    const loadLane = (lane: number): Expr<T> => {
      const element = new Variable(zero);
      this.#when(count.gt(lane), () => element.set(this.load(lane)));
      return element.get();
    };
    this.#when(
      count.ge(lanes),
      () => result.set(this.load(0, lanes)),
      () => result.set(pack(tabulate(lanes, (lane) => (lane < lanes - 1 ? loadLane(lane) : zero)))),
    );
    return result.get();
  }

  #storeLaneByLane(value: Lanes<T>, count: Position): void {
    if (typeof count === "number") {
      for (let lane = 0; lane < count; lane++) this.store(lane, value.lane(lane));
      return;
    }
    const storeSome = (): void => {
      for (let lane = 0; lane < value.lanes - 1; lane++) {
        this.#when(count.gt(lane), () => this.store(lane, value.lane(lane)));
      }
    };
    this.#when(count.ge(value.lanes), () => this.store(0, value), storeSome);
  }

  #when(condition: Expr<Bool>, then: () => void, otherwise?: () => void): void {
    this.recorder.when(condition.value, then, otherwise);
  }

  #constant(literal: number | bigint, lanes: number): Lanes<T> {
    return new Lanes(this.recorder, this.recorder.constant({ scalar: this.type, lanes }, literal));
  }

  #position(position: Position): Expr<Integer> {
    return new Lanes(this.recorder, stage(this.recorder, position, { scalar: index, lanes: 1 }));
  }

  #address(position: Position): Value[] {
    return [this.pointer, this.#position(position).value];
  }
}

function isPartial(count: Position | undefined, lanes: number): count is Position {
  return count !== undefined && (typeof count !== "number" || count < lanes);
}
