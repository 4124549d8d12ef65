/** One tile: gathered, transformed on the device, and scattered. */
import { volumeOf } from "../../array/box.ts";
import { ranksOf, type Channel, type Transfer } from "../../array/communicator.ts";
import {
  arrayClassOf,
  bytesOf,
  elementsOf,
  type DType,
  type FloatArray,
} from "../../array/dtype.ts";
import { Arena, type DeviceMemory, type Job, type Program } from "../../device/index.ts";
import { hasThreadGroups } from "../../kernel/index.ts";
import { blocksOf, type Block } from "./blocks.ts";
import type { Message, Routes, Route } from "./routes.ts";
import type { Direction, Fragment, Backing } from "./mover.ts";
import type { Piece, Placement } from "./placement.ts";
import type { Workplace } from "./planning.ts";
import { worksInPlace, type Port } from "./port.ts";

/** What a round needs of its pass. */
export interface TilePrograms {
  readonly bufferBytes: number;
  programFor(source: Port, target: Port): Program;
}

/** A port's fragments on the device, and on the host. On a CPU the two are the same memory. */
interface TileBuffer {
  readonly onDevice: DeviceMemory;
  readonly onHost: DeviceMemory;
}

/**
 * One round of a pass on one rank: its own tile, if it has one, and its pieces of the others'. The
 * four phases run in order, but phases of other rounds come between them. Every rank keeps to the
 * same order of phases, so messages match.
 */
export class Round {
  readonly #arena: Arena;
  readonly #rank: number;
  readonly #tileBuffers: Partial<Record<Direction, TileBuffer>> = {};
  #incoming?: FloatArray;
  readonly #sends: Transfer[] = [];
  readonly #receives: Transfer[] = [];

  constructor(
    private readonly pass: TilePrograms,
    private readonly routes: Routes,
    private readonly place: Workplace,
    private readonly backings: readonly Backing[],
    private readonly channel: Channel | undefined,
    private readonly stream: number,
  ) {
    this.#arena = new Arena(place.device);
    this.#rank = ranksOf(place.cluster).rank;
  }

  /** Reads this rank's pieces, and starts them on their way to whoever transforms them. */
  gather(): void {
    const { read } = this.routes;
    this.#tileBuffers.read = this.#tileBufferFor(read.port);
    const buffer = this.#messageBufferFor(read);
    if (buffer !== undefined) read.messageMover.run(this.backings[read.placement.backing], buffer);
    for (const message of read.messages)
      this.#send(message.peer, this.#memoryOf(read, message, buffer));
    this.#exchange(read);
  }

