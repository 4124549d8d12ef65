/** Waiting for a GPU, written once for callers that block and callers that poll. */
import { setImmediate, setTimeout } from "node:timers/promises";
import type { Event } from "./driver.ts";

/** Host work that yields each fence which must be passed before it can go on. */
export type Waiting<Result = void> = Generator<Fence, Result, void>;

/** A point in a stream. Any number of callers may wait for it; its event is released once. */
export class Fence {
  #event?: Event;

  constructor(event: Event) {
    this.#event = event;
  }

  isPassed(): boolean {
    if (this.#event?.hasHappened() === true) this.#release();
    return this.#event === undefined;
  }

  wait(): void {
    this.#event?.wait();
    this.#release();
  }

  #release(): void {
    this.#event?.release();
    this.#event = undefined;
  }
}

/** A timer takes a millisecond at least, so shorter waits spin on the event loop. */
const spinMilliseconds = 2;

/** Polls, since a context belongs to this thread and koffi's asynchronous calls run on others. */
export async function poll(fence: Fence): Promise<void> {
  const start = performance.now();
  do await (performance.now() - start < spinMilliseconds ? setImmediate() : setTimeout(1));
  while (!fence.isPassed());
}
