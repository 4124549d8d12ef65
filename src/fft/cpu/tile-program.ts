/** Plans the arithmetic of any kind of transform inside a tile. */
import { chirpOf, leastPadded, type TableTransform } from "../plan/chirp.ts";
import { outputLength } from "../plan/problem.ts";
import { copyMap, reductionOf, throughHartley, weightsOf } from "../math/reductions.ts";
import type { LineMap, Reduction, Transform } from "../math/reductions.ts";
import { floatsOf } from "../math/roots.ts";
import { hasStages, paddedLength } from "./costs.ts";
import { settingsOf } from "./settings.ts";
import { planHalfSpectrum, planRoundTrip, planStages, type Ends } from "./stage-plan.ts";
import type { Codelet } from "./codelet.ts";
import { tileMapFields, tileMapRoutine } from "./tile-maps.ts";
import type { TileRows, Tile, TileProgram } from "./tile.ts";

/** `ends` are only for a smooth complex transform. */
export function tileProgram(
  tile: Tile,
  transform: Transform,
  transformTable: TableTransform,
  ends: Ends = {},
): TileProgram {
  const { kind, length } = transform;
  const isOdd = length % 2 === 1 && length > 1;
  if (kind === "complexToReal" && isOdd)
    return reduced(tile, throughHartley(transform), transformTable);
  const isHalved = kind === "realToComplex" && isOdd;
  if (kind !== "complex" && !isHalved) return reduced(tile, reductionOf(transform), transformTable);
  if (!hasStages(length, tile.target)) return bluestein(tile, transform, transformTable);
  return isHalved ? planHalfSpectrum(tile, transform) : planStages(tile, transform, ends);
}

function bluestein(tile: Tile, transform: Transform, transformTable: TableTransform): TileProgram {
  const { kind, length } = transform;
  const kept = outputLength(kind, length);
  const padded = paddedLength(leastPadded(length, kept), tile.target, 1);
  const { chirp, spectrum } = chirpOf(transform, padded, transformTable, kept);
  const [forward, inverse] = planRoundTrip(tile, padded);
  const [input, output] = [head(forward.input, length), head(inverse.output, kept)];
  const weigh = (from: TileRows, to: TileRows, weights: Float64Array): Codelet =>
    mapCodelet(tile, { ...copyMap(from.offsets.length), name: "weigh" }, from, to, weights);
  const codelets = [
    weigh(input, input, chirp),
    ...tile.clear(tile.floatRows(forward.input).offsets.subarray(2 * length)),
    ...forward.codelets,
    weigh(forward.output, inverse.input, spectrum),
    ...inverse.codelets,
    weigh(output, output, chirp),
  ];
  return { input, output, codelets };
}

function reduced(
  tile: Tile,
  { before, inner, after, pairs }: Reduction,
  transformTable: TableTransform,
): TileProgram {
  const middle = tileProgram(tile, inner, transformTable);
  const from = pairs === "input" ? tile.floatRows(middle.input) : middle.input;
  const to = pairs === "output" ? tile.floatRows(middle.output) : middle.output;
  if (after?.name === "untangle") {
    const output = {
      ...to,
      offsets: Int32Array.from([...to.offsets, ...tile.freshRows(1).offsets]),
    };
    return {
      input: from,
      output,
      codelets: [...middle.codelets, mapCodelet(tile, after, to, output)],
    };
  }
  // The input is spent before the output is made, so the two share their rows.
  const shapes = [before?.input, after?.output].filter((shape) => shape !== undefined);
  const floats = Math.max(0, ...shapes.map(({ length, parts }) => length * parts));
  const spare = tile.freshRows(Math.ceil(floats / 2));
  const shaped = ({ length, parts }: LineMap["input"]): TileRows =>
    head(parts === 2 ? spare : tile.floatRows(spare), length);
  const input = before === undefined ? from : shaped(before.input);
  const output = after === undefined ? to : shaped(after.output);
  const codelets = [
    ...(before === undefined
      ? []
      : [...tile.clearAbsent(from, before.output.parts), mapCodelet(tile, before, input, from)]),
    ...middle.codelets,
    ...(after === undefined ? [] : [mapCodelet(tile, after, to, output)]),
  ];
  return { input, output, codelets };
}

function mapCodelet(
  tile: Tile,
  map: LineMap,
  from: TileRows,
  to: TileRows,
  weights = weightsOf(map),
): Codelet {
  const { name, isSine, n, iterations, edge } = map;
  const choices = { name, isSine, partsIn: map.input.parts, partsOut: map.output.parts };
  const settings = settingsOf(tileMapFields, {
    n,
    iterations,
    edge,
    sourceRows: from.offsets,
    targetRows: to.offsets,
    weights: floatsOf(tile.type, weights),
  });
  return { routine: tileMapRoutine(tile.type, choices), settings };
}

function head({ offsets, parts }: TileRows, count: number): TileRows {
  return { offsets: offsets.subarray(0, count), parts };
}
