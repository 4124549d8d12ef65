/** The journey of one tile: gathered, transformed on the device, and scattered. */
import { volumeOf } from "../../array/box.ts";
import type { Communicator, Transfer } from "../../array/communicator.ts";
import { arrayClassOf, bytesOf, type FloatArray } from "../../array/dtype.ts";
import { packedStride } from "../../array/ndarray.ts";
import { Arena, type Device, type DeviceMemory, type Job } from "../../device/index.ts";
import { hasThreadGroups } from "../../kernel/index.ts";
import { blocksOf, type Block } from "./blocks.ts";
import { elementsOf, isInMemory, movePiece, type Medium, type Parcel } from "./medium.ts";
import type { Piece, Placement } from "./placement.ts";
import type { Fragment, Port } from "./port.ts";
import type { TiledPass } from "./tiled-pass.ts";

export interface Workplace {
  readonly device: Device;
  readonly threads: number;
  readonly cluster?: Communicator;
}

/** A port's fragments on the device, and on the host. On a CPU the two are the same memory. */
interface Mailbox {
  readonly port: Port;
  readonly onDevice: DeviceMemory;
  readonly onHost: DeviceMemory;
}

/** A piece of this rank's that lies in another rank's tile. */
interface Errand {
  readonly peer: number;
  readonly piece: Piece;
  readonly parcel: Parcel;
}

/**
 * One round of a pass on one rank: its own tile, if it has one, and its pieces of the others'. The
 * five stages run in order, but stages of other rounds come between them. Every rank keeps to the
 * same order of stages, so messages match.
 */
export class Round {
  readonly #arena: Arena;
  readonly #rank: number;
  readonly #ports?: readonly [source: Port, target: Port];
  #inbox?: Mailbox;
  #outbox?: Mailbox;
  readonly #transfers: Record<"send" | "receive", Transfer[]> = { send: [], receive: [] };
  #arriving: Errand[] = [];

  constructor(
    private readonly pass: TiledPass,
    private readonly place: Workplace,
    private readonly media: readonly Medium[],
    private readonly number: number,
    private readonly stream: number,
  ) {
    this.#arena = new Arena(place.device);
    this.#rank = place.cluster?.rank ?? 0;
    this.#ports = pass.portsOf(number, media);
  }

