import { bytePieces, byteView, type TypedArray } from "../../array/dtype.ts";
import type { Location, Stream } from "./driver.ts";
import { Fence, type Waiting } from "./fence.ts";
import type { PinnedBlock, PinnedBlocks } from "./pinned.ts";

const pieceBytes = 2 ** 22;
const maxBlocks = 8;

/** A piece on its way through a block. */
interface Passage {
  readonly block: PinnedBlock;
  readonly stream: Stream;
  readonly fence: Fence;
  /** For a download: where the piece belongs. */
  readonly destination?: Uint8Array;
}

/**
 * Moves ordinary typed arrays through a few pinned blocks, so that the host fills or empties one
 * while the GPU copies another. The driver never learns the address of a caller's array, which may
 * be collected or detached at any time.
 */
export class Staging {
  readonly #idle: PinnedBlock[] = [];
  /** Oldest first. */
  readonly #passages = new Set<Passage>();

  constructor(private readonly pinned: PinnedBlocks) {}

  *upload(stream: Stream, from: TypedArray, to: Location): Waiting {
    yield* this.deliverTo(from);
    for (const [piece, location] of piecesOf(from, from.byteLength, to)) {
      const block = yield* this.#idleBlock();
      byteView(block, 0, piece.length).set(piece);
      stream.upload(block.handle, location, piece.length);
      this.#send(block, stream);
    }
  }

  /** The last pieces reach the array only with `deliverFrom` or `deliverTo`. */
  *download(stream: Stream, from: Location, to: TypedArray, byteLength: number): Waiting {
    for (const [piece, location] of piecesOf(to, byteLength, from)) {
      const block = yield* this.#idleBlock();
      stream.download(location, block.handle, piece.length);
      this.#send(block, stream, piece);
    }
  }

  /** Finishes the downloads queued on a stream, and those on other streams that have arrived. */
  deliverFrom(stream: Stream): Waiting {
    return this.#finish((passage) => passage.stream === stream || passage.fence.isPassed());
  }

  /** Finishes the downloads that may write to an array. */
  deliverTo({ buffer }: TypedArray): Waiting {
    return this.#finish(({ destination }) => destination?.buffer === buffer);
  }

  /** The block stays idle until it is sent, so a call that fails in between loses nothing. */
  *#idleBlock(): Waiting<PinnedBlock> {
    while (this.#idle.length === 0) {
      const [oldest] = this.#passages;
      if (this.#passages.size < maxBlocks) this.#idle.push(this.pinned.allocate(pieceBytes));
      else yield* this.#finish((passage) => passage === oldest);
    }
    return this.#idle[this.#idle.length - 1];
  }

  #send(block: PinnedBlock, stream: Stream, destination?: Uint8Array): void {
    this.#passages.add({ block, stream, fence: new Fence(stream.record()), destination });
    this.#idle.pop();
  }

  *#finish(isWanted: (passage: Passage) => boolean): Waiting {
    // Newest first, so that whatever came before an arrived piece is seen to have arrived too.
    for (const passage of [...this.#passages].reverse().filter(isWanted).reverse()) {
      yield passage.fence;
      // Another asynchronous call may have finished it meanwhile.
      if (!this.#passages.delete(passage)) continue;
      const { block, destination } = passage;
      this.#idle.push(block);
      if (destination !== undefined) destination.set(byteView(block, 0, destination.length));
    }
  }
}

function piecesOf(
  array: TypedArray,
  byteLength: number,
  place: Location,
): [Uint8Array, Location][] {
  const { buffer, byteOffset } = array;
  return bytePieces({ buffer, byteOffset, byteLength }, pieceBytes).map(({ start, bytes }) => [
    bytes,
    { handle: place.handle, byteOffset: place.byteOffset + start },
  ]);
}
