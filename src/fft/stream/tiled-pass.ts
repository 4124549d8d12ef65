/** One trip of the whole array through the device, tile by tile. */
import { BoundedCache } from "../../array/bounded-cache.ts";
import type { Channel } from "../../array/communicator.ts";
import { bytesOf } from "../../array/dtype.ts";
import { sameShape } from "../../array/ndarray.ts";
import { Program, slot, type Job } from "../../device/index.ts";
import { Traffic, type Itinerary } from "./itinerary.ts";
import type { Medium } from "./medium.ts";
import { stageLags, stages, type Pass, type Workplace } from "./planning.ts";
import type { Port } from "./port.ts";
import { Round } from "./round.ts";
import { Tiling, type TileSizes } from "./tiling.ts";

/** A pass that moves more pieces than this works out their ways afresh at each run. */
const rememberedPieces = 2 ** 14;

export class TiledPass {
  readonly tiling: Tiling;
  readonly mailboxBytes: number;
  readonly #programs = new BoundedCache<string, Program>(32);
  readonly #itineraries = new BoundedCache<number, Itinerary>(
    rememberedPieces,
    ({ read, write }) => 1 + read.size + write.size,
  );

  constructor(
    readonly pass: Pass,
    private readonly place: Workplace,
    sizes: TileSizes,
  ) {
    this.tiling = new Tiling(pass, place.cluster?.size ?? 1, sizes);
    const dtypes = [pass.source.dtype, pass.target.dtype];
    this.mailboxBytes = this.tiling.tileSize * Math.max(...dtypes.map(bytesOf));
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
    return this.#programs.obtain(key, () => {
      const slots = [slot("update"), slot("update")];
      const input = source.connect("read", slots[0], device.target, threads);
      const output = target.connect("write", slots[1], device.target, threads);
      const result = this.worksInPlace(source, target) ? input.tile : output.tile;
      const transform = this.pass.launches(source.tile, input.tile, result);
      return new Program(device, slots, [...input.launches, ...transform, ...output.launches]);
    });
  }

  #itinerary(round: number): Itinerary {
    return this.#itineraries.obtain(round, () => ({
      read: new Traffic("read", this.pass, this.tiling, this.place, round),
      write: new Traffic("write", this.pass, this.tiling, this.place, round),
    }));
  }
}
