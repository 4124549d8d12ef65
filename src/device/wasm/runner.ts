import { messageOf } from "../../array/errors.ts";
import type { Code } from "./code.ts";
import type { Heap } from "./heap.ts";
import { boards } from "./dispatcher.ts";
import type { Pacer } from "./pacer.ts";
import type { Platform } from "./platform.ts";
import type { Script } from "./script.ts";
import { kernelFailure, Team } from "./team.ts";

/** Runs a script that lies at `start`, with its local memory at `local`, on the threads at hand. */
export class Runner {
  readonly #team?: Team;

  constructor(
    private readonly platform: Platform,
    heap: Heap,
    private readonly code: Code,
    private readonly pacer: Pacer,
  ) {
    if (platform.hasSharedMemory) this.#team = new Team(platform, heap.memory, code);
  }

  run({ threads, words }: Script, start: number, local: number, usesHelpers = true): void {
    const { dispatcher } = this.code;
    const board =
      usesHelpers && threads > 1 && this.platform.mayBlock ? boards.caller : boards.none;
    if (board !== boards.none) this.#team?.muster(threads);
    try {
      if (dispatcher.run(start, start + 4 * words.length, local, board) === 1) return;
    } catch (error) {
      if (board !== boards.none) dispatcher.close(board);
      throw kernelFailure(messageOf(error));
    }
    throw kernelFailure("on another thread");
  }

  async runAsync(script: Script, start: number, local: number): Promise<void> {
    if (this.#team === undefined || !(await this.#team.canLead())) {
      return this.#runInSlices(script, start, local);
    }
    this.#team.muster(script.threads);
    await this.#team.runInBackground([start, start + script.words.byteLength, local]);
  }

  async #runInSlices({ dispatches }: Script, start: number, local: number): Promise<void> {
    try {
      for (const { byteOffset, groups } of dispatches) {
        await this.pacer.inSlices(groups, 1, (first, end) =>
          this.code.dispatcher.runGroups(start + byteOffset, first, end, local),
        );
      }
    } catch (error) {
      throw kernelFailure(messageOf(error));
    }
  }
}
