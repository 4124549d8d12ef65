import type { Communicator, Transfer } from "../../array/communicator.ts";
import type { Place } from "../../device/launch.ts";
import type { Block } from "../dense/block.ts";
import type { Workspace } from "../workspace.ts";

/** A block under way. It must be left alone until the message is finished. */
export interface Message {
  readonly transfers: Transfer[];
  readonly deliver?: () => Promise<void>;
}

/** Carries packed blocks between the devices of ranks. */
export class BlockTransport {
  /** Host copies of blocks, by offset and size, where the host cannot see the device's memory. */
  readonly #staging = new WeakMap<Place, Map<string, Uint32Array>>();

  constructor(
    private readonly workspace: Workspace,
    private readonly cluster: Communicator,
  ) {}

  async send(receivers: number[], block: Block): Promise<Message> {
    const data = this.#hostSideOf(block);
    if (!this.workspace.device.sharesHostMemory) await this.workspace.read(block, data);
    return { transfers: receivers.map((rank) => this.cluster.send(rank, data)) };
  }

  receive(rank: number, block: Block): Message {
    const data = this.#hostSideOf(block);
    const transfers = [this.cluster.receive(rank, data)];
    if (this.workspace.device.sharesHostMemory) return { transfers };
    return { transfers, deliver: () => this.workspace.write(block, data) };
  }

  async finish(messages: Message[]): Promise<void> {
    await this.workspace.arrive(messages.flatMap(({ transfers }) => transfers));
    for (const { deliver } of messages) await deliver?.();
  }

  #hostSideOf(block: Block): Uint32Array {
    if (this.workspace.device.sharesHostMemory) return this.workspace.view(block);
    const copies = this.#staging.get(block.place) ?? new Map<string, Uint32Array>();
    const key = `${block.offset},${block.size}`;
    const data = copies.get(key) ?? new Uint32Array(2 * block.size);
    this.#staging.set(block.place, copies.set(key, data));
    return data;
  }
}
