/** One trip of the whole array through the device, tile by tile. */
import { clamp } from "../../array/arithmetic.ts";
import type { Channel } from "../../array/communicator.ts";
import { bytesOf } from "../../array/dtype.ts";
import { sameShape } from "../../array/ndarray.ts";
import { Program, slot, type Job } from "../../device/index.ts";
import { tableBytesOf } from "../plan/lines.ts";
import { Traffic, type Itinerary } from "./itinerary.ts";
import type { Medium } from "./medium.ts";
import { stageLags, stages, type Pass, type Workplace } from "./planning.ts";
import type { Port } from "./port.ts";
import { Round } from "./round.ts";
import { Tiling, type TileSizes } from "./tiling.ts";

/** What a pass keeps between runs. It works out the rest afresh each time. */
const kept = { pieces: 2 ** 14, programs: 32, programBytes: 2 ** 24 };
/** About what a piece's route takes, and a program without its tables. */
const [bytesPerPiece, bytesPerProgram] = [2 ** 9, 2 ** 14];

export class TiledPass {
  readonly tiling: Tiling;
  readonly mailboxBytes: number;
  readonly #programs = new Map<string, Program>();
  /** The size of the first program, which has the largest tile. */
  #programBytes = 0;
  readonly #itineraries: Itinerary[] = [];
  #pieces = 0;

  constructor(
    readonly pass: Pass,
    private readonly place: Workplace,
    sizes: TileSizes,
  ) {
    this.tiling = new Tiling(pass, place.cluster?.size ?? 1, sizes);
    const dtypes = [pass.source.dtype, pass.target.dtype];
    this.mailboxBytes = this.tiling.tileSize * Math.max(...dtypes.map(bytesOf));
  }

  /** About the most that the pass keeps, judged by its first round. */
  get hostBytes(): number {
    const { read, write } = this.#itinerary(0);
    if (read.port !== undefined && write.port !== undefined) this.programFor(read.port, write.port);
    const pieces = Math.min(kept.pieces, this.tiling.rounds * (1 + read.size + write.size));
    return pieces * bytesPerPiece + this.#mostPrograms() * this.#programBytes;
  }

  *job(media: readonly Medium[], channel: Channel | undefined, onRound: () => void): Job {
    const lags = stageLags(this.place);
    const streams = lags.scatter - lags.transform + 1;
    const active = new Map<number, Round>();
    try {
      for (let step = 0; step < this.tiling.rounds + lags.land; step++) {
        if (step < this.tiling.rounds) {
          const itinerary = this.#itinerary(step);
          const round = new Round(this, itinerary, this.place, media, channel, step % streams);
          active.set(step, round);
          round.gather();
        }
        for (const stage of stages) {
          yield* active.get(step - lags[stage])?.[stage]() ?? [];
        }
        if (active.delete(step - lags.land)) onRound();
      }
    } finally {
      if (active.size > 0) yield { kind: "wait" };
      for (const round of active.values()) round.release();
    }
  }

  /** Whether the tile's output takes the place of its input. */
  worksInPlace(source: Port, target: Port): boolean {
    if (source.mode !== target.mode || source.mode === "scattered") return false;
    if (source.mode === "direct") return source.placement.medium === target.placement.medium;
    return source.dtype === target.dtype && sameShape(source.tile.shape, target.tile.shape);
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
    const result = this.worksInPlace(source, target) ? input.tile : output.tile;
    const transform = this.pass.launches(source.tile, input.tile, result);
    const program = new Program(device, slots, [
      ...input.launches,
      ...transform,
      ...output.launches,
    ]);
    this.#programBytes ||= bytesPerProgram + tableBytesOf(transform);
    if (this.#programs.size < this.#mostPrograms()) this.#programs.set(key, program);
    return program;
  }

  /** Even with large tables, there is room for a whole tile's program and those of the edges. */
  #mostPrograms(): number {
    const affordable = Math.floor(kept.programBytes / this.#programBytes);
    return Math.min(this.tiling.rounds, clamp(affordable, 4, kept.programs));
  }

  #itinerary(round: number): Itinerary {
    if (round < this.#itineraries.length) return this.#itineraries[round];
    const read = new Traffic("read", this.pass, this.tiling, this.place, round);
    const write = new Traffic("write", this.pass, this.tiling, this.place, round);
    if (this.#pieces < kept.pieces) {
      this.#itineraries.push({ read, write });
      this.#pieces += 1 + read.size + write.size;
    }
    return { read, write };
  }
}
