/**
 * Lines too long for a tile, or spread over too few ranks' worth of other axes. The line is folded
 * into R rows of C, and the four-step method makes two passes of it, which transpose it on the way:
 *
 *     x[r·C + c]  → along r, times the twiddle →  t[c·R + k₁]  → along c →  y[k₂·R + k₁]
 *
 * A length with no useful factors becomes a convolution, which takes four passes.
 */
import { ceilDiv, product } from "../../array/arithmetic.ts";
import { bytesOf, complexOf, type ComplexDType } from "../../array/dtype.ts";
import { packedStride } from "../../array/ndarray.ts";
import { offsetBy, table, temporary, type Launch, type StridedPlace } from "../../device/index.ts";
import { floatOf } from "../../kernel/index.ts";
import { divisorsOf, smoothLengthsFrom } from "../math/lengths.ts";
import { floatsOf } from "../math/roots.ts";
import { fftPasses } from "../plan/passes.ts";
import type { FftProblem, Sign } from "../plan/problem.ts";
import { embed, isIdentity, withChirps, type Embedding } from "./embedding.ts";
import { modulator, type Fold, type Modulation } from "./modulate.ts";
import { Placement } from "./placement.ts";
import type { Leg, Pass, Planning, TileWork } from "./planning.ts";

/** What a tile holds beside whole rows or columns, at least, so that its runs are worth moving. */
export const leastRun = 16;

type Factors = readonly [rows: number, columns: number];

export function longLinePasses(planning: Planning, leg: Leg): Pass[] {
  const { shape, orthogonalize = false } = planning.problem;
  const [transform] = leg.transforms;
  const embedding = embed(transform, shape[transform.axis], orthogonalize);
  const line = new LongLine(planning, leg);
  const factors = factorsOf(planning, embedding.length);
  return factors === undefined ? line.convolution(embedding) : line.fourStep(embedding, factors);
}

/** The squarest fold of a line, if every rank gets a row and a tile holds enough of them. */
export function factorsOf(planning: Planning, length: number, growth = 1): Factors | undefined {
  const rows = divisorsOf(length).findLast((divisor) => divisor * divisor <= length)!;
  const columns = length / rows;
  const fits = growth * columns * leastRun <= planning.sizesFor([columns]).limit;
  return fits && rows >= (planning.place.cluster?.size ?? 1) ? [rows, columns] : undefined;
}

export class LongLine {
  readonly #dtype: ComplexDType;
  readonly #axis: number;

  constructor(
    private readonly planning: Planning,
    private readonly leg: Leg,
  ) {
    this.#dtype = complexOf(leg.source.dtype);
    this.#axis = leg.transforms[0].axis;
  }

