/** The worker threads: helpers that join any run, and one that leads asynchronous runs. */
import { DeviceError, messageOf } from "../../array/errors.ts";
import type { Code } from "./code.ts";
import { boards } from "./dispatcher.ts";
import type { Platform, Thread } from "./platform.ts";

/** The thread number of a run's leader. Helpers count from 1. */
const leader = 0;

/**
 * All that a worker does in JavaScript: it links what it is sent, then serves or runs. It is text
 * and not a file, so that it starts the same from source, from a package and from any bundle.
 */
const workerSource = `
let device, dispatcher, thread;
const instantiate = (module) => new WebAssembly.Instance(module, { device }).exports;

port.onmessage = ({ data: { setUp, changes = [], run } }) => {
  if (setUp) {
    ({ device, thread } = setUp);
    dispatcher = instantiate(setUp.dispatcherModule);
    device.entries = dispatcher.entries;
  }
  for (const [number, module] of changes) {
    device.entries.grow(Math.max(0, number + 1 - device.entries.length));
    device.entries.set(number, module && instantiate(module).entry);
  }
  if (thread !== ${leader}) serve();
  else if (run) port.postMessage(lead(run));
};

function serve() {
  for (;;) {
    try {
      return dispatcher.serve(thread);
    } catch {
      dispatcher.abandon();
    }
  }
}

function lead(run) {
  try {
    return dispatcher.run(...run, ${boards.background}) ? null : "on another thread";
  } catch (error) {
    dispatcher.close(${boards.background});
    return error.message;
  }
}
`;

/** The arguments of the dispatcher's `run`, but for the board. */
export type ScriptRange = readonly [dispatch: number, end: number, local: number];

export function kernelFailure(reason: string): DeviceError {
  return new DeviceError(`a kernel failed on the wasm device: ${reason}`);
}

/** Workers start when first wanted, and nothing waits for a helper: see dispatcher.ts. */
export class Team {
  readonly #threads: Thread[] = [];
  #helperCount = 0;
  /** The modules that the workers have, by their entries' numbers, and the size of their tables. */
  #sent = new Map<number, WebAssembly.Module>();
  #sentCount = 0;
  #leader?: Thread;
  #canLead?: Promise<boolean>;
  /** The leader answers in order. */
  readonly #awaited: ((failure: string | null) => void)[] = [];

  constructor(
    private readonly platform: Platform,
    private readonly memory: WebAssembly.Memory,
    private readonly code: Code,
  ) {}

  /** Sees to it that the workers have all the code, and that `threads` threads can share a run. */
  muster(threads: number): void {
    const { linked, count } = this.code;
    if (this.#sentCount < count) {
      const now = new Map([...linked].map(([number, { module }]) => [number, module]));
      const added = [...now].filter(([number]) => !this.#sent.has(number));
      const dropped = [...this.#sent.keys()].filter((number) => !now.has(number));
      const changes = [...added, ...dropped.map((number) => [number, null])];
      for (const thread of this.#threads) thread.post({ changes });
      [this.#sent, this.#sentCount] = [now, count];
    }
    while (this.#helperCount < threads - 1) this.#start(++this.#helperCount);
  }

  /** Whether a worker is there to lead runs. A page's or a process's policy may forbid workers. */
  canLead(): Promise<boolean> {
    if (this.#canLead === undefined) {
      this.#leader = this.#start(leader);
      this.#canLead = this.#ask([0, 0, 0]).then((failure) => failure === null);
    }
    return this.#canLead;
  }

  async runInBackground(run: ScriptRange): Promise<void> {
    const failure = await this.#ask(run);
    if (failure !== null) throw kernelFailure(failure);
  }

  #ask(run: ScriptRange): Promise<string | null> {
    if (this.#leader === undefined) return Promise.resolve("its worker has stopped");
    this.#leader.setAwaited(true);
    this.#leader.post({ run });
    return new Promise((settle) => this.#awaited.push(settle));
  }

  #answer(failure: string | null): void {
    this.#awaited.shift()?.(failure);
    this.#leader?.setAwaited(this.#awaited.length > 0);
  }

  #loseLeader(error: unknown): void {
    while (this.#awaited.length > 0) this.#answer(messageOf(error));
    this.#leader = undefined;
    this.#canLead = Promise.resolve(false);
  }

  #start(number: number): Thread | undefined {
    const { dispatcherModule } = this.code;
    try {
      const thread = this.platform.startThread(workerSource, {
        onMessage: (failure) => this.#answer(failure as string | null),
        onError: (error) => (number === leader ? this.#loseLeader(error) : undefined),
      });
      const setUp = { device: { memory: this.memory }, dispatcherModule, thread: number };
      thread.post({ setUp, changes: [...this.#sent] });
      this.#threads.push(thread);
      return thread;
    } catch {
      // The threads that exist do its part.
      return undefined;
    }
  }
}
