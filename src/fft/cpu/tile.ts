/** Plans the arithmetic of one transform inside a tile. Offsets count floats from scratch's start. */
import { product } from "../../array/arithmetic.ts";
import { lanesOf, type Float, type Target } from "../../kernel/index.ts";
import { chirpOf } from "../chirp.ts";
import { isSmooth } from "../math/lengths.ts";
import { copyMap, reductionOf, type LineMap, type Transform } from "../math/reductions.ts";
import { floatsOf, rootTable } from "../math/roots.ts";
import { paddedLength, radicesOf } from "./costs.ts";
import { clearFields, clearStep } from "./movers.ts";
import { settingsOf } from "./settings.ts";
import { stageFields, stageStep } from "./stages.ts";
import { tilesOffset, type Step } from "./step.ts";
import { tileMapFields, tileMapStep } from "./tile-maps.ts";

/** Where each element of a line lies. An imaginary part lies one vector after its real part. */
export interface Rows {
  readonly offsets: Int32Array;
  readonly parts: 1 | 2;
}

/** Steps that expect a line in some rows, and leave its transform in others. */
export interface TileProgram {
  readonly input: Rows;
  readonly output: Rows;
  readonly steps: readonly Step[];
}

/** The strides of lines in memory that the first stage reads, or the last writes, itself. */
export interface Ends {
  readonly inputStep?: number;
  readonly outputStep?: number;
}

/** A larger tile is taken through all but its last stage one block at a time. */
const blockedBytes = 2 ** 16;

export const unpaced = { inputPace: 0, outputPace: 0 };

/** The legs of a butterfly's input, `leg` apart, in the order that makes the transform's sign. */
export function legOrder(
  radix: number,
  leg: number,
  sign: number,
): { firstLeg: number; sourceLeg: number } {
  return sign < 0
    ? { firstLeg: leg, sourceLeg: leg }
    : { firstLeg: (radix - 1) * leg, sourceLeg: -leg };
}

export class TilePlanner {
  readonly lanes: number;
  readonly #rowFloats: number;
  #usedFloats: number;
  #blocks = 0;

  constructor(
    private readonly target: Target,
    readonly type: Float,
    /** Vectors in a row. */
    readonly width: number,
  ) {
    this.lanes = lanesOf(target, type);
    this.#rowFloats = 2 * this.lanes * width;
    this.#usedFloats = tilesOffset / type.bytes;
  }

  get scratchBytes(): number {
    return this.#usedFloats * this.type.bytes;
  }

  /** `ends` are only for a smooth complex transform. */
  plan(transform: Transform, ends: Ends = {}): TileProgram {
    if (transform.kind !== "complex") return this.#reduced(transform);
    return isSmooth(transform.length) ? this.#stages(transform, ends) : this.#bluestein(transform);
  }

  /** The same rows, with each part an element of its own. */
  floatRows({ offsets, parts }: Rows): Rows {
    const floats = new Int32Array(parts * offsets.length);
    for (let j = 0; j < offsets.length; j++) {
      for (let part = 0; part < parts; part++)
        floats[parts * j + part] = offsets[j] + part * this.lanes;
    }
    return { offsets: floats, parts: 1 };
  }

  /** Zeroes these parts. */
  clear(rows: Int32Array): Step[] {
    if (rows.length === 0) return [];
    const settings = settingsOf(clearFields, { count: rows.length, rows });
    return [{ routine: clearStep(this.type), settings }];
  }

  #allocate(floats: number): number {
    return (this.#usedFloats += floats) - floats;
  }

  #freshRows(count: number): Rows {
    const start = this.#allocate(count * this.#rowFloats);
    const offsets = new Int32Array(count).map((_, j) => start + j * this.#rowFloats);
    return { offsets, parts: 2 };
  }

