/** Cuts a pass into tiles, each whole along the transformed axes, and deals them to the ranks. */
import { ceilDiv, product, tabulate } from "../../array/arithmetic.ts";
import { intersect, volumeOf, wholeBox, type Box } from "../../array/box.ts";
import { shareOf } from "../../array/communicator.ts";
import type { Placement } from "./placement.ts";

/** What tiling needs to know of a pass. The two shapes differ along `axes` only. */
export interface Geometry {
  readonly source: Placement;
  readonly target: Placement;
  readonly axes: readonly number[];
}

/** Sizes in elements. A tile grows until it is both `preferred` and made of runs this long. */
export interface TileSizes {
  readonly limit: number;
  readonly preferred: number;
  readonly run: number;
}

/** A part of the other axes, and the ranks that share the work on it. */
interface Section {
  readonly box: Box;
  readonly ranks: readonly number[];
}

/** One rank's run of the tiles of a section. */
interface Share {
  readonly section: Box;
  readonly tile: readonly number[];
  readonly start: number;
  readonly end: number;
}

export class Tiling {
  /** Every rank takes part in each round, since the others may need what it holds. */
  readonly rounds: number;
  /** Elements in the largest tile. */
  readonly tileSize: number = 0;
  readonly #shares: Share[][];

  constructor(
    private readonly geometry: Geometry,
    ranks: number,
    sizes: TileSizes,
  ) {
    this.#shares = tabulate(ranks, () => []);
    for (const { box, ranks: workers } of sectionsOf(geometry, ranks)) {
      const evenShare = ceilDiv(volumeOf(box), workers.length) * coreSize(geometry);
      const limit = Math.min(sizes.limit, evenShare);
      const tile = tileShape(geometry, box.shape, { ...sizes, limit });
      const count = product(box.shape.map((length, axis) => ceilDiv(length, tile[axis])));
      workers.forEach((rank, i) => {
        this.#shares[rank].push({ section: box, tile, ...shareOf(count, workers.length, i) });
      });
      this.tileSize = Math.max(this.tileSize, product(tile) * coreSize(geometry));
    }
    const counts = this.#shares.map((shares) =>
      shares.reduce((n, { start, end }) => n + end - start, 0),
    );
    this.rounds = Math.max(...counts);
  }

  /** The tile that `rank` transforms in a round, in the source's or the target's indices. */
  tileOf(rank: number, round: number, side: Placement): Box | undefined {
    for (const { section, tile, start, end } of this.#shares[rank]) {
      if (round < end - start)
        return alongAxes(nthTile(section, tile, start + round), this.geometry, side.shape);
      round -= end - start;
    }
    return undefined;
  }
}

/** Elements in the smallest possible tile. */
export function coreSize({ source, target, axes }: Geometry): number {
  return product(axes.map((axis) => Math.max(source.shape[axis], target.shape[axis])));
}

/** The shorter of the contiguous runs, in the source and in the target, of a single process's tile. */
export function runOfTiles(geometry: Geometry, sizes: TileSizes): number {
  const { shape } = crossSection(wholeBox(geometry.source.shape), geometry);
  const tile = tileShape(geometry, shape, sizes);
  return Math.min(...runsOf(geometry, shape, tile).map(({ length }) => length));
}

/** The fewest ranks that must exchange data to bring a tile together. One means none. */
export function ranksPerSection(geometry: Geometry, ranks: number): number {
  return widest(sectionsOf(geometry, ranks));
}

function widest(sections: readonly Section[]): number {
  return Math.max(...sections.map(({ ranks }) => ranks.length));
}

/**
 * Ranks whose pieces lie in line along the transformed axes share that line's work, so that data
 * moves only among them: a slab needs no exchange at all, and pencils exchange within a row.
 */
function sectionsOf(geometry: Geometry, ranks: number): Section[] {
  const whole = crossSection(wholeBox(geometry.source.shape), geometry);
  const aligned = [geometry.source, geometry.target].flatMap(({ pieces }) => {
    const sections = new Map<string, { box: Box; ranks: number[] }>();
    for (const piece of pieces) {
      const box = crossSection(piece.box, geometry);
      const key = JSON.stringify(box);
      const section = sections.get(key) ?? { box, ranks: [] };
      if (!section.ranks.includes(piece.owner)) section.ranks.push(piece.owner);
      sections.set(key, section);
    }
    const found = [...sections.values()];
    const boxes = found.map(({ box }) => box);
    return isPartition(boxes, whole) ? [found] : [];
  });
  const everyone = [{ box: whole, ranks: tabulate(ranks, Number) }];
  return [...aligned, everyone].reduce((best, next) => (widest(next) < widest(best) ? next : best));
}

/** Whether boxes inside `whole` cover it exactly once. */
export function isPartition(boxes: readonly Box[], whole: Box): boolean {
  const covered = boxes.reduce((sum, box) => sum + volumeOf(box), 0);
  const overlaps = (box: Box, i: number): boolean =>
    boxes.some((other, j) => j < i && intersect(box, other) !== undefined);
  return covered === volumeOf(whole) && !boxes.some(overlaps);
}

/** The box with each transformed axis cut down to its first index. */
function crossSection(box: Box, geometry: Geometry): Box {
  const ones = box.shape.map(() => 1);
  return alongAxes(box, geometry, ones);
}

function alongAxes({ start, shape }: Box, { axes }: Geometry, lengths: readonly number[]): Box {
  return {
    start: start.map((first, axis) => (axes.includes(axis) ? 0 : first)),
    shape: shape.map((length, axis) => (axes.includes(axis) ? lengths[axis] : length)),
  };
}

/** Doubles the tile again and again, each time along the axis that cuts the shorter run. */
function tileShape(geometry: Geometry, section: readonly number[], sizes: TileSizes): number[] {
  let tile = section.map(() => 1);
  const sizeOf = (shape: number[]): number => product(shape) * coreSize(geometry);
  for (;;) {
    const [{ length, cutBy }] = runsOf(geometry, section, tile).sort((a, b) => a.length - b.length);
    if (cutBy === undefined || (sizeOf(tile) >= sizes.preferred && length >= sizes.run))
      return tile;
    const grown = tile.with(cutBy, Math.min(section[cutBy], 2 * tile[cutBy]));
    if (sizeOf(grown) > sizes.limit) return tile;
    tile = grown;
  }
}

function runsOf(
  { source, target, axes }: Geometry,
  section: readonly number[],
  tile: readonly number[],
): { length: number; cutBy?: number }[] {
  return [source, target].map(({ shape, stride }) => {
    const innermostFirst = [...shape.keys()].sort(
      (a, b) => Math.abs(stride[a]) - Math.abs(stride[b]),
    );
    let length = 1;
    for (const axis of innermostFirst) {
      length *= axes.includes(axis) ? shape[axis] : tile[axis];
      if (tile[axis] < section[axis]) return { length, cutBy: axis };
    }
    return { length: Infinity };
  });
}

function nthTile(section: Box, tile: readonly number[], position: number): Box {
  const [start, shape] = [[...section.start], [...tile]];
  for (let axis = tile.length - 1; axis >= 0; axis--) {
    const across = ceilDiv(section.shape[axis], tile[axis]);
    const offset = (position % across) * tile[axis];
    start[axis] += offset;
    shape[axis] = Math.min(tile[axis], section.shape[axis] - offset);
    position = Math.floor(position / across);
  }
  return { start, shape };
}
