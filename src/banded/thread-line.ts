/**
 * A strip of one line, as each of a GPU's threads has. A narrow band's front stays in registers. The
 * cells, and a wide band's front, are in memory, where neighbouring threads have neighbouring floats.
 */
import { index } from "../kernel/index.ts";
import type { Bool, Buffer, Builder, Expr, Float, Index, Staged } from "../kernel/index.ts";
import { widthOf, type Band } from "../tridiagonal/any-band/band.ts";
import {
  blockEntryAt,
  diagonalNamesOf,
  rowInArrays,
  type BandKind,
  type DiagonalName,
} from "../tridiagonal/any-band/systems.ts";
import { elementAt, locatorOf, type Share } from "../tridiagonal/groups.ts";
import { Field, type Num } from "../tridiagonal/math/numbers.ts";
import { recordOf, type Bundle, type Locator } from "../tridiagonal/math/strip.ts";
import type { Count, Loops } from "./math/loops.ts";
import { matrixAt, matrixInRegisters, type Matrix } from "./math/matrix.ts";
import { nodeSize } from "./math/nodes.ts";
import { roomNames, roomSizes, sweepLoops } from "./math/strip.ts";
import type {
  BandStrip,
  ChunkDown,
  ChunkUp,
  EntriesVisitor,
  RoomName,
  RowOfDiagonal,
} from "./math/strip.ts";

export const keepParameters = { keepStart: index, keepEnd: index };

/** A sweep that has failed goes on for at most so many rows. */
const chunkRows = 16;

export interface ThreadPlace {
  readonly share: Share<DiagonalName>;
  readonly line: Expr<Index>;
  /** This thread's first float in the workgroup's memory. */
  readonly work: Buffer<Float>;
  readonly hasNode: boolean;
}

export class ThreadLine implements BandStrip {
  readonly band: Band;
  readonly loops: Loops;
  readonly rows: Expr<Index>;
  readonly keepEnd: Expr<Index>;
  readonly #field: Field;
  readonly #rooms: Record<RoomName, Matrix>;
  readonly #cells: Buffer<Float>;

  constructor(
    private readonly k: Builder,
    { dtype, band }: BandKind,
    private readonly place: ThreadPlace,
    private readonly given: Staged<typeof keepParameters>,
  ) {
    const field = (this.#field = new Field(k, dtype));
    this.band = band;
    this.loops = sweepLoops(field, band);
    this.rows = place.share.rows;
    this.keepEnd = given.keepEnd;
    const sizes = roomSizes(band, place.hasNode);
    let free = place.work;
    this.#rooms = recordOf(roomNames, (name) => {
      const [start, [rows, columns]] = [free, sizes[name]];
      if (!this.loops.columns.isRolled) return matrixInRegisters(field, sizes[name]);
      free = free.at(rows * columns * field.parts * k.groupSize);
      return matrixAt(field, start, columns, k.groupSize);
    });
    this.#cells = free;
  }

  eachBundle(body: (bundle: Bundle) => void): void {
    body(this.rows.constant(0));
  }

  locate(): Locator {
    return locatorOf(this.place.share, 0, this.place.line);
  }

  room(name: RoomName): Matrix {
    return this.#rooms[name];
  }

  cell(row: Expr<Index>, _: Bundle, columns: number): Matrix {
    const { groupSize } = this.k;
    const floats = this.band.block * columns * this.#field.parts * groupSize;
    return matrixAt(this.#field, this.#cells.at(row.mul(floats)), columns, groupSize);
  }

  treeNode(): Matrix {
    const { share, line } = this.place;
    return matrixAt(this.#field, elementAt(share.nodes, 0, line), nodeSize(widthOf(this.band))[1]);
  }

  readEntries(rowOf: RowOfDiagonal, body: EntriesVisitor): void {
    const { share, line } = this.place;
    const entries = diagonalNamesOf(this.band).map((name, which) => {
      const row = rowOf(which);
      return row && this.#field.load(elementAt(share[name], row, line));
    });
    this.eachBundle((bundle) => body(bundle, entries));
  }

  down(count: Expr<Index>, body: (chunk: ChunkDown) => void, isFutile?: () => Expr<Bool>): void {
    const { k, band } = this;
    const { share, line } = this.place;
    const visit = (start: Expr<Index>): void => {
      body((_, visitRow) =>
        k.loop(start, start.add(chunkRows).min(count), (row) =>
          visitRow(row, rowInArrays(this.#field, band, share, { row, line })),
        ),
      );
      if (isFutile !== undefined) k.when(isFutile(), () => k.break());
    };
    k.loop(0, count, visit, { step: chunkRows });
  }

  up(count: Expr<Index>, body: (chunk: ChunkUp) => void): void {
    const { share, line } = this.place;
    const write = (row: Expr<Index>, i: Count, x: Num): void =>
      this.k.when(row.lt(this.keepEnd), () => {
        this.#field.store(blockEntryAt(share, "out", { row, line }, [0, i]), x);
      });
    body((_, visitRow) =>
      this.k.loopDown(this.given.keepStart, count, (row) =>
        visitRow(row, (i, x) => write(row, i, x)),
      ),
    );
  }
}
