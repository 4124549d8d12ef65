/** How the pieces of one tile reach the device's kernels, or leave them. */
import { offsetWithin, packedLike, volumeOf, type Box } from "../../array/box.ts";
import { bytesOf, type DType } from "../../array/dtype.ts";
import { isPacked, packedStride, sameShape } from "../../array/ndarray.ts";
import { copyLaunch, offsetBy, table, temporary } from "../../device/index.ts";
import type { Launch, Reference, StridedPlace } from "../../device/index.ts";
import type { Target } from "../../kernel/index.ts";
import type { Direction, Fragment } from "./mover.ts";
import type { Piece, Placement } from "./placement.ts";

interface Access {
  /** Whether kernels can work on this piece where it lies. */
  isReachable(piece: Piece): boolean;
  /** Whether a piece travels in its own order of axes. Between ranks, all is row-major. */
  readonly keepsOrder: boolean;
}

const zero = table(new Float64Array(2));

/**
 * Fragments travel in a tile buffer, as the long runs in which their backing holds them. Whatever
 * rearranging, converting and padding is left is done by the device.
 */
export class Port {
  /**
   * "direct": kernels work on the backing, and there is no tile buffer. "packed": the fragments fall into
   * place in the tile buffer, which is then the tile. "scattered": the device assembles the tile.
   */
  readonly mode: "direct" | "packed" | "scattered";
  readonly fragments: readonly Fragment[];
  /** Equal for two ports that need the same launches. */
  readonly signature: string;
  readonly #hasGaps: boolean;

  constructor(
    readonly placement: Placement,
    readonly tile: Box,
    pieces: readonly Piece[],
    /** The dtype that the transform takes or gives. */
    readonly dtype: DType,
    access: Access,
  ) {
    const tileStride = packedStride(tile.shape);
    let filled = 0;
    const fragments = pieces.map((piece) => {
      const { shape } = piece.box;
      const stride = access.keepsOrder ? packedLike(shape, piece.stride) : packedStride(shape);
      const start = filled;
      filled += volumeOf(piece.box);
      return { piece, start, stride };
    });
    this.#hasGaps = filled < volumeOf(tile);
    const isPlain = !this.#hasGaps && dtype === placement.dtype;
    const fallsIntoPlace = ({ piece: { box }, stride }: Fragment): boolean =>
      [stride, tileStride].every((each) => isPacked({ shape: box.shape, stride: each }));

    const isDirect = isPlain && pieces.length === 1 && access.isReachable(pieces[0]);
    const isTile = isPlain && fragments.every(fallsIntoPlace);
    this.mode = isDirect ? "direct" : isTile ? "packed" : "scattered";
    this.fragments = fragments;
    if (this.mode === "packed") {
      for (const each of fragments) each.start = offsetWithin(each.piece.box, tile, tileStride);
    }
    const extents = fragments.map(({ piece: { box, stride } }) => {
      return [offsetWithin(box, tile, tileStride), box.shape, stride];
    });
    this.signature = JSON.stringify([this.mode, tile.shape, this.mode === "packed" ? [] : extents]);
  }

  /** The tile as kernels see it, and the launches that fill it from `memory` or empty it there. */
  connect(
    direction: Direction,
    memory: Reference,
    target: Target,
    threads: number,
  ): { tile: StridedPlace; launches: Launch[] } {
    const { dtype, tile: box } = this;
    const stride =
      this.mode === "direct" ? this.fragments[0].piece.stride : packedStride(box.shape);
    if (this.mode !== "scattered") return { tile: { start: memory, dtype, stride }, launches: [] };

    const tile = { start: temporary(volumeOf(box) * bytesOf(dtype)), dtype, stride };
    const stored = this.placement.dtype;
    const launches = this.fragments.map((fragment) => {
      const { shape } = fragment.piece.box;
      const within = offsetWithin(fragment.piece.box, box, stride) * bytesOf(dtype);
      const inTile = { ...tile, start: offsetBy(tile.start, within) };
      const inBuffer = {
        start: offsetBy(memory, fragment.start * bytesOf(stored)),
        dtype: stored,
        stride: fragment.stride,
      };
      const [from, to] = direction === "read" ? [inBuffer, inTile] : [inTile, inBuffer];
      return copyLaunch(target, shape, from, to, threads);
    });
    if (direction === "read" && this.#hasGaps) {
      const zeros = { start: zero, dtype, stride: stride.map(() => 0) };
      launches.unshift(copyLaunch(target, box.shape, zeros, tile, threads));
    }
    return { tile, launches };
  }
}

/** Whether a tile's output takes the place of its input. */
export function worksInPlace(source: Port, target: Port): boolean {
  if (source.mode !== target.mode || source.mode === "scattered") return false;
  if (source.mode === "direct") return source.placement.backing === target.placement.backing;
  return source.dtype === target.dtype && sameShape(source.tile.shape, target.tile.shape);
}
