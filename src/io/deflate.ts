/** Deflate streams of any length, by Node's zlib. */
import { pipeline } from "node:stream";
import { promisify } from "node:util";
import zlib from "node:zlib";

/** Bytes in order. No piece is changed after it has been given. */
type Pieces = Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

/** How far back deflate looks for a match. */
const windowBytes = 2 ** 15;
/** Node's thread pool has this many threads, unless it is told otherwise. */
const piecesAtOnce = 4;
const chunkSize = 2 ** 20;

/**
 * Packs the pieces side by side on the thread pool, as pigz does. Each ends on a whole byte and knows
 * the end of the one before, so that together they are one stream, as short as zlib's own.
 */
export async function* deflated(pieces: Pieces): AsyncGenerator<Uint8Array> {
  const running: Promise<Uint8Array>[] = [];
  let dictionary: Uint8Array | undefined;
  for await (const piece of pieces) {
    const options = {
      dictionary,
      finishFlush: zlib.constants.Z_SYNC_FLUSH,
      chunkSize: piece.length + 1024,
    };
    running.push(promisify(zlib.deflateRaw)(piece, options));
    dictionary = piece.subarray(-windowBytes);
    if (running.length === piecesAtOnce) yield running.shift()!;
  }
  yield* running;
  yield lastBlock;
}

/** An empty block with fixed codes, marked as the last (RFC 1951, section 3.2.3). */
const lastBlock = Uint8Array.of(0b011, 0);

/** Unpacks on the thread pool, a few megabytes ahead of what has been taken. */
export function inflated(pieces: Pieces): AsyncIterable<Uint8Array> {
  // With room for a few chunks at each end, zlib need not wait for this thread.
  const options = { chunkSize, highWaterMark: 4 * chunkSize };
  // An error of either stage reaches whoever reads the result.
  return pipeline(pieces, zlib.createInflateRaw(options), () => {});
}
