/** One trip of the whole array through the device, tile by tile. */
import { BoundedCache } from "../../array/bounded-cache.ts";
import type { Box } from "../../array/box.ts";
import { bytesOf, type DType } from "../../array/dtype.ts";
import { sameShape } from "../../array/ndarray.ts";
import { Program, slot, type Job, type Launch, type StridedPlace } from "../../device/index.ts";
import { hasThreadGroups } from "../../kernel/index.ts";
import { isInMemory, type Medium } from "./medium.ts";
import type { Placement } from "./placement.ts";
import { Port } from "./port.ts";
import { Round, type Workplace } from "./round.ts";
import { Tiling, type Geometry, type TileSizes } from "./tiling.ts";

export interface Pass extends Geometry {
  readonly title: string;
  /** What the launches take and give. Pieces are converted if their own dtype differs. */
  readonly dtypes: readonly [input: DType, output: DType];
  /** Whether the launches depend on where a tile starts, and not only on its shape. */
  readonly usesPosition?: boolean;
  /** `tile` is in the source's indices. The output is the input, or apart from it. */
  launches(tile: Box, input: StridedPlace, output: StridedPlace): Launch[];
}

/**
 * How many rounds each stage runs behind `gather`. Messages get a round in which to arrive, and a
 * GPU has three tiles at once: one coming in, one under its kernels and one going out.
 */
export function stageLags({
  device,
  cluster,
}: Workplace): Record<"transform" | "scatter" | "land" | "retire", number> {
  const network = cluster === undefined ? 0 : 1;
  const link = hasThreadGroups(device.target) ? 2 : 0;
  return {
    transform: network,
    scatter: network + link,
    land: 2 * network + link,
    retire: 3 * network + link,
  };
}

export class TiledPass {
  readonly source: Placement;
  readonly target: Placement;
  readonly tiling: Tiling;
  readonly mailboxBytes: number;
  readonly #programs = new BoundedCache<string, Program>(32);

  constructor(
    readonly pass: Pass,
    private readonly place: Workplace,
    sizes: TileSizes,
  ) {
    ({ source: this.source, target: this.target } = pass);
    this.tiling = new Tiling(pass, place.cluster?.size ?? 1, sizes);
    const dtypes = [this.source.dtype, this.target.dtype];
    this.mailboxBytes = this.tiling.tileSize * Math.max(...dtypes.map(bytesOf));
  }

  *job(media: readonly Medium[], onRound: () => void): Job {
    const lags = stageLags(this.place);
    const streams = lags.scatter - lags.transform + 1;
    const active = new Map<number, Round>();
    try {
      for (let step = 0; step < this.tiling.rounds + lags.retire; step++) {
        if (step < this.tiling.rounds) {
          active.set(step, new Round(this, this.place, media, step, step % streams));
          active.get(step)!.gather();
        }
        for (const stage of ["transform", "scatter", "land", "retire"] as const) {
          yield* active.get(step - lags[stage])?.[stage]() ?? [];
        }
        if (active.delete(step - lags.retire)) onRound();
      }
    } finally {
      if (active.size > 0) yield { kind: "wait" };
      for (const round of active.values()) round.release();
    }
  }

  /** The two ends of this rank's tile in a round. */
  portsOf(round: number, media: readonly Medium[]): [source: Port, target: Port] | undefined {
    const { device, cluster } = this.place;
    const rank = cluster?.rank ?? 0;
    const [source, target] = [this.source, this.target].map((placement, side) => {
      const tile = this.tiling.tileOf(rank, round, placement);
      if (tile === undefined) return undefined;
      const isShared = device.sharesHostMemory && isInMemory(media[placement.medium]);
      return new Port(placement, tile, this.pass.dtypes[side], {
        isReachable: ({ owner }) => isShared && owner === rank,
        keepsOrder: cluster === undefined,
      });
    });
    return source === undefined || target === undefined ? undefined : [source, target];
  }

  /** Whether the tile's output takes the place of its input. */
  worksInPlace(source: Port, target: Port): boolean {
    if (source.mode !== target.mode || source.mode === "scattered") return false;
    if (source.mode === "direct") return this.source.medium === this.target.medium;
    return source.dtype === target.dtype && sameShape(source.tile.shape, target.tile.shape);
  }

  programFor(source: Port, target: Port): Program {
    const { device, threads } = this.place;
    const position = this.pass.usesPosition === true ? source.tile.start : [];
    const key = JSON.stringify([position, source.signature, target.signature]);
    return this.#programs.obtain(key, () => {
      const slots = [slot("update"), slot("update")];
      const input = source.connect("read", slots[0], device.target, threads);
      const output = target.connect("write", slots[1], device.target, threads);
      const result = this.worksInPlace(source, target) ? input.tile : output.tile;
      const transform = this.pass.launches(source.tile, input.tile, result);
      return new Program(device, slots, [...input.launches, ...transform, ...output.launches]);
    });
  }
}
