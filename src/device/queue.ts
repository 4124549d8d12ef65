/** Lets only so many tasks be under way. The others start in the order in which they came. */
export class Queue {
  readonly #waiting = new Set<() => void>();

  constructor(private room: number) {}

  /** With room, the task starts before this returns. */
  async run<Result>(task: () => Promise<Result>): Promise<Result> {
    if (this.room > 0) this.room--;
    else await new Promise<void>((start) => this.#waiting.add(start));
    try {
      return await task();
    } finally {
      const [next] = this.#waiting;
      if (this.#waiting.delete(next)) next();
      else this.room++;
    }
  }
}