  /** Decimation in time, in place: the input lies in digit-reversed order, the output in order. */
  #stages({ length, sign, scale }: Transform, ends: Ends): TileProgram {
    const radices = radicesOf(
      length,
      this.target,
      [ends.inputStep, ends.outputStep].map((step = 0) => step * this.type.bytes),
    );
    const { natural, reversed } = this.#digitRows(radices);
    const isBlocked =
      radices.length > 2 &&
      length * this.#rowFloats * this.type.bytes > blockedBytes &&
      this.#blocks++ === 0;
    const steps = radices.map((radix, stage): Step => {
      const span = product(radices.slice(0, stage));
      const isLast = stage === radices.length - 1;
      const sourceStep = stage === 0 ? ends.inputStep : undefined;
      const targetStep = isLast ? ends.outputStep : undefined;
      const count = length / radix;
      const blocks = isBlocked && !isLast ? radices[radices.length - 1] : undefined;
      const perBlock = count / (blocks ?? 1);
      const butterflies = new Int32Array(3 * count);
      for (let each = 0; each < count; each++) {
        const inSpan = each % span;
        const loads = sourceStep !== undefined;
        const line = (each % perBlock) * (blocks ?? 1) + Math.floor(each / perBlock);
        const row = loads ? reversed[line] : natural[inSpan + (each - inSpan) * radix];
        butterflies[3 * each] = loads ? line : row;
        butterflies[3 * each + 1] = targetStep === undefined ? row : each;
        butterflies[3 * each + 2] = 2 * (radix - 1) * inSpan;
      }
      const tileLeg = radix > 1 ? natural[span] - natural[0] : 0;
      const routine = stageStep(this.type, {
        radix,
        isTwiddled: stage > 0,
        isScaled: isLast && scale !== 1,
        loads: sourceStep !== undefined,
        stores: targetStep !== undefined,
      });
      const settings = settingsOf(stageFields, {
        ...unpaced,
        ...legOrder(radix, sourceStep === undefined ? tileLeg : count * sourceStep, sign),
        ...{
          count: perBlock,
          butterflies,
          scale,
          sourceStep: sourceStep ?? 0,
          targetStep: targetStep ?? 0,
        },
        twiddles: floatsOf(this.type, stageTwiddles(radix, span, sign)),
        targetLeg: targetStep === undefined ? tileLeg : count * targetStep,
      });
      return { routine, settings, blocks, rounds: { count: count * this.width, vectors: radix } };
    });
    return {
      input: { offsets: reversed, parts: 2 },
      output: { offsets: natural, parts: 2 },
      steps,
    };
  }

  /** Rows by index and by reversed index. Each digit's stride is padded to spread over the cache. */
  #digitRows(radices: readonly number[]): { natural: Int32Array; reversed: Int32Array } {
    const pad = 128 / this.type.bytes;
    const strides = [this.#rowFloats];
    for (const radix of radices) {
      const stride = radix * strides[strides.length - 1];
      strides.push(stride % (4 * pad) === 0 ? stride + pad : stride);
    }
    const start = this.#allocate(strides[radices.length]);
    const rowsBy = (digits: readonly number[]): Int32Array => {
      const rows = new Int32Array(product(radices)).fill(start);
      let done = 1;
      for (const digit of digits) {
        for (let j = done; j < done * radices[digit]; j++)
          rows[j] = rows[j - done] + strides[digit];
        done *= radices[digit];
      }
      return rows;
    };
    const digits = [...radices.keys()];
    return { natural: rowsBy(digits), reversed: rowsBy(digits.toReversed()) };
  }

  #bluestein({ length, sign, scale }: Transform): TileProgram {
    const padded = paddedLength(2 * length - 2, this.target, 1);
    const { chirp, spectrum } = chirpOf(length, padded, sign);
    const forward = this.plan({ kind: "complex", length: padded, sign: -1, scale: 1 });
    const inverse = this.plan({ kind: "complex", length: padded, sign: 1, scale });
    const [input, output] = [head(forward.input, length), head(inverse.output, length)];
    const weigh = (from: Rows, to: Rows, weights: Float64Array): Step =>
      this.#map({ ...copyMap(from.offsets.length), name: "weigh" }, from, to, weights);
    const steps = [
      weigh(input, input, chirp),
      ...this.clear(this.floatRows(forward.input).offsets.subarray(2 * length)),
      ...forward.steps,
      weigh(forward.output, inverse.input, spectrum),
      ...inverse.steps,
      weigh(output, output, chirp),
    ];
    return { input, output, steps };
  }

  #reduced(transform: Transform): TileProgram {
    const { before, inner, after, pairs } = reductionOf(transform);
    const middle = this.plan(inner);
    let input = pairs === "input" ? this.floatRows(middle.input) : middle.input;
    let output = pairs === "output" ? this.floatRows(middle.output) : middle.output;
    const steps = [...middle.steps];
    if (after?.name === "untangle") {
      const offsets = Int32Array.from([...output.offsets, ...this.#freshRows(1).offsets]);
      steps.push(this.#map(after, output, { offsets, parts: 2 }));
      return { input, output: { offsets, parts: 2 }, steps };
    }
    // The input is spent before the output is made, so the two share their rows.
    const shapes = [before?.input, after?.output].filter((shape) => shape !== undefined);
    const floats = Math.max(0, ...shapes.map(({ length, parts }) => length * parts));
    const spare = this.#freshRows(Math.ceil(floats / 2));
    const shaped = ({ length, parts }: LineMap["input"]): Rows =>
      head(parts === 2 ? spare : this.floatRows(spare), length);
    if (before !== undefined) {
      steps.unshift(...this.#mapInto(before, shaped(before.input), input));
      input = shaped(before.input);
    }
    if (after !== undefined) {
      steps.push(this.#map(after, output, shaped(after.output)));
      output = shaped(after.output);
    }
    return { input, output, steps };
  }

  #mapInto(map: LineMap, from: Rows, to: Rows): Step[] {
    return [...this.clearAbsent(to, map.output.parts), this.#map(map, from, to)];
  }

  /** Zeroes the imaginary parts of complex rows that are about to be given a line of `parts`. */
  clearAbsent(rows: Rows, parts: 1 | 2): Step[] {
    return parts < rows.parts ? this.clear(rows.offsets.map((offset) => offset + this.lanes)) : [];
  }

  #map(map: LineMap, from: Rows, to: Rows, weights = weightsOf(map)): Step {
    const { name, isSine, n, iterations, edge } = map;
    const choices = { name, isSine, partsIn: map.input.parts, partsOut: map.output.parts };
    const settings = settingsOf(tileMapFields, {
      ...{ n, iterations, edge, sourceRows: from.offsets, targetRows: to.offsets },
      weights: floatsOf(this.type, weights),
    });
    return { routine: tileMapStep(this.type, choices), settings };
  }
}

function head({ offsets, parts }: Rows, count: number): Rows {
  return { offsets: offsets.subarray(0, count), parts };
}

function weightsOf({ weights, iterations }: LineMap): Float64Array {
  if (weights === undefined) return new Float64Array(0);
  return rootTable(iterations, weights.total, (j) => weights.first + j * weights.step);
}

/** For each of `span` butterflies, the twiddles of legs 1 and up, in the order of `legOrder`. */
function stageTwiddles(radix: number, span: number, sign: number): Float64Array {
  return rootTable(span * (radix - 1), span * radix, (entry) => {
    const slot = (entry % (radix - 1)) + 1;
    return sign * Math.floor(entry / (radix - 1)) * (sign < 0 ? slot : radix - slot);
  });
}