  *transform(): Job {
    yield { kind: "arrival", transfers: this.#receives.splice(0) };
    const { read, write } = this.routes;
    const [source, target] = [read.port, write.port];
    if (source === undefined || target === undefined) return;
    const before = this.#tileBuffers.read;
    const after = worksInPlace(source, target) ? before : this.#tileBufferFor(target);
    this.#tileBuffers.write = after;
    const input = before?.onDevice ?? this.#reach(source.placement, source.fragments[0].piece);
    const output = after?.onDevice ?? this.#reach(target.placement, target.fragments[0].piece);
    if (before?.onDevice !== before?.onHost) yield* this.#copyOverLink("read", source, before!);
    yield* this.pass.programFor(source, target).job([input, output], this.stream);
    if (after?.onDevice !== after?.onHost) yield* this.#copyOverLink("write", target, after!);
  }

  /** Writes the finished tile, or starts its pieces on their way to their owners. */
  *scatter(): Job {
    yield { kind: "wait", stream: this.stream };
    const { write } = this.routes;
    this.#incoming = this.#messageBufferFor(write);
    for (const message of write.messages) {
      this.#receive(message.peer, this.#memoryOf(write, message, this.#incoming));
    }
    this.#exchange(write);
  }

  /** Writes the pieces that other ranks have finished, and ends the round. */
  *finish(): Job {
    yield { kind: "arrival", transfers: this.#receives.splice(0) };
    const { messageMover, placement } = this.routes.write;
    if (this.#incoming !== undefined)
      messageMover.run(this.backings[placement.backing], this.#incoming);
    yield { kind: "arrival", transfers: this.#sends };
    this.release();
  }

  release(): void {
    this.#arena.release();
  }

  /** Fills or empties a tile buffer. Messages go first, to travel while this rank copies its own part. */
  #exchange({ direction, placement, port, ownMover }: Route): void {
    const tileBuffer = this.#tileBuffers[direction];
    if (tileBuffer === undefined) return;
    const floats = floatsIn(tileBuffer.onHost, placement.dtype);
    for (const { piece, start } of port!.fragments) {
      if (piece.owner === this.#rank) continue;
      const data = elementsOf(floats, placement.dtype, start, volumeOf(piece.box));
      if (direction === "read") this.#receive(piece.owner, data);
      else this.#send(piece.owner, data);
    }
    const mover = this.#isPinned(placement)
      ? ownMover.only((fragment) => this.#pinnedBlocks(placement, fragment) === undefined)
      : ownMover;
    mover.run(this.backings[placement.backing], floats);
  }

  /** Copies a tile buffer's fragments over the link between the host and a GPU. */
  *#copyOverLink(
    direction: Direction,
    { placement, fragments }: Port,
    { onDevice, onHost }: TileBuffer,
  ): Job {
    const bytes = bytesOf(placement.dtype);
    for (const fragment of fragments) {
      const whole = onHost.slice(fragment.start * bytes, volumeOf(fragment.piece.box) * bytes);
      const blocks = this.#pinnedBlocks(placement, fragment) ?? [{ start: 0, host: whole }];
      for (const { start, host, rows } of blocks) {
        const byteLength = rows === undefined ? host.byteLength : rows.count * rows.byteLength;
        const device = onDevice.slice((fragment.start + start) * bytes, byteLength);
        const [from, to] = direction === "read" ? [host, device] : [device, host];
        yield { kind: "copy", from, to, rows, stream: this.stream };
      }
    }
  }

  /** The copies that move a fragment, if it lies in pinned memory and they beat gathering it. */
  #pinnedBlocks(placement: Placement, { piece, stride }: Fragment): Block[] | undefined {
    if (piece.owner !== this.#rank || !this.#isPinned(placement)) return undefined;
    return blocksOf(this.backings[placement.backing] as FloatArray, placement.dtype, piece, stride);
  }

  #isPinned({ backing }: Placement): boolean {
    const { device, isOnDisk } = this.place;
    return isOnDisk !== true && device.isPinned?.(this.backings[backing] as FloatArray) === true;
  }

  /** The memory that a message is sent from, or received in. */
  #memoryOf({ placement }: Route, message: Message, buffer?: FloatArray): FloatArray {
    const count = volumeOf(message.piece.box);
    if (message.isDirect) return this.#reach(placement, message.piece, count);
    return elementsOf(buffer!, placement.dtype, message.start, count);
  }

  #messageBufferFor({ placement: { dtype }, bufferLength }: Route): FloatArray | undefined {
    if (bufferLength === 0) return undefined;
    return floatsIn(this.#borrow("pinned", bufferLength * bytesOf(dtype)), dtype);
  }

  #tileBufferFor(port: Port | undefined): TileBuffer | undefined {
    if (port === undefined || port.mode === "direct") return undefined;
    const onDevice = this.#borrow("device");
    const isApart = hasThreadGroups(this.place.device.target);
    return { onDevice, onHost: isApart ? this.#borrow("pinned") : onDevice };
  }

  /** Tile buffers are all of one size, so that the pool hands the same few round. */
  #borrow(place: "device" | "pinned", byteLength = this.pass.bufferBytes): DeviceMemory {
    return this.#arena.borrow(byteLength, { place, stream: this.stream });
  }

  /** A backing in memory, from a piece's first element on. */
  #reach({ backing, dtype }: Placement, { offset }: Piece, count = Infinity): FloatArray {
    return elementsOf(this.backings[backing] as FloatArray, dtype, offset, count);
  }

  #send(peer: number, data: FloatArray): void {
    this.#sends.push(this.channel!.send(peer, data));
  }

  #receive(peer: number, data: FloatArray): void {
    this.#receives.push(this.channel!.receive(peer, data));
  }
}

function floatsIn(memory: DeviceMemory, dtype: DType): FloatArray {
  return memory.view<FloatArray>(arrayClassOf(dtype));
}
