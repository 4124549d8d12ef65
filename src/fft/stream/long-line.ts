/**
 * Lines too long for a tile, or spread over too few ranks' worth of other axes. The line is folded
 * into R rows of C, and the four-step method makes two passes of it, which transpose it on the way:
 *
 *     x[r·C + c]  → along r, times the twiddle →  t[c·R + k₁]  → along c →  y[k₂·R + k₁]
 *
 * A length with no useful factors becomes a convolution, which takes four passes.
 */
import { ceilDiv } from "../../array/arithmetic.ts";
import { ranksOf } from "../../array/communicator.ts";
import { complexOf, type ComplexDType } from "../../array/dtype.ts";
import { startingAt, table, temporaryArray } from "../../device/index.ts";
import { floatOf } from "../../kernel/index.ts";
import { divisorsOf, leastSmoothLength } from "../math/lengths.ts";
import { floatsOf } from "../math/roots.ts";
import { alongAxes, multiplying, type AxisTransform, type Sign } from "../plan/problem.ts";
import { embed, isIdentity, withChirps, type Embedding, type Modulation } from "./embedding.ts";
import { modulator, type Fold } from "./line-kernels.ts";
import { Placement } from "./placement.ts";
import type { Subproblem, StreamPass, Planning, TileWork } from "./planning.ts";

/** What a tile holds beside whole rows or columns, at least, so that its runs are worth moving. */
export const leastRun = 16;

type Factors = readonly [rows: number, columns: number];

export function longLinePasses(planning: Planning, part: Subproblem): StreamPass[] {
  const { shape, orthogonalize = false } = planning.problem;
  const [transform] = part.transforms;
  const embedding = embed(transform, shape[transform.axis], orthogonalize);
  const line = new LongLine(planning, part);
  const factors = factorsOf(planning, embedding.length);
  return factors === undefined ? line.convolution(embedding) : line.fourStep(embedding, factors);
}

/** The squarest fold of a line, if every rank gets a row and a tile holds enough of them. */
export function factorsOf(planning: Planning, length: number, growth = 1): Factors | undefined {
  const rows = divisorsOf(length).findLast((divisor) => divisor * divisor <= length)!;
  const columns = length / rows;
  const fits = growth * columns * leastRun <= planning.sizesFor([columns]).limit;
  return fits && rows >= ranksOf(planning.place.cluster).size ? [rows, columns] : undefined;
}

export class LongLine {
  readonly #dtype: ComplexDType;
  readonly #axis: number;

  constructor(
    private readonly planning: Planning,
    private readonly part: Subproblem,
  ) {
    this.#dtype = complexOf(part.source.dtype);
    this.#axis = part.transforms[0].axis;
  }

  /** `middle` holds the line between the two passes. It may be the target, but not the source. */
  fourStep(
    { length, sign, before, after }: Embedding,
    [rows, columns]: Factors,
    middle = this.#middle(length),
  ): StreamPass[] {
    const axis = this.#axis;
    const { source, target, scale } = this.part;
    const turned = middle.folded(axis, columns, rows);
    const down = inTurn(
      this.#modulator(before, { axis, rowLength: columns }),
      this.#transform(sign, { twiddleOver: length }),
    );
    const across = inTurn(
      this.#transform(sign, { scale }),
      this.#modulator(after, { axis, rowLength: rows }),
    );
    const [from, to] = [source.folded(axis, rows, columns), target.folded(axis, columns, rows)];
    const first = this.#pass(`${rows} of ${length} points`, from, turned.swapped(axis), down);
    const second = this.#pass(`${columns} of ${length} points`, turned, to, across);
    return [first, { ...second, usesPosition: !isIdentity(after) }];
  }

