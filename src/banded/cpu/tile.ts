/**
 * The CPU's strip. One vector of lines at a time goes through a chunk of rows, so that its front
 * can stay in registers or in the first-level cache.
 */
import { bytesOf } from "../../array/dtype.ts";
import { cacheLineBytes, index } from "../../kernel/index.ts";
import type {
  Bool,
  Buffer,
  Builder,
  Expr,
  Float,
  Index,
  Staged,
  Variable,
} from "../../kernel/index.ts";
import { widthOf, type Band } from "../../tridiagonal/any-band/band.ts";
import type { BandRow } from "../../tridiagonal/any-band/systems.ts";
import {
  diagonalNamesOf,
  rowsInMatrix,
  type BandKind,
  type DiagonalName,
} from "../../tridiagonal/any-band/systems.ts";
import { TileBase, type tileParameters } from "../../tridiagonal/cpu/tile-base.ts";
import { transferParameters, type Sides } from "../../tridiagonal/cpu/transfer.ts";
import { elementsAt, type Share } from "../../tridiagonal/groups.ts";
import type { Num } from "../../tridiagonal/math/numbers.ts";
import { recordOf, type Bundle } from "../../tridiagonal/math/strip.ts";
import { plus, times, type Count, type Loops } from "../math/loops.ts";
import { matrixAt, type Matrix, type Size } from "../math/matrix.ts";
import { nodeSize } from "../math/nodes.ts";
import { cellEntries, roomEntries, roomNames, roomSizes, sweepLoops } from "../math/strip.ts";
import type {
  BandStrip,
  ChunkDown,
  ChunkUp,
  EntriesVisitor,
  RoomName,
  RowOfDiagonal,
} from "../math/strip.ts";

/** The operands that have planes. A kernel's rest arguments are the routines that move them. */
type MovedName = DiagonalName | "rhs" | "out";

function movedNamesOf(band: Band): MovedName[] {
  return [...diagonalNamesOf(band), "rhs", "out"];
}

/** The numbers that an operand has in one row. */
function entriesOf({ block }: Band, name: MovedName): number {
  return name === "rhs" || name === "out" ? block : block ** 2;
}

export function tileScratchBytes(
  { dtype, band }: BandKind,
  lanes: number,
  sizes: Record<"pitch" | "cellRows" | "chunkRows" | "writeRows", number>,
): number {
  const planes = movedNamesOf(band).map(
    (name) => entriesOf(band, name) * (name === "out" ? sizes.writeRows : sizes.chunkRows) + lanes,
  );
  const beside = roomEntries(band, true) + sizes.cellRows * cellEntries(band);
  return planes.reduce((sum, each) => sum + each, beside) * sizes.pitch * bytesOf(dtype);
}

export class BandTile extends TileBase<Share<DiagonalName>> implements BandStrip {
  readonly band: Band;
  readonly loops: Loops;
  readonly keepEnd: Expr<Index>;
  readonly #sizes: Record<RoomName, Size>;
  readonly #rooms: Record<RoomName, Buffer<Float>>;
  readonly #planes: Record<MovedName, Buffer<Float>>;
  readonly #cells: Buffer<Float>;
  /** For how many lines the next share has been fetched. */
  readonly #fetched: Variable<Index>;
  /** The first row of the chunk that is in the planes. */
  readonly #heldFrom: Variable<Index>;

