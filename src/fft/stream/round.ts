/** The journey of one tile: gathered, transformed on the device, and scattered. */
import { volumeOf } from "../../array/box.ts";
import type { Channel, Transfer } from "../../array/communicator.ts";
import { arrayClassOf, bytesOf, type DType, type FloatArray } from "../../array/dtype.ts";
import { Arena, type DeviceMemory, type Job } from "../../device/index.ts";
import { hasThreadGroups } from "../../kernel/index.ts";
import { blocksOf, type Block } from "./blocks.ts";
import type { Errand, Itinerary, Traffic } from "./itinerary.ts";
import { elementsOf, type Direction, type Fragment, type Medium } from "./medium.ts";
import type { Piece, Placement } from "./placement.ts";
import type { Workplace } from "./planning.ts";
import type { Port } from "./port.ts";
import type { TiledPass } from "./tiled-pass.ts";

/** A port's fragments on the device, and on the host. On a CPU the two are the same memory. */
interface Mailbox {
  readonly onDevice: DeviceMemory;
  readonly onHost: DeviceMemory;
}

/**
 * One round of a pass on one rank: its own tile, if it has one, and its pieces of the others'. The
 * four stages run in order, but stages of other rounds come between them. Every rank keeps to the
 * same order of stages, so messages match.
 */
export class Round {
  readonly #arena: Arena;
  readonly #rank: number;
  readonly #mailboxes: Partial<Record<Direction, Mailbox>> = {};
  #landing?: FloatArray;
  readonly #sends: Transfer[] = [];
  readonly #receives: Transfer[] = [];

  constructor(
    private readonly pass: TiledPass,
    private readonly itinerary: Itinerary,
    private readonly place: Workplace,
    private readonly media: readonly Medium[],
    private readonly channel: Channel | undefined,
    private readonly stream: number,
  ) {
    this.#arena = new Arena(place.device);
    this.#rank = place.cluster?.rank ?? 0;
  }

  /** Reads this rank's pieces, and starts them on their way to whoever transforms them. */
  gather(): void {
    const { read } = this.itinerary;
    this.#mailboxes.read = this.#mailboxFor(read.port);
    const buffer = this.#bufferFor(read);
    if (buffer !== undefined) read.errandMover.run(this.media[read.placement.medium], buffer);
    for (const errand of read.errands)
      this.#send(errand.peer, this.#messageOf(read, errand, buffer));
    this.#exchange(read);
  }

  *transform(): Job {
    yield { kind: "arrival", transfers: this.#receives.splice(0) };
    const { read, write } = this.itinerary;
    const [source, target] = [read.port, write.port];
    if (source === undefined || target === undefined) return;
    const inbox = this.#mailboxes.read;
    const outbox = this.pass.worksInPlace(source, target) ? inbox : this.#mailboxFor(target);
    this.#mailboxes.write = outbox;
    const input = inbox?.onDevice ?? this.#reach(source.placement, source.fragments[0].piece);
    const output = outbox?.onDevice ?? this.#reach(target.placement, target.fragments[0].piece);
    if (inbox?.onDevice !== inbox?.onHost) yield* this.#cross("read", source, inbox!);
    yield* this.pass.programFor(source, target).job([input, output], this.stream);
    if (outbox?.onDevice !== outbox?.onHost) yield* this.#cross("write", target, outbox!);
  }

  /** Writes the finished tile, or starts its pieces on their way to their owners. */
  *scatter(): Job {
    yield { kind: "wait", stream: this.stream };
    const { write } = this.itinerary;
    this.#landing = this.#bufferFor(write);
    for (const errand of write.errands) {
      this.#receive(errand.peer, this.#messageOf(write, errand, this.#landing));
    }
    this.#exchange(write);
  }

  /** Writes the pieces that other ranks have finished, and ends the round. */
  *land(): Job {
    yield { kind: "arrival", transfers: this.#receives.splice(0) };
    const { errandMover, placement } = this.itinerary.write;
    if (this.#landing !== undefined) errandMover.run(this.media[placement.medium], this.#landing);
    yield { kind: "arrival", transfers: this.#sends };
    this.release();
  }

  release(): void {
    this.#arena.release();
  }

  /** Fills or empties a mailbox. Messages go first, to travel while this rank copies its own part. */
  #exchange({ direction, placement, port, ownMover }: Traffic): void {
    const mailbox = this.#mailboxes[direction];
    if (mailbox === undefined) return;
    const floats = floatsIn(mailbox.onHost, placement.dtype);
    for (const { piece, start } of port!.fragments) {
      if (piece.owner === this.#rank) continue;
      const data = elementsOf(floats, placement.dtype, start, volumeOf(piece.box));
      if (direction === "read") this.#receive(piece.owner, data);
      else this.#send(piece.owner, data);
    }
    const mover = this.#isPinned(placement)
      ? ownMover.only((fragment) => this.#pinnedBlocks(placement, fragment) === undefined)
      : ownMover;
    mover.run(this.media[placement.medium], floats);
  }

  /** Copies a mailbox's fragments over the link between the host and a GPU. */
  *#cross(
    direction: Direction,
    { placement, fragments }: Port,
    { onDevice, onHost }: Mailbox,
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
    return blocksOf(this.media[placement.medium] as FloatArray, placement.dtype, piece, stride);
  }

  #isPinned({ medium }: Placement): boolean {
    const { device, isOnDisk } = this.place;
    return isOnDisk !== true && device.isPinned?.(this.media[medium] as FloatArray) === true;
  }

  /** The memory that an errand is sent from, or received in. */
  #messageOf({ placement }: Traffic, errand: Errand, buffer?: FloatArray): FloatArray {
    const count = volumeOf(errand.piece.box);
    if (errand.isDirect) return this.#reach(placement, errand.piece, count);
    return elementsOf(buffer!, placement.dtype, errand.start, count);
  }

  #bufferFor({ placement: { dtype }, bufferLength }: Traffic): FloatArray | undefined {
    if (bufferLength === 0) return undefined;
    return floatsIn(this.#borrow("pinned", bufferLength * bytesOf(dtype)), dtype);
  }

  #mailboxFor(port: Port | undefined): Mailbox | undefined {
    if (port === undefined || port.mode === "direct") return undefined;
    const onDevice = this.#borrow("device");
    const isApart = hasThreadGroups(this.place.device.target);
    return { onDevice, onHost: isApart ? this.#borrow("pinned") : onDevice };
  }

  /** Mailboxes are all of one size, so that the pool hands the same few round. */
  #borrow(place: "device" | "pinned", byteLength = this.pass.mailboxBytes): DeviceMemory {
    const terms = { place, stream: this.stream };
    return this.#arena.borrow(byteLength, terms);
  }

  /** A medium in memory, from a piece's first element on. */
  #reach({ medium, dtype }: Placement, { offset }: Piece, count = Infinity): FloatArray {
    return elementsOf(this.media[medium] as FloatArray, dtype, offset, count);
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
