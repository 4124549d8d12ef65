/** Half a frame: an animation on the same thread keeps moving. */
const turnMilliseconds = 8;

/** Lets asynchronous work that must run on this thread take turns with the event loop. */
export class Pacer {
  #turnEnd = 0;

  /** Calls `work` on ranges that cover 0 to `count`, each as long as fits in a part of a turn. */
  async inSlices(
    count: number,
    leastLength: number,
    work: (first: number, end: number) => void,
  ): Promise<void> {
    let length = leastLength;
    for (let first = 0; first < count;) {
      if (performance.now() > this.#turnEnd) {
        await nextTask();
        this.#turnEnd = performance.now() + turnMilliseconds;
      }
      const [start, end] = [performance.now(), Math.min(first + length, count)];
      work(first, end);
      if (performance.now() - start < turnMilliseconds / 8) length *= 2;
      first = end;
    }
  }
}

/** A message, because browsers delay timers by 4 ms, and by a second in a hidden tab. */
function nextTask(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resume) => {
    port1.onmessage = () => {
      port1.close();
      resume();
    };
    port2.postMessage(null);
  });
}
