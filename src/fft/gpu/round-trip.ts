/**
 * A cyclic convolution inside one kernel. The stages leave the spectrum in digit-reversed order, which
 * a product does not mind, and the same stages transposed, last first, bring the line back in order.
 * They too transform forward, so the line is conjugated before and after them.
 *
 * Bluestein's method is such a round trip, over a longer line and between two products with a chirp.
 */
import type { LaunchArguments, Table } from "../../device/index.ts";
import { buffer, i32, index } from "../../kernel/index.ts";
import type { Buffer, Expr, Float, I32, Staged } from "../../kernel/index.ts";
import { loadPair, type Complex } from "../math/complex.ts";
import { chirpOf, type Chirp, type TableTransform } from "../plan/chirp.ts";
import type { Strided } from "../plan/lines.ts";
import { sharedTable } from "../plan/weights.ts";
import type { LineOffsets } from "./batch.ts";
import type { FusedTransform } from "./fusion.ts";

export type RoundTripKind = "filtered" | "chirped";

/** A complex transform, and the length of the line that its stages work on. */
export interface Core extends FusedTransform {
  readonly stagedLength: number;
  /** The spectrum that a round trip multiplies by, in aligned pairs. */
  readonly filter?: Strided;
  readonly chirp?: Table;
}

/** With a longer `stagedLength`, by Bluestein's method. */
export function coreOf(
  transform: FusedTransform,
  stagedLength: number,
  transformTable: TableTransform,
): Core {
  if (stagedLength > transform.length) {
    return { ...transform, stagedLength, ...chirpTables(transform, stagedLength, transformTable) };
  }
  if (transform.isRoundTrip !== true) return { ...transform, stagedLength };
  const { factor: filter, ...input } = { ...transform.input, formula: undefined };
  return { ...transform, stagedLength, sign: -1, input, filter };
}

/** Kernels transform forward only, so one pair of tables serves both signs. */
function chirpTables(
  transform: FusedTransform,
  padded: number,
  transformTable: TableTransform,
): Pick<Core, "chirp" | "filter"> {
  const { type, kind, length } = transform;
  let values: Chirp | undefined;
  const [chirp, spectrum] = (["chirp", "spectrum"] as const).map((name) =>
    sharedTable(
      type,
      [name, length, padded],
      () =>
        (values ??= chirpOf({ kind, length, sign: -1, scale: 1 }, padded, transformTable))[name],
    ),
  );
  return { chirp, filter: { start: spectrum, step: 2, imaginary: 1, strides: [] } };
}

export function roundTripOf({ chirp, filter }: Core): RoundTripKind | undefined {
  if (chirp !== undefined) return "chirped";
  return filter && "filtered";
}

function parametersOf(type: Float) {
  return { filter: buffer(type), filterStep: index, chirp: buffer(type), chirpLength: i32 };
}

export const roundTripParameters = parametersOf;

type RoundTripParameters = ReturnType<typeof parametersOf>;

export function roundTripArguments(core: Core): LaunchArguments<RoundTripParameters> {
  const { chirp, filter, length, input } = core;
  return {
    filter: filter?.start ?? input.start,
    filterStep: filter?.step ?? 2,
    chirp: chirp ?? input.start,
    chirpLength: length,
  };
}

/** What happens to the elements of one line on the way. */
export class RoundTrip {
  readonly #filter: Buffer<Float>;
  readonly #isChirped: boolean;

  constructor(
    private readonly p: Staged<RoundTripParameters>,
    kind: RoundTripKind,
    offsets: LineOffsets,
  ) {
    this.#isChirped = kind === "chirped";
    this.#filter = this.#isChirped ? p.filter : p.filter.at(offsets.inputFactor);
  }

  /** Input j, or in the padding the last one, so that no read needs a branch. */
  nearest(j: Expr<I32>): Expr<I32> {
    return this.#isChirped ? j.min(this.p.chirpLength.sub(1)) : j;
  }

  /** Element j before the first stage. What was read for the padding is ignored. */
  entering(j: Expr<I32>, value: Complex): Complex {
    if (!this.#isChirped) return value;
    return this.#chirped(j, value).map((part) => j.lt(this.p.chirpLength).select(part, 0));
  }

  /** A frequency between the two transforms. */
  turning(frequency: Expr<I32>, value: Complex): Complex {
    const position = frequency.to(index).mul(this.#isChirped ? 2 : this.p.filterStep);
    return value.mul(loadPair(this.#filter.at(position))).conjugate();
  }

  /** Element j after the way back. In the padding it means nothing. */
  leaving(j: Expr<I32>, value: Complex): Complex {
    return this.#isChirped ? this.#chirped(j, value.conjugate()) : value.conjugate();
  }

  #chirped(j: Expr<I32>, value: Complex): Complex {
    return value.mul(loadPair(this.p.chirp.at(this.nearest(j).mul(2))));
  }
}
