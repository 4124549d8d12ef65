/**
 * The CPU's strip. Each row visits every vector of a tile before the next row does, which hides the
 * latency of division.
 */
import { partsOf, type DType } from "../../array/dtype.ts";
import { cacheLineBytes, floatOf } from "../../kernel/index.ts";
import type { Bool, Buffer, Builder, Expr, Float, Index, Staged } from "../../kernel/index.ts";
import { elementsAt, surroundingsOf, type Share } from "../groups.ts";
import type { Num } from "../math/numbers.ts";
import { cellFields, recordOf, rowNames } from "../math/strip.ts";
import type { Bundle, Carried, Cell, Row, RowVisitor, Strip } from "../math/strip.ts";
import { Node } from "../tree.ts";
import { TileBase, type tileParameters } from "./tile-base.ts";
import { transferParameters } from "./transfer.ts";

export type InputName = (typeof rowNames)[number];

export interface TileKind {
  readonly dtype: DType;
  readonly hasShift: boolean;
}

/** A kernel's rest arguments are the routines that move these, of which the last may be absent. */
const movedNames = ["out", ...rowNames, "shift"] as const;

/** Most numbers that the sweeps of one kernel carry. */
const maxCarried = 46;

const planeNames = [...rowNames, "out", ...cellFields] as const;
type PlaneName = (typeof planeNames)[number];

/** The rows of a plane in each part of the scratch memory. Transposes overrun by a vector's lanes. */
function planeRows<T>(sizes: Record<"rows" | "chunkRows" | "writeRows", T>): Record<PlaneName, T> {
  const { rows, chunkRows, writeRows } = sizes;
  return {
    ...recordOf(rowNames, () => chunkRows),
    out: writeRows,
    ...recordOf(cellFields, () => rows),
  };
}

export function tileScratchBytes(
  dtype: DType,
  lanes: number,
  { pitch, ...sizes }: Record<"pitch" | "rows" | "chunkRows" | "writeRows", number>,
): number {
  const planes = planeRows(sizes);
  const allRows = planeNames.reduce((sum, name) => sum + planes[name] + lanes + 1, maxCarried + 1);
  return allRows * pitch * partsOf(dtype) * floatOf(dtype).bytes;
}

export class Tile extends TileBase<Share> implements Strip {
  readonly #carried: Buffer<Float>;
  readonly #shift: Buffer<Float>;
  readonly #planes: Record<PlaneName, Buffer<Float>>;
  #carriedCount = 0;

  constructor(
    k: Builder,
    private readonly kind: TileKind,
    share: Share,
    given: Staged<typeof tileParameters>,
  ) {
    const inputs = rowNames.map((name) => share[name]);
    super(k, kind.dtype, share, given, inputs);
    this.#carried = this.take(maxCarried);
    this.#shift = this.take(1);
    const sizes = planeRows({ ...given, rows: share.rows });
    this.#planes = recordOf(planeNames, (name) => this.take(sizes[name].add(this.field.lanes + 1)));
    if (!kind.hasShift) return;
    const first = given.pitch.constant(0);
    this.#read("shift", this.#shift, first, first.add(1));
  }

