/** Who holds which box of a distributed array. */
import { ceilDiv, tabulate } from "../../array/arithmetic.ts";
import { intersect, slabOf, volumeOf, wholeBox, withExtent, type Box } from "../../array/box.ts";
import { shareOf, type Communicator } from "../../array/communicator.ts";
import { ArgumentError } from "../../array/errors.ts";
import { checkShape, formatShape } from "../../array/ndarray.ts";
import { divisorsOf } from "../math/lengths.ts";
import { isPartition } from "./tiling.ts";

/** Slabs along `axis`; or pencils, cut along the next axis too, where ranks outnumber the planes. */
export function defaultBoxes(shape: readonly number[], ranks: number, axis: number): Box[] {
  const next = axis + 1;
  if (ranks <= shape[axis] || next >= shape.length) {
    return tabulate(ranks, (rank) => slabOf(shape, axis, ranks, rank));
  }
  const largestBox = (down: number): number =>
    ceilDiv(shape[axis], down) * ceilDiv(shape[next], ranks / down);
  const down = divisorsOf(ranks).reduce((best, each) =>
    largestBox(each) <= largestBox(best) ? each : best,
  );
  const across = ranks / down;
  return tabulate(ranks, (rank) => {
    const { start, end } = shareOf(shape[next], across, rank % across);
    const slab = slabOf(shape, axis, down, Math.floor(rank / across));
    return withExtent(slab, next, start, end - start);
  });
}

/** Every rank's own choice of box. All ranks fail alike unless the boxes cover the array exactly. */
export function gatherBoxes(
  cluster: Communicator,
  mine: Box,
  shape: readonly number[],
  name: string,
): Box[] {
  const start = checkShape(mine?.start, `${name}.start`);
  const lengths = checkShape(mine?.shape, `${name}.shape`);
  const rank = shape.length;
  if (start.length !== rank || lengths.length !== rank) {
    throw new ArgumentError(
      `${name} has ${lengths.length} axes and ${start.length} starts; expected ${rank} of each`,
    );
  }
  const numbers = [...cluster.allGather(Float64Array.of(...start, ...lengths))];
  const boxes = tabulate(cluster.size, () => ({
    start: numbers.splice(0, rank),
    shape: numbers.splice(0, rank),
  }));
  const whole = wholeBox(shape);
  const isInside = (box: Box): boolean =>
    volumeOf(intersect(box, whole) ?? wholeBox([0])) === volumeOf(box);
  if (boxes.every(isInside) && isPartition(boxes, whole)) return boxes;
  const given = boxes
    .slice(0, 8)
    .map((box) => `${formatShape(box.shape)} at ${formatShape(box.start)}`);
  throw new ArgumentError(
    `the ranks give ${name} as ${given.join(", ")}; expected boxes that cover ${formatShape(shape)} exactly once`,
  );
}
