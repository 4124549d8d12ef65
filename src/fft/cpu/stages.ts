/** The codelets that do a transform's arithmetic. */
import { buffer, f64, family, i32, index, streamRun, transpose, u8 } from "../../kernel/index.ts";
import type { Bool, Buffer, Builder, Expr, Float, Index, Lanes } from "../../kernel/index.ts";
import { dft, dftOf, halfDftOf } from "../math/butterfly.ts";
import type { Complex } from "../math/complex.ts";
import { onReals, type ElementFormula } from "../math/element-formula.ts";
import { prefetchEnds, prefetchRun, whilePrefetching } from "./prefetch.ts";
import { deinterleaved, laneOrder, loadInterleaved, storeInterleaved } from "./lane-order.ts";
import { readSettings } from "./settings.ts";
import {
  codeletRoutine,
  loadRow,
  loadScalar,
  loadSplit,
  prefetchFields,
  storeSplit,
} from "./codelet.ts";
import type { CodeletArguments } from "./codelet.ts";

export const stageFields = {
  ...prefetchFields,
  /** Butterflies in one block. */
  count: index,
  /** For each butterfly: its first row in the tile, its first element in memory, and its first twiddle. */
  butterflies: buffer(i32),
  twiddles: buffer(u8),
  /** From one leg to the next in the tile. */
  leg: index,
  /** In memory: from one element to the next, and from one leg to the next. */
  inputStep: index,
  inputLeg: index,
  outputStep: index,
  outputLeg: index,
  /** The element that stands for element 0 where an inverse reads its input backwards. */
  length: index,
  /** How many butterflies ahead it prefetches its legs in memory, if it does. The table has that many more. */
  ahead: index,
  scale: f64,
};

/** One butterfly, on one vector of the tile. */
export interface Visit {
  readonly row: Buffer<Float>;
  readonly element: Expr<Index>;
  readonly twiddles: Buffer<Float>;
  /** The line in the vector's first lane. A last vector overlaps the one before it. */
  readonly column: Expr<Index>;
  /** Where the vector lies in the row. */
  readonly inRow: Expr<Index>;
  readonly isLast: Expr<Bool>;
  /** The element of the butterfly that is `ahead` of this one. */
  laterElement(): Expr<Index>;
}

/** Visits each vector of the codelet's block of butterflies. */
export function forEachButterfly(
  k: Builder,
  { block, columns, scratch, settings }: CodeletArguments,
  type: Float,
  lanes: number,
  visit: (butterfly: Visit) => void,
): void {
  const { count, butterflies, twiddles, ahead } = readSettings(settings, stageFields);
  const [first, end] = [block, block.add(1)].map((each) => each.mul(count).mul(3));
  const last = columns.sub(lanes).max(0);
  const visitorOf = (entry: Expr<Index>): ((column: Expr<Index>) => void) => {
    const field = (word: number): Expr<Index> => butterflies.at(entry).load(word).to(index);
    const butterfly = {
      row: scratch.as(type).at(field(0)),
      element: field(1),
      twiddles: twiddles.as(type).at(field(2)),
      laterElement: () => butterflies.at(ahead.mulAdd(3, entry)).load(1).to(index),
    };
    return (column) =>
      visit({
        ...butterfly,
        column: column.min(last),
        inRow: column.mul(2),
        isLast: column.ge(last),
      });
  };
  if (k.target.vectorBytes <= 16) {
    const visitRow = (entry: Expr<Index>): void =>
      k.loop(0, columns, visitorOf(entry), { step: lanes });
    return k.loop(first, end, visitRow, { step: 3 });
  }
  // Rows of wider vectors have only a few, and preparing an inner loop would cost as much as a butterfly.
  const [entry, next] = [k.variable(first), k.variable(index, 0)];
  const visitNext = (): void => {
    const [at, column] = [entry.get(), next.get()];
    visitorOf(at)(column);
    entry.set(column.ge(last).select(at.add(3), at));
    next.set(column.ge(last).select(0, column.add(lanes)));
  };
  k.while(() => entry.get().lt(end), visitNext);
}

export interface StageChoices {
  readonly radix: number;
  readonly lanes: number;
  readonly isTwiddled: boolean;
  /** The twiddles, if it has them, bear the scale of their legs. */
  readonly isScaled: boolean;
  /** Whether it is the first stage of real lines, and makes only the first half of its outputs. */
  readonly isReal: boolean;
  /** Whether it reads the input, whose lines are then neighbours, and not the tile. */
  readonly loads: boolean;
  /** How it writes the output, if not the tile. Streamed rows are first interleaved in the tile. */
  readonly stores: false | "out" | "streamed";
}

