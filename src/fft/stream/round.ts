/** The journey of one tile: gathered, transformed on the device, and scattered. */
import { volumeOf } from "../../array/box.ts";
import type { Transfer } from "../../array/communicator.ts";
import { arrayClassOf, bytesOf, type DType, type FloatArray } from "../../array/dtype.ts";
import { Arena, type DeviceMemory, type Job } from "../../device/index.ts";
import { hasThreadGroups } from "../../kernel/index.ts";
import { blocksOf, type Block } from "./blocks.ts";
import type { Errand, Itinerary, Traffic } from "./itinerary.ts";
import { elementsOf, movePiece, type Direction, type Medium } from "./medium.ts";
import type { Piece, Placement } from "./placement.ts";
import type { Workplace } from "./planning.ts";
import type { Fragment, Port } from "./port.ts";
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
  readonly #buffers: Partial<Record<Direction, DeviceMemory>> = {};
  readonly #sends: Transfer[] = [];
  readonly #receives: Transfer[] = [];

  constructor(
    private readonly pass: TiledPass,
    private readonly itinerary: Itinerary,
    private readonly place: Workplace,
    private readonly media: readonly Medium[],
    private readonly stream: number,
  ) {
    this.#arena = new Arena(place.device);
    this.#rank = place.cluster?.rank ?? 0;
  }

  /** Reads this rank's pieces, and starts them on their way to whoever transforms them. */
  gather(): void {
    const { read } = this.itinerary;
    this.#mailboxes.read = this.#mailboxFor(read.port);
    for (const errand of read.errands) {
      const data = this.#messageOf(read, errand);
      if (!errand.isDirect) this.#move(read, errand, data);
      this.#send(errand.peer, data);
    }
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
    for (const errand of write.errands) this.#receive(errand.peer, this.#messageOf(write, errand));
    this.#exchange(write);
  }

  /** Writes the pieces that other ranks have finished, and ends the round. */
  *land(): Job {
    yield { kind: "arrival", transfers: this.#receives.splice(0) };
    const { write } = this.itinerary;
    for (const errand of write.errands) {
      if (!errand.isDirect) this.#move(write, errand, this.#messageOf(write, errand));
    }
    yield { kind: "arrival", transfers: this.#sends };
    this.release();
  }

  release(): void {
    this.#arena.release();
  }

  /** Fills or empties a mailbox. Messages go first, to travel while this rank copies its own part. */
  #exchange(traffic: Traffic): void {
    const { direction, placement, port } = traffic;
    const mailbox = this.#mailboxes[direction];
    if (mailbox === undefined) return;
    for (const fragment of port!.fragments) {
      const { owner } = fragment.piece;
      if (owner === this.#rank) continue;
      const data = packedIn(mailbox.onHost, placement.dtype, fragment);
      if (direction === "read") this.#receive(owner, data);
      else this.#send(owner, data);
    }
    for (const fragment of port!.fragments) {
      if (fragment.piece.owner !== this.#rank || this.#pinnedBlocks(placement, fragment)) continue;
      this.#move(traffic, fragment, packedIn(mailbox.onHost, placement.dtype, fragment));
    }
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
  #pinnedBlocks({ medium, dtype }: Placement, { piece, stride }: Fragment): Block[] | undefined {
    const { device, isOnDisk } = this.place;
    const array = this.media[medium] as FloatArray;
    if (piece.owner !== this.#rank || isOnDisk === true || device.isPinned?.(array) !== true)
      return;
    return blocksOf(array, dtype, piece, stride);
  }

  /** The memory that an errand is sent from, or received in. */
  #messageOf({ direction, placement, bufferLength }: Traffic, errand: Errand): FloatArray {
    const { piece, isDirect } = errand;
    if (isDirect) return this.#reach(placement, piece, volumeOf(piece.box));
    const byteLength = bufferLength * bytesOf(placement.dtype);
    const buffer = (this.#buffers[direction] ??= this.#borrow("pinned", byteLength));
    return packedIn(buffer, placement.dtype, errand);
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

  #move({ direction, placement }: Traffic, { piece, stride }: Fragment, data: FloatArray): void {
    const parcel = { data, dtype: placement.dtype, stride };
    movePiece(direction, this.media[placement.medium], piece, parcel, this.place.threads);
  }

  #send(peer: number, data: FloatArray): void {
    this.#sends.push(this.place.cluster!.send(peer, data));
  }

  #receive(peer: number, data: FloatArray): void {
    this.#receives.push(this.place.cluster!.receive(peer, data));
  }
}

function packedIn(memory: DeviceMemory, dtype: DType, { piece, start }: Fragment): FloatArray {
  const floats = memory.view<FloatArray>(arrayClassOf(dtype));
  return elementsOf(floats, dtype, start, volumeOf(piece.box));
}
