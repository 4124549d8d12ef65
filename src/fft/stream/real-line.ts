/**
 * A long real line of even length, as a complex one of half the length. That halves the work and
 * needs no scratch on the way to a spectrum, for one more pass, which untangles it.
 */
import { withExtent } from "../../array/box.ts";
import { complexOf, realOf, type DType } from "../../array/dtype.ts";
import type { StridedPlace } from "../../device/index.ts";
import { floatOf } from "../../kernel/index.ts";
import { reductionOf } from "../math/reductions.ts";
import { embed } from "./embedding.ts";
import { factorsOf, LongLine } from "./long-line.ts";
import type { Placement } from "./placement.ts";
import type { Subproblem, StreamPass, Planning } from "./planning.ts";
import { untangler } from "./line-kernels.ts";

/**
 * Undefined unless the subproblem is such a line, and half its length has useful factors. `spare` gives
 * room for the half spectrum, which may be the source's own.
 */
export function realLinePasses(
  planning: Planning,
  part: Subproblem,
  spare: () => Placement,
): StreamPass[] | undefined {
  const [transform] = part.transforms;
  const { axis, kind, sign = -1 } = transform;
  const length = planning.problem.shape[axis];
  if ((kind !== "realToComplex" && kind !== "complexToReal") || length % 2 !== 0) return undefined;
  const { before, inner, after } = reductionOf({ kind, length, sign, scale: part.scale });
  const half = inner.length;
  // A tile's size counts both values of a pair.
  const factors = factorsOf(planning, half, 2);
  if (factors === undefined) return undefined;

  const type = floatOf(part.target.dtype);
  const complex = complexOf(part.target.dtype);
  const untangling = (source: Placement, target: Placement): StreamPass => ({
    title: `axis ${axis}, untangling`,
    source: source.mirrored(axis, half + 1, "both"),
    target: target.mirrored(axis, half + 1, "first"),
    axes: [axis],
    dtypes: [complex, complex],
    usesPosition: true,
    launches: untangler(planning.place, type, (before ?? after)!, axis),
  });
  const embedding = embed({ ...transform, kind: "complex" }, half, false);
  const fourStep = (source: Placement, middle: Placement, target: Placement): StreamPass[] => {
    const line = new LongLine(planning, { ...part, source, target, scale: inner.scale });
    return line.fourStep(embedding, factors, middle);
  };

  if (kind === "realToComplex") {
    const pairs = part.source.grouped(axis, half, 2);
    const [packed, spectrum] = [half, half + 1].map((count) => part.target.grouped(axis, count, 1));
    const passes = fourStep(pairs, packed, packed);
    return [...passes, untangling(packed, spectrum)].map(inPairs);
  }
  const spectrum = part.source.grouped(axis, half + 1, 1);
  const pairs = part.target.grouped(axis, half, 2);
  const passes = fourStep(pairs, spare().grouped(axis, half, 1), pairs);
  return [untangling(spectrum, pairs), ...passes].map(inPairs);
}

/** Lets a complex pass take a side whose last axis holds two real values as one complex value. */
function inPairs(pass: StreamPass): StreamPass {
  const last = pass.source.shape.length - 1;
  const isPaired = [pass.source, pass.target].map(({ shape }) => shape[last] === 2);
  const dtypeOf = (side: 0 | 1): DType =>
    isPaired[side] ? realOf(pass.dtypes[side]) : pass.dtypes[side];
  const asComplex = (place: StridedPlace, side: 0 | 1): StridedPlace => {
    if (!isPaired[side]) return place;
    const stride = place.stride.map((step) => step / 2).with(last, 1);
    return { start: place.start, dtype: pass.dtypes[side], stride };
  };
  return {
    ...pass,
    axes: [...pass.axes, last],
    dtypes: [dtypeOf(0), dtypeOf(1)],
    needsPackedTiles: isPaired.includes(true),
    launches: (tile, input, output) =>
      pass.launches(withExtent(tile, last, 0, 1), asComplex(input, 0), asComplex(output, 1)),
  };
}
