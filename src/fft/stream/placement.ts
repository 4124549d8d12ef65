import { ceilDiv, roundUp, tabulate } from "../../array/arithmetic.ts";
import {
  intersect,
  offsetWithin,
  volumeOf,
  wholeBox,
  withExtent,
  type Box,
} from "../../array/box.ts";
import { realOf, type DType } from "../../array/dtype.ts";

/** A box of elements that one rank holds under one set of strides. */
export interface Piece {
  readonly box: Box;
  readonly owner: number;
  /** Where the box's first element lies in the owner's backing. Only the owner knows the truth. */
  readonly offset: number;
  readonly stride: readonly number[];
}

/**
 * Where the elements of an array lie: in which backing (the input, the output or a scratch area),
 * and in which pieces. An index that no piece covers reads as zero and is dropped when written.
 */
export class Placement {
  readonly #byOwner: Piece[][] = [];

  constructor(
    readonly backing: number,
    readonly dtype: DType,
    readonly shape: readonly number[],
    /** How the axes nest in memory, as every rank sees it. It decides the shape of tiles. */
    readonly stride: readonly number[],
    readonly pieces: readonly Piece[],
  ) {}

  /** How many elements the pieces hold. */
  get volume(): number {
    return this.pieces.reduce((sum, { box }) => sum + volumeOf(box), 0);
  }

  /** The parts that lie in `box` of all the pieces, or of one rank's. */
  within(box: Box, owner?: number): Piece[] {
    const pieces = owner === undefined ? this.pieces : this.#piecesOf(owner);
    return pieces.flatMap((piece) => partOf(piece, box) ?? []);
  }

  /** The array cut or padded with zeros, at the far end of each axis. */
  resized(shape: readonly number[]): Placement {
    return this.#with(shape, this.stride, this.within(wholeBox(shape)));
  }

  /** The array with index i along `axis` renamed to i + `by`. */
  shifted(axis: number, by: number): Placement {
    const pieces = this.pieces.map((piece) => shiftPiece(piece, axis, by));
    return this.#with(this.shape.with(axis, this.shape[axis] + by), this.stride, pieces);
  }

  /** The axis resized to `rows` × `columns`, and seen as those two axes. */
  folded(axis: number, rows: number, columns: number): Placement {
    const { pieces } = this.resized(this.shape.with(axis, rows * columns));
    return this.#with(
      this.shape.toSpliced(axis, 1, rows, columns),
      foldStride(this.stride, axis, columns),
      pieces.flatMap((piece) => foldPiece(piece, axis, columns)),
    );
  }

  /** The array with `axis` and the one after it exchanged. */
  swapped(axis: number): Placement {
    const swap = (list: readonly number[]): number[] =>
      list.toSpliced(axis, 2, list[axis + 1], list[axis]);
    const pieces = this.pieces.map(({ box, stride, ...piece }) => ({
      ...piece,
      box: { start: swap(box.start), shape: swap(box.shape) },
      stride: swap(stride),
    }));
    return this.#with(swap(this.shape), swap(this.stride), pieces);
  }

  /** The axis resized to `count` groups of `size` neighbours, which lie along a new last axis. */
  grouped(axis: number, count: number, size: number): Placement {
    let grouped = this.folded(axis, count, size);
    for (let moved = axis + 1; moved < this.shape.length; moved++) grouped = grouped.swapped(moved);
    return grouped;
  }

  /**
   * The axis resized to `length`, and folded into its two halves. A tile's second row holds the
   * mirror images of its first, in their own order. An odd length's middle is in `middleIn` rows.
   */
  mirrored(axis: number, length: number, middleIn: "both" | "first"): Placement {
    const columns = ceilDiv(length, 2);
    const skipped = middleIn === "both" ? 0 : length % 2;
    const upper = this.shifted(axis, columns - length - skipped)
      .resized(this.shape.with(axis, columns - skipped))
      .shifted(axis, skipped);
    const rows = [this, upper].map((half, row) => half.folded(axis, 1, columns).shifted(axis, row));
    const pieces = rows.flatMap((row) => row.pieces);
    return new Mirrored(axis, this.backing, this.dtype, rows[1].shape, rows[1].stride, pieces);
  }

  /** A complex array as a real one, with a last axis for the two parts. */
  byParts(): Placement {
    const inFloats = (stride: readonly number[]): number[] => [
      ...stride.map((step) => 2 * step),
      1,
    ];
    const pieces = this.pieces.map(({ box, owner, offset, stride }) => ({
      box: { start: [...box.start, 0], shape: [...box.shape, 2] },
      owner,
      offset: 2 * offset,
      stride: inFloats(stride),
    }));
    const shape = [...this.shape, 2];
    return new Placement(this.backing, realOf(this.dtype), shape, inFloats(this.stride), pieces);
  }

  /** Remembered, since a rank asks for its own once for every peer in every round. */
  #piecesOf(owner: number): Piece[] {
    return (this.#byOwner[owner] ??= this.pieces.filter((piece) => piece.owner === owner));
  }

  #with(shape: readonly number[], stride: readonly number[], pieces: readonly Piece[]): Placement {
    return new Placement(this.backing, this.dtype, shape, stride, pieces);
  }
}

