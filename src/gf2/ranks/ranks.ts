import { sum } from "../../array/arithmetic.ts";
import { ranksOf, type Communicator } from "../../array/communicator.ts";

/** The ranks that share a computation, or one process on its own. Every method is collective. */
export class Ranks {
  readonly rank: number;
  readonly size: number;

  constructor(readonly cluster?: Communicator) {
    ({ rank: this.rank, size: this.size } = ranksOf(cluster));
  }

  /** Rank 0 does what is not shared out: the final elimination and the checkpoints. */
  get isRoot(): boolean {
    return this.rank === 0;
  }

  /** Every rank's number. */
  each(mine: number): number[] {
    return [...(this.cluster?.allGather(Float64Array.of(mine)) ?? [mine])];
  }

  /** The sum of the numbers of the ranks before this one, and that of all. */
  prefixSum(mine: number): { before: number; total: number } {
    const all = this.each(mine);

    return { before: sum(all.slice(0, this.rank)), total: sum(all) };
  }

  /** The array of rank `from`. What the others give is ignored. */
  broadcast(data: Uint32Array | undefined, from = 0): Uint32Array {
    const length = this.each(data?.length ?? 0)[from];
    const shared = this.rank === from && data !== undefined ? data : new Uint32Array(length);
    this.cluster?.broadcast(shared, from);
    return shared;
  }

  /** The root's value, which is plain data. */
  agree<T>(value: T): T {
    if (this.size === 1) return value;
    const text = Uint32Array.from(new TextEncoder().encode(JSON.stringify({ value })));
    const bytes = Uint8Array.from(this.broadcast(text));
    return (JSON.parse(new TextDecoder().decode(bytes)) as { value: T }).value;
  }

  /** Hands the root each rank's array in turn. They are equally long. Only the first `count` ranks call it. */
  gather(
    mine: Uint32Array,
    take: (part: Uint32Array, rank: number) => void,
    count = this.size,
  ): void {
    if (!this.isRoot) return this.cluster?.send(0, mine).wait();
    take(mine, 0);
    const part = new Uint32Array(count > 1 ? mine.length : 0);
    for (let rank = 1; rank < count; rank++) {
      this.cluster?.receive(rank, part).wait();
      take(part, rank);
    }
  }

  /** This rank's array of `length`, which the root makes with `partOf`. Only the first `count` ranks call it. */
  scatter(length: number, partOf: (rank: number) => Uint32Array, count = this.size): Uint32Array {
    if (this.isRoot) {
      for (let rank = 1; rank < count; rank++) this.cluster?.send(rank, partOf(rank)).wait();
      return partOf(0);
    }
    const mine = new Uint32Array(length);
    this.cluster?.receive(0, mine).wait();
    return mine;
  }

  /** Combines all ranks' arrays element by element, in place. */
  reduce(mine: Uint32Array, combine: (a: number, b: number) => number): Uint32Array {
    this.gather(mine, (part, rank) => {
      if (rank > 0) for (let i = 0; i < mine.length; i++) mine[i] = combine(mine[i], part[i]);
    });
    this.cluster?.broadcast(mine, 0);
    return mine;
  }

  /** All ranks' arrays, one after another. */
  concatenate(mine: Uint32Array): Uint32Array {
    if (this.size === 1) return mine;
    const whole = new Uint32Array(this.prefixSum(mine.length).total);
    for (let rank = 0, end = 0; rank < this.size; rank++) {
      const part = this.broadcast(mine, rank);
      whole.set(part, end);
      end += part.length;
    }
    return whole;
  }

  /** Sends each rank the arrays made for it, and returns those made for this one, by sender. */
  allToAll(messageFor: (rank: number) => Uint32Array[]): Uint32Array[][] {
    const { cluster, rank, size } = this;
    const received: Uint32Array[][] = [];
    received[rank] = messageFor(rank);
    for (let shift = 1; shift < size && cluster !== undefined; shift++) {
      const [to, from] = [(rank + shift) % size, (rank - shift + size) % size];
      const arrays = messageFor(to);
      const lengths = Uint32Array.from(arrays, ({ length }) => length);
      const sent = [Uint32Array.of(arrays.length), lengths, ...arrays];
      const sending = sent.map((array) => cluster.send(to, array));
      const receive = (length: number): Uint32Array => {
        const array = new Uint32Array(length);
        cluster.receive(from, array).wait();
        return array;
      };
      received[from] = Array.from(receive(receive(1)[0]), receive);
      for (const transfer of sending) transfer.wait();
    }
    return received;
  }
}

export const xor = (a: number, b: number): number => a ^ b;
export const add = (a: number, b: number): number => a + b;