  /** `middle` holds the line between the two passes. It may be the target, but not the source. */
  fourStep(
    { length, sign, before, after }: Embedding,
    [rows, columns]: Factors,
    middle = this.#middle(length),
  ): Pass[] {
    const axis = this.#axis;
    const { source, target, scale } = this.leg;
    const turned = middle.folded(axis, columns, rows);
    const first = this.#pass(
      `${rows} of ${length} points`,
      source.folded(axis, rows, columns),
      turned.swapped(axis),
      [axis],
      this.#after(
        before,
        { axis, rowLength: columns },
        this.#transform(sign, { twiddleOver: length }),
      ),
    );
    const second = this.#pass(
      `${columns} of ${length} points`,
      turned,
      target.folded(axis, columns, rows),
      [axis],
      this.#before(after, { axis, rowLength: rows }, this.#transform(sign, { scale })),
    );
    return [first, { ...second, usesPosition: !isIdentity(after) }];
  }

  /** The signal and the filter lie end to end in scratch, so that one tile can hold a part of each. */
  convolution(embedding: Embedding): Pass[] {
    const [axis, planning] = [this.#axis, this.planning];
    const { source, target, scale } = this.leg;
    const origin = source.shape[axis] - 1;
    const least = origin + target.shape[axis];
    const [rows] = smoothLengthsFrom(Math.ceil(Math.sqrt(2 * least)), [2, 3, 5]);
    const [columns] = smoothLengthsFrom(ceilDiv(least, rows), [2, 3, 5]);
    const length = rows * columns;
    const { before, filter, after } = withChirps(embedding);
    const both = this.#scratch(2 * length);
    const [signal, response] = [both, both.shifted(axis, -length)].map((half) =>
      half.folded(axis, rows, columns),
    );
    const nothing = new Placement(both.medium, this.#dtype, signal.shape, signal.stride, []);
    const fold = { axis, rowLength: columns };
    const forward = this.#transform(-1, { twiddleOver: length });
    const ones = table(floatsOf(floatOf(this.#dtype), Float64Array.of(1, 0)));
    const ofFilter = this.#after(filter, { ...fold, origin }, forward);
    const fromOnes: TileWork = (tile, input, output) =>
      ofFilter(tile, { ...input, start: ones, stride: input.stride.map(() => 0) }, output);

    planning.checkFits(Math.max(rows, 2 * columns));
    return [
      this.#pass(
        "the chirped signal",
        source.folded(axis, rows, columns),
        signal,
        [axis],
        this.#after(before, fold, forward),
      ),
      this.#pass("the chirp", nothing, response, [axis], fromOnes),
      this.#pass(
        "their product",
        both.folded(axis, 2 * rows, columns).folded(axis, 2, rows),
        signal.folded(axis, 1, rows),
        [axis, axis + 2],
        this.#product(length),
      ),
      this.#pass(
        "the convolution",
        signal,
        target.shifted(axis, origin).folded(axis, rows, columns),
        [axis],
        this.#before(after, { ...fold, origin }, this.#transform(1, { scale: scale / length })),
      ),
    ];
  }

  /** Finishes both forward transforms, multiplies them, and starts the inverse. */
  #product(length: number): TileWork {
    const axis = this.#axis;
    return (tile, input, output) => {
      const spectra = this.#temporary(tile.shape);
      const factor = {
        ...spectra,
        start: offsetBy(spectra.start, spectra.stride[axis] * bytesOf(this.#dtype)),
      };
      const twiddle = { axis: axis + 1, offset: tile.start[axis + 1], total: length };
      const along = (sign: Sign): FftProblem["transforms"] => [
        { axis: axis + 2, kind: "complex", sign },
      ];
      return [
        ...this.#launches({ shape: tile.shape, transforms: along(-1), input, output: spectra }),
        ...this.#launches({
          shape: tile.shape.with(axis, 1),
          transforms: along(1),
          input: spectra,
          output,
          factor,
          twiddle,
        }),
      ];
    };
  }

  #transform(
    sign: Sign,
    { scale, twiddleOver }: { scale?: number; twiddleOver?: number },
  ): TileWork {
    const axis = this.#axis;
    return ({ start, shape }, input, output) => {
      const twiddle =
        twiddleOver === undefined
          ? undefined
          : { axis: axis + 1, offset: start[axis + 1], total: twiddleOver };
      return this.#launches({
        shape,
        transforms: [{ axis, kind: "complex", sign }],
        input,
        output,
        scale,
        twiddle,
      });
    };
  }

  /** `work` after a modulation. The input may be the caller's, so that writes to the output. */
  #after(modulation: Modulation, fold: Fold, work: TileWork): TileWork {
    if (isIdentity(modulation)) return work;
    const modulate = this.#modulator(modulation, fold);
    return (tile, input, output) => [
      ...modulate(tile, input, output),
      ...work(tile, output, output),
    ];
  }

  /** `work` before a modulation. */
  #before(modulation: Modulation, fold: Fold, work: TileWork): TileWork {
    if (isIdentity(modulation)) return work;
    const modulate = this.#modulator(modulation, fold);
    return (tile, input, output) => [
      ...work(tile, input, output),
      ...modulate(tile, output, output),
    ];
  }

  #modulator(modulation: Modulation, fold: Fold): TileWork {
    return modulator(this.planning.place, floatOf(this.#dtype), modulation, fold);
  }

  #launches(problem: FftProblem): Launch[] {
    const { device, threads } = this.planning.place;
    return fftPasses(device.target, threads, problem).map(({ launch }) => launch);
  }

  #pass(
    what: string,
    source: Placement,
    target: Placement,
    axes: number[],
    launches: TileWork,
  ): Pass {
    const title = `axis ${this.#axis}, ${what}`;
    return {
      title,
      source,
      target,
      axes,
      dtypes: [this.#dtype, this.#dtype],
      usesPosition: true,
      launches,
    };
  }

  #middle(length: number): Placement {
    const { source, target } = this.leg;
    const hasRoom = target.dtype === this.#dtype && target.shape[this.#axis] === length;
    return hasRoom && target.medium !== source.medium ? target : this.#scratch(length);
  }

  #scratch(length: number): Placement {
    return this.planning.scratch(
      this.#dtype,
      this.leg.source.shape.with(this.#axis, length),
      this.#axis,
    );
  }

  #temporary(shape: readonly number[]): StridedPlace {
    return {
      start: temporary(product(shape) * bytesOf(this.#dtype)),
      dtype: this.#dtype,
      stride: packedStride(shape),
    };
  }
}
