/** The steps that do a transform's arithmetic. */
import { tabulate } from "../../array/arithmetic.ts";
import { buffer, f64, family, i32, index, transpose, u8 } from "../../kernel/index.ts";
import type { Buffer, Expr, Float, Index } from "../../kernel/index.ts";
import { dft, dftOf } from "../math/butterfly.ts";
import type { Complex } from "../math/complex.ts";
import { withLookahead } from "./lookahead.ts";
import { loadInterleaved, storeInterleaved } from "./port.ts";
import { readSettings } from "./settings.ts";
import {
  defineStep,
  forEachVector,
  loadScalar,
  loadSplit,
  paceFields,
  storeSplit,
} from "./step.ts";

/** Input leg t ≥ 1 lies `firstLeg + (t − 1)·sourceLeg` from leg 0. The inverse counts them down. */
const legFields = { firstLeg: index, sourceLeg: index };

function legsOf(
  start: Buffer<Float>,
  radix: number,
  { firstLeg, sourceLeg }: Record<keyof typeof legFields, Expr<Index>>,
): (leg: number) => Buffer<Float> {
  const offsets = tabulate(radix - 1, (leg) => sourceLeg.mulAdd(leg, firstLeg));
  return (leg) => (leg === 0 ? start : start.at(offsets[leg - 1]));
}

export const stageFields = {
  ...paceFields,
  ...legFields,
  /** Butterflies in one block. */
  count: index,
  /** For each butterfly: its source, its target, and its first twiddle. */
  butterflies: buffer(i32),
  twiddles: buffer(u8),
  /** In memory, a source or a target counts rows of this many floats. */
  sourceStep: index,
  targetStep: index,
  targetLeg: index,
  scale: f64,
};

export interface StageChoices {
  readonly radix: number;
  readonly isTwiddled: boolean;
  readonly isScaled: boolean;
  /** Whether it reads the input, whose lines are then neighbours, in place of the tile. */
  readonly loads: boolean;
  readonly stores: boolean;
}

/** One stage of decimation in time: all its butterflies, on every vector of the tile. */
export const stageStep = family((type: Float, choices: StageChoices) => {
  const { radix, isTwiddled, isScaled, loads, stores } = choices;
  const traits = [isTwiddled && "twiddled", isScaled && "scaled", loads && "in", stores && "out"];
  return defineStep([type.name, "radix", radix, ...traits], (k, args) => {
    const lanes = k.lanesOf(type);
    const settings = readSettings(args.settings, stageFields);
    const [tile, input, output] = [args.scratch, args.input, args.output].map((b) => b.as(type));
    const scale = settings.scale.to(type);

    const butterfly = (from: Buffer<Float>, to: Buffer<Float>, twiddles: Buffer<Float>): void => {
      const source = legsOf(from, radix, settings);
      const read = (leg: number): Complex => {
        const value = (loads ? loadInterleaved : loadSplit)(source(leg), lanes);
        return isTwiddled && leg > 0 ? value.mul(loadScalar(twiddles, leg - 1)) : value;
      };
      const write = stores ? storeInterleaved : storeSplit;
      dft(radix, read, (leg, value) => {
        write(to.at(settings.targetLeg.mul(leg)), isScaled ? value.scale(scale) : value);
      });
    };

    withLookahead(k, args, settings, (advance) => {
      const first = args.block.mul(settings.count);
      k.loop(first, first.add(settings.count), (each) => {
        const entry = settings.butterflies.at(each.mul(3));
        const [source, target, twiddle] = [0, 1, 2].map((field) => entry.load(field).to(index));
        const from = loads ? input.at(source.mul(settings.sourceStep)) : tile.at(source);
        const to = stores ? output.at(target.mul(settings.targetStep)) : tile.at(target);
        forEachVector(k, args.columns, lanes, (inRow, column) => {
          advance();
          const inMemory = column.mul(2);
          const twiddles = settings.twiddles.as(type).at(twiddle);
          butterfly(from.at(loads ? inMemory : inRow), to.at(stores ? inMemory : inRow), twiddles);
        });
      });
    });
  });
});

export const foldFields = {
  ...paceFields,
  ...legFields,
  /** The tile's length, and where its elements lie. */
  length: index,
  rows: buffer(i32),
  /** For each vector of elements j and each output t ≥ 1: w^(j·t), as two vectors. */
  twiddles: buffer(u8),
  /** If factored, `twiddles` has only the first vector's, and this w^(j·t) for each first j. */
  shifts: buffer(u8),
};

/**
 * Turns one contiguous line into a tile of `radix` shorter ones: the first half of a four-step
 * transform, done in registers. The lanes run along the line as it is read, and across the
 * butterfly's outputs as they are written.
 */
export const foldStep = family((type: Float, radix: number, isFactored: boolean) =>
  defineStep([type.name, "fold", radix, isFactored && "factored"], (k, args) => {
    const lanes = k.lanesOf(type);
    const settings = readSettings(args.settings, foldFields);
    const tile = args.scratch.as(type);

    const twiddled = (value: Complex, leg: number, block: Expr<Index>): Complex => {
      if (leg === 0) return value;
      const entry = block.mul(radix - 1).add(leg - 1);
      const twiddles = settings.twiddles.as(type);
      if (!isFactored) return value.mul(loadSplit(twiddles.at(entry.mul(2 * lanes)), lanes));
      const shifted = value.mul(loadScalar(settings.shifts.as(type), entry));
      return shifted.mul(loadSplit(twiddles.at((leg - 1) * 2 * lanes), lanes));
    };

    withLookahead(k, args, settings, (advance) => {
      k.loop(0, settings.length.add(lanes - 1).div(lanes), (block) => {
        advance();
        const first = block.mul(lanes).min(settings.length.sub(lanes));
        const source = legsOf(args.input.as(type).at(first.mul(2)), radix, settings);
        const outputs = dftOf(radix, (leg) => loadInterleaved(source(leg), lanes));
        for (let vector = 0; vector * lanes < radix; vector++) {
          const firstLeg = Math.min(vector * lanes, radix - lanes);
          const square = tabulate(lanes, (i) =>
            twiddled(outputs[firstLeg + i], firstLeg + i, block),
          );
          const rows = tabulate(lanes, (i) => tile.at(settings.rows.at(first).load(i).to(index)));
          (["re", "im"] as const).forEach((part, second) => {
            transpose(square.map((value) => value[part])).forEach((floats, i) => {
              rows[i].store((2 * vector + second) * lanes, floats);
            });
          });
        }
      });
    });
  }),
);
