/** One trip of the whole array through the device, tile by tile. */
import { clamp } from "../../array/arithmetic.ts";
import { ranksOf, type Channel } from "../../array/communicator.ts";
import { bytesOf } from "../../array/dtype.ts";
import { Program, slot, type Job } from "../../device/index.ts";
import { Route, type Routes } from "./routes.ts";
import type { Backing } from "./mover.ts";
import { phaseLags, phases, type StreamPass, type Workplace } from "./planning.ts";
import { worksInPlace, type Port } from "./port.ts";
import { Round, type TilePrograms } from "./round.ts";
import { Tiling, type TileSizes } from "./tiling.ts";

/** What a pass keeps between runs. It works out the rest afresh each time. */
const kept = { pieces: 2 ** 14, programs: 32, programBytes: 2 ** 24 };
/** About what a piece's route takes. */
const bytesPerPiece = 2 ** 9;

export class PassRunner implements TilePrograms {
  readonly tiling: Tiling;
  readonly bufferBytes: number;
  readonly #programs = new Map<string, Program>();
  /** The size of the first program, which has the largest tile. */
  #programBytes = 0;
  readonly #keptRoutes: Routes[] = [];
  #pieces = 0;

  constructor(
    readonly pass: StreamPass,
    private readonly place: Workplace,
    sizes: TileSizes,
  ) {
    this.tiling = new Tiling(pass, ranksOf(place.cluster).size, sizes);
    const dtypes = [pass.source.dtype, pass.target.dtype];
    this.bufferBytes = this.tiling.tileSize * Math.max(...dtypes.map(bytesOf));
  }

  /** About the most that the pass keeps, judged by its first round. */
  get hostBytes(): number {
    const { read, write } = this.#routes(0);
    if (read.port !== undefined && write.port !== undefined) this.programFor(read.port, write.port);
    const pieces = Math.min(kept.pieces, this.tiling.rounds * (1 + read.size + write.size));
    return pieces * bytesPerPiece + this.#mostPrograms() * this.#programBytes;
  }

  *job(backings: readonly Backing[], channel: Channel | undefined, onRound: () => void): Job {
    const lags = phaseLags(this.place);
    const streams = lags.scatter - lags.transform + 1;
    const active = new Map<number, Round>();
    try {
      for (let step = 0; step < this.tiling.rounds + lags.finish; step++) {
        if (step < this.tiling.rounds) {
          const routes = this.#routes(step);
          const round = new Round(this, routes, this.place, backings, channel, step % streams);
          active.set(step, round);
          round.gather();
        }
        for (const phase of phases) {
          yield* active.get(step - lags[phase])?.[phase]() ?? [];
        }
        if (active.delete(step - lags.finish)) onRound();
      }
    } finally {
      if (active.size > 0) yield { kind: "wait" };
      for (const round of active.values()) round.release();
    }
  }

  programFor(source: Port, target: Port): Program {
    const { device, threads } = this.place;
    const position = this.pass.usesPosition === true ? source.tile.start : [];
    const key = `${position.join()}${source.signature}${target.signature}`;
    const known = this.#programs.get(key);
    if (known !== undefined) return known;

    const slots = [slot("update"), slot("update")];
    const input = source.connect("read", slots[0], device.target, threads);
    const output = target.connect("write", slots[1], device.target, threads);
    const result = worksInPlace(source, target) ? input.tile : output.tile;
    const transform = this.pass.launches(source.tile, input.tile, result);
    const launches = [...input.launches, ...transform, ...output.launches];
    const program = new Program(device, slots, launches);
    this.#programBytes ||= program.hostBytes;
    if (this.#programs.size < this.#mostPrograms()) this.#programs.set(key, program);
    return program;
  }

  /** Even with large tables, there is room for a whole tile's program and those of the edges. */
  #mostPrograms(): number {
    const affordable = Math.floor(kept.programBytes / this.#programBytes);
    return Math.min(this.tiling.rounds, clamp(affordable, 4, kept.programs));
  }

  #routes(round: number): Routes {
    if (round < this.#keptRoutes.length) return this.#keptRoutes[round];
    const read = new Route("read", this.pass, this.tiling, this.place, round);
    const write = new Route("write", this.pass, this.tiling, this.place, round);
    if (this.#pieces < kept.pieces) {
      this.#keptRoutes.push({ read, write });
      this.#pieces += 1 + read.size + write.size;
    }
    return { read, write };
  }
}