  carry<Name extends string>(initial: (bundle: Bundle) => Record<Name, Num>): Carried<Name> {
    const start = this.rowOf(this.#carried, this.#carriedCount);
    let names: Name[] = [];
    const carried: Carried<Name> = {
      get: (bundle) => recordOf(names, (_, row) => this.load(start, row, bundle)),
      set: (bundle, values) =>
        names.forEach((name, row) => {
          this.store(start, row, bundle, values[name] ?? this.field.constant(0));
        }),
    };
    this.eachBundle((bundle) => {
      const values = initial(bundle);
      names = Object.keys(values) as Name[];
      carried.set(bundle, values);
    });
    this.#carriedCount += names.length;
    if (this.#carriedCount > maxCarried) throw new RangeError("a tile carries too many numbers");
    return carried;
  }

  down(body: RowVisitor, isFutile?: () => Expr<Bool>): void {
    const { k, share, field } = this;
    const lineFloats = cacheLineBytes / field.type.bytes;
    const visitChunk = (start: Expr<Index>, end: Expr<Index>): void => {
      this.#readChunk(start, end);
      k.loop(start, end, (row) => {
        const fetch = this.lookahead.next("down");
        this.eachBundle((bundle) => {
          for (let floats = 0; floats < field.lanes * field.parts; floats += lineFloats)
            fetch(bundle.mulAdd(field.parts, floats));
          body(this.#rowAt(row.sub(start), bundle), this.#cellAt(row, bundle), bundle, () =>
            surroundingsOf(share, row, (name, at) =>
              this.#entryAt(name, at, bundle, { start, end }),
            ),
          );
        });
      });
    };
    this.chunksDown(share.rows, visitChunk, isFutile);
  }

  up(body: (cell: Cell, bundle: Bundle) => Num): void {
    const { k, share, kind } = this;
    const visitChunk = (start: Expr<Index>, end: Expr<Index>): void =>
      k.loopDown(start, end, (row) => {
        this.lookahead.next("up")(0);
        this.eachBundle((bundle) => {
          const x = body(this.#cellAt(row, bundle), bundle);
          this.store(this.#planes.out, row.sub(start), bundle, x);
        });
      });
    this.chunksUp(share.rows, visitChunk, (start, end) =>
      k.call(movedNames.indexOf("out"), transferParameters(kind.dtype), {
        ...this.transfer(share.out, start, this.#planes.out),
        rows: end.sub(start),
      }),
    );
  }

  /** The tree's nodes for the lines of one bundle. */
  nodeOf(bundle: Bundle): Node {
    const { field } = this;
    const starts = elementsAt(this.share, "nodes", 0, { firstLine: bundle, lanes: field.lanes });
    const at = (position: number): Buffer<Float>[] =>
      starts.map((start) => start.at(position * field.parts));
    return new Node(
      field,
      (position) => field.gather(at(position)),
      (position, value) => field.scatter(at(position), value),
    );
  }

  /** One input at any row: from the chunk if that has it, or else gathered from the array. */
  #entryAt(
    name: InputName,
    row: Expr<Index>,
    bundle: Bundle,
    chunk: Record<"start" | "end", Expr<Index>>,
  ): Num {
    const { field, share } = this;
    return field.branch(
      row.ge(chunk.start).and(row.lt(chunk.end)),
      () => this.load(this.#planes[name], row.sub(chunk.start), bundle),
      () => field.gather(elementsAt(share, name, row, { firstLine: bundle, lanes: field.lanes })),
    );
  }

  #readChunk(start: Expr<Index>, end: Expr<Index>): void {
    const { k, share } = this;
    for (const name of rowNames) {
      const plane = this.#planes[name];
      const from = name === "lower" ? start.max(share.lowerStart) : start;
      const to = name === "upper" ? end.min(share.upperEnd) : end;
      this.#read(name, this.rowOf(plane, from.sub(start)), from, to);
      if (name === "lower") k.when(from.gt(start), () => this.#clear(plane, 0));
      if (name === "upper") k.when(to.lt(end), () => this.#clear(plane, to.sub(start)));
    }
  }

  #read(name: InputName | "shift", plane: Buffer<Float>, from: Expr<Index>, to: Expr<Index>): void {
    this.k.call(movedNames.indexOf(name), transferParameters(this.kind.dtype), {
      ...this.transfer(this.share[name], from, plane),
      rows: to.sub(from),
    });
  }

  #clear(plane: Buffer<Float>, row: Expr<Index> | number): void {
    this.eachBundle((bundle) => this.store(plane, row, bundle, this.field.constant(0)));
  }

  #rowAt(row: Expr<Index>, bundle: Bundle): Row {
    const loaded = recordOf(rowNames, (name) => this.load(this.#planes[name], row, bundle));
    if (!this.kind.hasShift) return loaded;
    return { ...loaded, diagonal: loaded.diagonal.add(this.load(this.#shift, 0, bundle)) };
  }

  #cellAt(row: Expr<Index>, bundle: Bundle): Cell {
    return {
      get: (name) => this.load(this.#planes[name], row, bundle),
      set: (name, value) => this.store(this.#planes[name], row, bundle, value),
    };
  }
}
