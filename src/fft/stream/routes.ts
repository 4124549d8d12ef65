/** What one rank does in one round of a pass. A plan works this out once, and not at every run. */
import { runLength, volumeOf, type Box } from "../../array/box.ts";
import { ranksOf } from "../../array/communicator.ts";
import { bytesOf } from "../../array/dtype.ts";
import { isPacked, packedStride } from "../../array/ndarray.ts";
import { hasThreadGroups } from "../../kernel/index.ts";
import { Mover, type Direction, type Fragment } from "./mover.ts";
import { slicesOf, type Piece, type Placement } from "./placement.ts";
import type { StreamPass, Workplace } from "./planning.ts";
import { Port } from "./port.ts";
import type { Tiling } from "./tiling.ts";

/** A piece of this rank's that lies in another rank's tile. It travels as one message. */
export interface Message extends Fragment {
  readonly peer: number;
  /** Whether it is sent or received where it lies. The others are packed end to end in a buffer. */
  readonly isDirect: boolean;
}

export type Routes = Readonly<Record<Direction, Route>>;

/** A shorter message costs more than the copy that would have joined it to its neighbours. */
const leastMessageBytes = 2 ** 16;

/** All that moves before a round's transform, or after it. */
export class Route {
  readonly placement: Placement;
  /** This rank's own tile, if it has one in this round. */
  readonly port?: Port;
  readonly messages: Message[] = [];
  /** Elements in the messages' buffer. */
  readonly bufferLength: number = 0;
  /** Between the backing and that buffer. */
  readonly messageMover: Mover;
  /** Between the backing and the tile's buffer. */
  readonly ownMover: Mover;

  constructor(
    readonly direction: Direction,
    pass: StreamPass,
    tiling: Tiling,
    private readonly place: Workplace,
    round: number,
  ) {
    const { device, cluster, isOnDisk } = place;
    const { rank, size } = ranksOf(cluster);
    const placement = (this.placement = direction === "read" ? pass.source : pass.target);
    // MPI forbids receiving into memory that is still being sent.
    const isOverwritten = direction === "read" && pass.source.backing === pass.target.backing;
    const isReachable =
      device.sharesHostMemory && isOnDisk !== true && pass.needsPackedTiles !== true;
    for (let peer = 0; peer < size; peer++) {
      const tile = tiling.tileOf(peer, round, placement);
      if (tile === undefined) continue;
      if (peer === rank) {
        const dtype = pass.dtypes[direction === "read" ? 0 : 1];
        this.port = new Port(placement, tile, this.#piecesIn(tile), dtype, {
          isReachable: ({ owner }) => isReachable && owner === rank,
          keepsOrder: cluster === undefined,
        });
        continue;
      }
      for (const piece of this.#piecesIn(tile, rank)) {
        const { shape } = piece.box;
        const isDirect = !isOverwritten && isPacked({ shape, stride: piece.stride });
        const [start, stride] = [this.bufferLength, packedStride(shape)];
        this.messages.push({ peer, piece, isDirect, start, stride });
        if (!isDirect) this.bufferLength += volumeOf(piece.box);
      }
    }
    const packed = this.messages.filter(({ isDirect }) => !isDirect);
    const own = this.port?.fragments.filter(({ piece }) => piece.owner === rank) ?? [];
    this.messageMover = new Mover(direction, placement.dtype, packed, place.threads);
    this.ownMover = new Mover(direction, placement.dtype, own, place.threads);
  }

  /** How many pieces move. */
  get size(): number {
    return this.messages.length + (this.port?.fragments.length ?? 0);
  }

  /**
   * Between CPUs, a piece is cut into its runs within the tile, if they are long, so that messages
   * fall into place with no copy. Only boxes decide this: ranks do not know each other's strides.
   */
  #piecesIn(tile: Box, owner?: number): Piece[] {
    const { device, cluster } = this.place;
    const pieces = this.placement.within(tile, owner);
    if (cluster === undefined || hasThreadGroups(device.target)) return pieces;
    return pieces.flatMap((piece) => {
      const { shape } = piece.box;
      const run = runLength(shape, packedStride(shape), packedStride(tile.shape));
      return run * bytesOf(this.placement.dtype) < leastMessageBytes ? piece : slicesOf(piece, run);
    });
  }
}