class Mirrored extends Placement {
  constructor(
    private readonly axis: number,
    ...placement: ConstructorParameters<typeof Placement>
  ) {
    super(...placement);
  }

  override within(tile: Box, owner?: number): Piece[] {
    const across = this.axis + 1;
    const [first, width] = [tile.start[across], tile.shape[across]];
    return [first, this.shape[across] - first - width].flatMap((start, row) => {
      const box = withExtent(withExtent(tile, this.axis, row, 1), across, start, width);
      return super.within(box, owner).map((piece) => shiftPiece(piece, across, first - start));
    });
  }
}

function shiftPiece(piece: Piece, axis: number, by: number): Piece {
  const { box } = piece;
  return { ...piece, box: withExtent(box, axis, box.start[axis] + by, box.shape[axis]) };
}

/** Cuts a piece along its outer axes until the parts have `volume` elements or fewer. */
export function slicesOf(piece: Piece, volume: number): Piece[] {
  const { box } = piece;
  if (volumeOf(box) <= volume) return [piece];
  const axis = box.shape.findIndex((length) => length > 1);
  const slices = tabulate(box.shape[axis], (i) => withExtent(box, axis, box.start[axis] + i, 1));
  return slices.flatMap((slice) => slicesOf(partOf(piece, slice)!, volume));
}

function partOf(piece: Piece, within: Box): Piece | undefined {
  const box = intersect(piece.box, within);
  if (box === undefined) return undefined;
  return { ...piece, box, offset: piece.offset + offsetWithin(box, piece.box, piece.stride) };
}

function foldStride(stride: readonly number[], axis: number, columns: number): number[] {
  return stride.toSpliced(axis, 0, stride[axis] * columns);
}

/** A range of a folded axis is the end of one row, some whole rows, and the start of another. */
function foldPiece(piece: Piece, axis: number, columns: number): Piece[] {
  const { box, stride } = piece;
  const [start, end] = [box.start[axis], box.start[axis] + box.shape[axis]];
  const firstWhole = Math.min(end, roundUp(start, columns));
  const afterWhole = Math.max(firstWhole, end - (end % columns));
  const ranges = [
    [start, firstWhole],
    [firstWhole, afterWhole],
    [afterWhole, end],
  ].filter(([from, to]) => from < to);
  return ranges.map(([from, to]) => ({
    owner: piece.owner,
    box: {
      start: box.start.toSpliced(axis, 1, Math.floor(from / columns), from % columns),
      shape: box.shape.toSpliced(
        axis,
        1,
        ceilDiv(to - from, columns),
        Math.min(columns, to - from),
      ),
    },
    offset: piece.offset + (from - start) * stride[axis],
    stride: foldStride(stride, axis, columns),
  }));
}