  /** Reads this rank's pieces, and starts them on their way to whoever transforms them. */
  gather(): void {
    const { cluster } = this.place;
    const { source } = this.pass;
    if (this.#ports !== undefined) this.#inbox = this.#mailboxFor(this.#ports[0]);
    for (const { peer, piece, parcel } of this.#errands(source)) {
      this.#move("read", source, piece, parcel);
      this.#transfers.send.push(cluster!.send(peer, parcel.data));
    }
    if (this.#inbox !== undefined) this.#exchange("read", this.#inbox);
  }

  *transform(): Job {
    yield { kind: "arrival", transfers: this.#transfers.receive.splice(0) };
    if (this.#ports === undefined) return;
    const [source, target] = this.#ports;
    const inPlace = this.pass.worksInPlace(source, target);
    const inbox = this.#inbox;
    this.#outbox =
      inPlace && inbox !== undefined ? { ...inbox, port: target } : this.#mailboxFor(target);
    const input = inbox?.onDevice ?? this.#reach(source);
    const output = this.#outbox?.onDevice ?? this.#reach(target);
    if (inbox !== undefined) yield* this.#cross("read", inbox);
    yield* this.pass.programFor(source, target).job([input, output], this.stream);
    if (this.#outbox !== undefined) yield* this.#cross("write", this.#outbox);
  }

  /** Writes the finished tile, or starts its pieces on their way to their owners. */
  *scatter(): Job {
    yield { kind: "wait", stream: this.stream };
    this.#arriving = this.#errands(this.pass.target);
    for (const { peer, parcel } of this.#arriving) {
      this.#transfers.receive.push(this.place.cluster!.receive(peer, parcel.data));
    }
    if (this.#outbox !== undefined) this.#exchange("write", this.#outbox);
  }

  /** Writes the pieces that other ranks have finished. */
  *land(): Job {
    yield { kind: "arrival", transfers: this.#transfers.receive.splice(0) };
    for (const { piece, parcel } of this.#arriving)
      this.#move("write", this.pass.target, piece, parcel);
  }

  /** A send ends only when its peer takes it, so waiting for one any sooner would tie their paces. */
  *retire(): Job {
    yield { kind: "arrival", transfers: this.#transfers.send };
    this.release();
  }

  release(): void {
    this.#arena.release();
  }

  /** Messages go first, so that they travel while this rank copies its own fragments. */
  #exchange(direction: "read" | "write", { port, onHost }: Mailbox): void {
    const post = direction === "read" ? "receive" : "send";
    const parcelOf = (fragment: Fragment): Parcel => parcelIn(onHost, port.placement, fragment);
    for (const fragment of port.fragments.filter(({ piece }) => piece.owner !== this.#rank)) {
      this.#transfers[post].push(
        this.place.cluster![post](fragment.piece.owner, parcelOf(fragment).data),
      );
    }
    for (const fragment of port.fragments.filter(({ piece }) => piece.owner === this.#rank)) {
      if (this.#directBlocks(port, fragment) !== undefined) continue;
      this.#move(direction, port.placement, fragment.piece, parcelOf(fragment));
    }
  }

  /** Copies a mailbox's fragments over the link between the host and a GPU. */
  *#cross(direction: "read" | "write", { port, onDevice, onHost }: Mailbox): Job {
    if (onDevice === onHost) return;
    const bytes = bytesOf(port.placement.dtype);
    for (const fragment of port.fragments) {
      const whole = onHost.slice(fragment.start * bytes, volumeOf(fragment.piece.box) * bytes);
      const blocks = this.#directBlocks(port, fragment) ?? [{ start: 0, host: whole }];
      for (const { start, host, rows } of blocks) {
        const byteLength = rows === undefined ? host.byteLength : rows.count * rows.byteLength;
        const device = onDevice.slice((fragment.start + start) * bytes, byteLength);
        const [from, to] = direction === "read" ? [host, device] : [device, host];
        yield { kind: "copy", from, to, rows, stream: this.stream };
      }
    }
  }

  /** The copies that move a fragment, if it lies in pinned memory and they beat gathering it. */
  #directBlocks({ placement }: Port, { piece, stride }: Fragment): Block[] | undefined {
    const medium = this.media[placement.medium];
    const isOwn = piece.owner === this.#rank && isInMemory(medium);
    if (!isOwn || this.place.device.isPinned?.(medium) !== true) return undefined;
    return blocksOf(medium, placement.dtype, piece, stride);
  }

  #errands(placement: Placement): Errand[] {
    const { cluster } = this.place;
    const errands: { peer: number; piece: Piece; start: number }[] = [];
    let count = 0;
    for (let peer = 0; peer < (cluster?.size ?? 0); peer++) {
      const tile =
        peer === this.#rank ? undefined : this.pass.tiling.tileOf(peer, this.number, placement);
      for (const piece of tile === undefined ? [] : placement.within(tile, this.#rank)) {
        errands.push({ peer, piece, start: count });
        count += volumeOf(piece.box);
      }
    }
    if (count === 0) return [];
    const memory = this.#borrow(count * bytesOf(placement.dtype), "pinned");
    return errands.map(({ peer, piece, start }) => {
      const fragment = { piece, start, stride: packedStride(piece.box.shape) };
      return { peer, piece, parcel: parcelIn(memory, placement, fragment) };
    });
  }

  #mailboxFor(port: Port): Mailbox | undefined {
    if (port.mode === "direct") return undefined;
    const onDevice = this.#borrow(0, "device");
    const isApart = hasThreadGroups(this.place.device.target);
    return { port, onDevice, onHost: isApart ? this.#borrow(0, "pinned") : onDevice };
  }

  /** Loans are all of one size where they can be, so that the pool hands the same few round. */
  #borrow(byteLength: number, place: "device" | "pinned"): DeviceMemory {
    const terms = { place, stream: this.stream };
    return this.#arena.borrow(Math.max(byteLength, this.pass.mailboxBytes), terms);
  }

  /** The medium of a direct port, from the tile's first element on. */
  #reach({ placement, fragments: [{ piece }] }: Port): FloatArray {
    return elementsOf(
      this.media[placement.medium] as FloatArray,
      placement.dtype,
      piece.offset,
      Infinity,
    );
  }

  #move(direction: "read" | "write", { medium }: Placement, piece: Piece, parcel: Parcel): void {
    movePiece(direction, this.media[medium], piece, parcel, this.place.threads);
  }
}

function parcelIn(
  memory: DeviceMemory,
  { dtype }: Placement,
  { piece, start, stride }: Fragment,
): Parcel {
  const floats = memory.view<FloatArray>(arrayClassOf(dtype));
  return { data: elementsOf(floats, dtype, start, volumeOf(piece.box)), dtype, stride };
}