/** One stage of decimation in time: all its butterflies, on every vector of the tile. */
export const stageRoutine = family("fft stage", (type: Float, choices: StageChoices) => {
  const { radix, lanes, isTwiddled, isScaled, isReal, loads, stores } = choices;
  const traits = [isTwiddled && "twiddled", isScaled && "scaled", loads && "in", stores];
  return codeletRoutine(
    [`${type.name}x${lanes}`, isReal ? "real" : "radix", radix, ...traits],
    (k, args) => {
      const settings = readSettings(args.settings, stageFields);
      const [input, output] = [args.input, args.output].map((array) => array.as(type));
      const { leg: tileLeg, inputStep, inputLeg, outputStep, outputLeg } = settings;
      const scale = settings.scale.to(type);

      const read = ({ row, inRow, element, column, twiddles }: Visit, leg: number): Complex => {
        const wrapped = leg === 0 ? element.eq(settings.length).select(0, element) : element;
        const inMemory = input.at(wrapped.mulAdd(inputStep, column.mul(2))).at(inputLeg.mul(leg));
        const value = loads
          ? loadInterleaved(inMemory, lanes)
          : loadRow(row.at(inRow).at(tileLeg.mul(leg)), lanes, isReal ? 1 : 2);
        if (isTwiddled && leg > 0) return value.mul(loadScalar(twiddles, leg - 1));
        return isScaled ? value.scale(scale) : value;
      };

      const write = ({ row, inRow, element, column }: Visit, leg: number, value: Complex): void => {
        if (stores === false) return storeSplit(row.at(inRow).at(tileLeg.mul(leg)), value);
        // A lone stage has one butterfly, whichever way it reads.
        const first = loads ? output : output.at(element.mul(outputStep));
        const [start, distance] = stores === "streamed" ? [row, tileLeg] : [first, outputLeg];
        storeInterleaved(start.at(column.mul(2)).at(distance.mul(leg)), value);
      };

      const prefetchLegs = (visit: Visit): void => {
        const [memory, step, distance] = loads
          ? [input, inputStep, inputLeg]
          : [output, outputStep, outputLeg];
        const first = memory.at(visit.laterElement().mulAdd(step, visit.column.mul(2)));
        for (let leg = 0; leg < radix; leg++) prefetchRun(first.at(distance.mul(leg)), 2 * lanes);
      };

      const prefetches = (loads || stores === "out") && k.target.features.has("prefetch");

      const streamRows = ({ row, element }: Visit): void =>
        k.loop(0, radix, (leg) => {
          const to = output.at(element.mulAdd(outputStep, leg.mul(outputLeg)));
          prefetchEnds(k, to.at(outputStep), args.columns.mul(2));
          streamRun(k, row.at(leg.mul(tileLeg)), to, args.columns.mul(2));
        });

      whilePrefetching(k, args, (advance) => {
        forEachButterfly(k, args, type, lanes, (visit) => {
          advance();
          if (prefetches) k.when(settings.ahead.gt(0), () => prefetchLegs(visit));
          const emit = (leg: number, value: Complex): void => write(visit, leg, value);
          if (!isReal) dft(radix, (leg) => read(visit, leg), emit);
          else halfDftOf(radix, (leg) => read(visit, leg).re).forEach((value, k) => emit(k, value));
          if (stores === "streamed") k.when(visit.isLast, () => streamRows(visit));
        });
      });
    },
  );
});

export const foldFields = {
  ...prefetchFields,
  /** Input leg t ≥ 1 lies `firstLeg + (t − 1)·sourceLeg` from leg 0. The inverse counts them down. */
  firstLeg: index,
  sourceLeg: index,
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
 * butterfly's outputs as they are written. A formula applies to each float as it is read.
 */
export const foldRoutine = family(
  "fft fold",
  (type: Float, lanes: number, radix: number, isFactored: boolean, formula?: ElementFormula) =>
    codeletRoutine(
      [`${type.name}x${lanes}`, "fold", radix, isFactored && "factored", formula?.name ?? false],
      (k, args) => {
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

        whilePrefetching(k, args, (advance) => {
          k.loop(0, settings.length.ceilDiv(lanes), (block) => {
            advance();
            const first = block.mul(lanes).min(settings.length.sub(lanes));
            const floatsAt = (leg: number, at: number): Lanes<Float> => {
              const offset = leg === 0 ? 0 : settings.sourceLeg.mulAdd(leg - 1, settings.firstLeg);
              const [floats, factor] = [args.input, args.inputFactor].map((array) =>
                array.as(type).at(first.mul(2)).at(offset).load(at, lanes),
              );
              if (formula === undefined) return floats;
              return onReals(k, formula, floats, formula.factor && factor);
            };
            const outputs = dftOf(radix, (leg) =>
              deinterleaved([0, lanes].map((at) => floatsAt(leg, at))),
            );
            for (let vector = 0; vector * lanes < radix; vector++) {
              const firstLeg = Math.min(vector * lanes, radix - lanes);
              const places = laneOrder(type, lanes);
              const square = places.map((i) =>
                twiddled(outputs[firstLeg + i], firstLeg + i, block),
              );
              const rows = places.map((i) => tile.at(settings.rows.at(first).load(i).to(index)));
              (["re", "im"] as const).forEach((part, second) => {
                transpose(square.map((value) => value[part])).forEach((floats, i) => {
                  rows[i].store((2 * vector + second) * lanes, floats);
                });
              });
            }
          });
        });
      },
    ),
);