  /** The signal and the filter lie end to end in scratch, so that one tile can hold a part of each. */
  convolution(embedding: Embedding): StreamPass[] {
    const [axis, planning] = [this.#axis, this.planning];
    const { source, target, scale } = this.part;
    const origin = source.shape[axis] - 1;
    const least = origin + target.shape[axis];
    const rows = leastSmoothLength(Math.ceil(Math.sqrt(2 * least)), [2, 3, 5]);
    const columns = leastSmoothLength(ceilDiv(least, rows), [2, 3, 5]);
    const length = rows * columns;
    const { before, filter, after } = withChirps(embedding);
    const both = this.#scratch(2 * length);
    const [signal, response] = [both, both.shifted(axis, -length)].map((half) =>
      half.folded(axis, rows, columns),
    );
    const nothing = new Placement(both.backing, this.#dtype, signal.shape, signal.stride, []);
    const fold = { axis, rowLength: columns };
    const forward = this.#transform(-1, { twiddleOver: length });
    const ones = table(floatsOf(floatOf(this.#dtype), Float64Array.of(1, 0)));
    const ofSignal = inTurn(this.#modulator(before, fold), forward);
    const ofFilter = inTurn(this.#modulator(filter, { ...fold, origin }), forward);
    const ofOnes: TileWork = (tile, input, output) =>
      ofFilter(tile, { ...input, start: ones, stride: input.stride.map(() => 0) }, output);
    const inverse = this.#transform(1, { scale: scale / length });
    const back = inTurn(inverse, this.#modulator(after, { ...fold, origin }));
    const spectra = both.folded(axis, 2 * rows, columns).folded(axis, 2, rows);
    const product = signal.folded(axis, 1, rows);
    const result = target.shifted(axis, origin).folded(axis, rows, columns);

    planning.checkFits(Math.max(rows, 2 * columns));
    return [
      this.#pass("the chirped signal", source.folded(axis, rows, columns), signal, ofSignal),
      this.#pass("the chirp", nothing, response, ofOnes),
      this.#pass("their product", spectra, product, this.#product(length), [axis, axis + 2]),
      this.#pass("the convolution", signal, result, back),
    ];
  }

  /** Finishes both forward transforms, multiplies them, and starts the inverse. */
  #product(length: number): TileWork {
    const axis = this.#axis;
    return (tile, input, output) => {
      const spectra = temporaryArray(this.#dtype, tile.shape);
      const along = (sign: Sign): AxisTransform[] => alongAxes("complex", [axis + 2], sign);
      const shape = tile.shape.with(axis, 1);
      const signal = { ...spectra, shape };
      const onLoad = multiplying(startingAt(spectra, axis, 1));
      const twiddle = { axis: axis + 1, offset: tile.start[axis + 1], total: length };
      return [
        { shape: tile.shape, transforms: along(-1), input, output: spectra },
        { shape, transforms: along(1), input: signal, output, onLoad, twiddle },
      ].flatMap((problem) => this.planning.launches(problem));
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
      const transforms = alongAxes("complex", [axis], sign);
      return this.planning.launches({ shape, transforms, input, output, scale, twiddle });
    };
  }

  #modulator(modulation: Modulation, fold: Fold): TileWork | undefined {
    if (isIdentity(modulation)) return undefined;
    return modulator(this.planning.place, floatOf(this.#dtype), modulation, fold);
  }

  #pass(
    what: string,
    source: Placement,
    target: Placement,
    launches: TileWork,
    axes = [this.#axis],
  ): StreamPass {
    const title = `axis ${this.#axis}, ${what}`;
    const dtypes = [this.#dtype, this.#dtype] as const;
    return { title, source, target, axes, dtypes, usesPosition: true, launches };
  }

  #middle(length: number): Placement {
    const { source, target } = this.part;
    const hasRoom = target.dtype === this.#dtype && target.shape[this.#axis] === length;
    return hasRoom && target.backing !== source.backing ? target : this.#scratch(length);
  }

  #scratch(length: number): Placement {
    const shape = this.part.source.shape.with(this.#axis, length);
    return this.planning.scratch(this.#dtype, shape, this.#axis);
  }
}

/** The input may be the caller's, so the first work writes the output, and the second stays there. */
function inTurn(...works: (TileWork | undefined)[]): TileWork {
  const wanted = works.filter((work) => work !== undefined);
  return (tile, input, output) =>
    wanted.flatMap((work, position) => work(tile, position === 0 ? input : output, output));
}