  constructor(
    k: Builder,
    private readonly kind: BandKind,
    share: Share<DiagonalName>,
    given: Staged<typeof tileParameters>,
  ) {
    const { band } = kind;
    // Beside blocks, the right side is a small stream that the processor's own prefetcher serves.
    const fetched = movedNamesOf(band).slice(0, band.block === 1 ? -1 : -2);
    super(
      k,
      kind.dtype,
      share,
      given,
      fetched.map((name) => share[name]),
    );
    this.band = band;
    this.loops = sweepLoops(this.field, band);
    this.keepEnd = given.keepEnd;
    const sizes = (this.#sizes = roomSizes(band, true));
    this.#rooms = recordOf(roomNames, (name) => this.take(sizes[name][0] * sizes[name][1]));
    // Transposes overrun by a vector's lanes.
    this.#planes = recordOf(movedNamesOf(band), (name) => {
      const rows = name === "out" ? given.writeRows : given.chunkRows;
      return this.take(rows.mulAdd(entriesOf(band, name), this.field.lanes));
    });
    this.#cells = this.take(0);
    this.#fetched = k.variable(index, 0);
    this.#heldFrom = k.variable(this.rows);
  }

  room(name: RoomName, bundle: Bundle): Matrix {
    const [rows, columns] = this.#sizes[name];
    const start = this.#rooms[name].at(bundle.mul(rows * columns * this.field.parts));
    return matrixAt(this.field, start, columns);
  }

  cell(row: Expr<Index>, bundle: Bundle, columns: number): Matrix {
    const position = row.mulAdd(this.given.pitch, bundle);
    const start = this.#cells.at(position.mul(this.band.block * columns * this.field.parts));
    return matrixAt(this.field, start, columns);
  }

  treeNode(bundle: Bundle): Matrix {
    const { field } = this;
    const [, columns] = nodeSize(widthOf(this.band));
    const starts = elementsAt(this.share, "nodes", 0, { firstLine: bundle, lanes: field.lanes });
    const at = (row: Count, column: Count): Buffer<Float>[] =>
      starts.map((start) => start.at(times(plus(times(row, columns), column), field.parts)));
    return {
      get: (row, column) => field.gather(at(row, column)),
      set: (row, column, value) => field.scatter(at(row, column), value),
    };
  }

  /** The last rows are mostly still in the planes. */
  readEntries(rowOf: RowOfDiagonal, body: EntriesVisitor): void {
    const names = diagonalNamesOf(this.band);
    const rows = names.map((_, which) => rowOf(which));
    const start = this.#heldFrom.get();
    const areHeld = rows
      .reduce<Expr<Index>>((least, row) => least.min(row ?? least), this.rows)
      .ge(start);
    this.k.when(areHeld.not(), () => {
      this.#heldFrom.set(this.rows);
      rows.forEach((row, which) => {
        if (row !== undefined)
          this.#move(names[which], this.#planes[names[which]], row, row.add(1));
      });
    });
    const places = rows.map((row) => row && areHeld.select(row.sub(start), 0));
    this.eachBundle((bundle) =>
      body(
        bundle,
        places.map((place, which) => place && this.load(this.#planes[names[which]], place, bundle)),
      ),
    );
  }

  down(count: Expr<Index>, body: (chunk: ChunkDown) => void, isFutile?: () => Expr<Bool>): void {
    const { k, band } = this;
    const visit = (start: Expr<Index>, end: Expr<Index>): void => {
      diagonalNamesOf(band).forEach((name, which) =>
        this.#read(name, band.lower - which, start, end),
      );
      this.#read("rhs", 0, start, end);
      this.#heldFrom.set(start);
      body((bundle, visitRow) =>
        k.loop(start, end, (row) => {
          this.#fetch();
          visitRow(row, this.#rowAt(row.sub(start), bundle));
        }),
      );
    };
    this.chunksDown(count, visit, isFutile);
  }

  up(count: Expr<Index>, body: (chunk: ChunkUp) => void): void {
    const { out } = this.#planes;
    const visit = (start: Expr<Index>, end: Expr<Index>): void =>
      body((bundle, visitRow) =>
        this.k.loopDown(start, end, (row) =>
          visitRow(row, (i, x) =>
            this.store(out, row.sub(start).mulAdd(this.band.block, i), bundle, x),
          ),
        ),
      );
    this.chunksUp(count, visit, (start, end) => this.#move("out", out, start, end));
  }

  /** Fetches as much as one vector of lines reads at a row. */
  #fetch(): void {
    const { k, field, lookahead } = this;
    const [floats, lineFloats] = [
      this.band.block ** 2 * field.parts,
      cacheLineBytes / field.type.bytes,
    ];
    const first = this.#fetched.get().mul(floats);
    k.loop(0, field.lanes * floats, (i) => lookahead.fetch(first.add(i)), { step: lineFloats });
    this.#fetched.update((lines) => lines.add(field.lanes));
    k.when(this.#fetched.get().ge(this.given.pitch), () => {
      this.#fetched.set(0);
      lookahead.next("down");
    });
  }

  #rowAt(row: Expr<Index>, bundle: Bundle): BandRow {
    const { band } = this;
    const load = (name: MovedName, entry: Count): Num =>
      this.load(this.rowOf(this.#planes[name], row.mul(entriesOf(band, name))), entry, bundle);
    return {
      entry: (which, i, j) => load(`diagonal${which}`, plus(times(i, band.block), j)),
      rhs: (i) => load("rhs", i),
    };
  }

  #read(name: MovedName, rowsBelowMain: number, start: Expr<Index>, end: Expr<Index>): void {
    const { k, field } = this;
    const inMatrix = rowsInMatrix(this.share, rowsBelowMain);
    const from = inMatrix.first.max(start).min(end);
    const to = inMatrix.end.max(from).min(end);
    const rowFloats = this.given.pitch.mul(entriesOf(this.band, name) * field.parts);
    const floatsTo = (row: Expr<Index>): Expr<Index> => row.sub(start).mul(rowFloats);
    const plane = this.#planes[name];
    k.when(from.lt(to), () => this.#move(name, plane.at(floatsTo(from)), from, to));
    const clear = (position: Expr<Index>): void => plane.store(position, field.real(0));
    if (rowsBelowMain > 0) k.loop(0, floatsTo(from), clear, { step: field.lanes });
    k.loop(floatsTo(to), floatsTo(end), clear, { step: field.lanes });
  }

  /** Moves some rows between an operand and a plane, in the longest runs that are evenly spaced. */
  #move(name: MovedName, plane: Buffer<Float>, from: Expr<Index>, to: Expr<Index>): void {
    const { k, share, band } = this;
    const [block, entries] = [band.block, entriesOf(band, name)];
    const whole = this.transfer(share[name], from, plane);
    const move = (run: Sides, rows: Expr<Index>): void =>
      k.call(movedNamesOf(band).indexOf(name), transferParameters(this.kind.dtype), {
        ...run,
        rows,
      });
    const total = to.sub(from).mul(entries);
    if (block === 1) return move(whole, total);
    const [down, across] = [0, 1].map((axis) => share.innerStep(axis, name));
    const ofBlocks = whole.rowStep.eq(across.mul(entries)).select(total, entries);
    const length = down.eq(across.mul(block)).select(ofBlocks, block);
    const moveRun = (first: Expr<Index>): void => {
      const offset = first
        .div(entries)
        .mulAdd(whole.rowStep, first.rem(entries).div(block).mul(down));
      const array = whole.array.at(offset);
      move({ ...whole, array, rowStep: across, plane: this.rowOf(plane, first) }, length);
    };
    k.loop(0, total, moveRun, { step: length });
  }
}
