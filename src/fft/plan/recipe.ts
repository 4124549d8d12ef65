/** From a caller's options to what is to be computed, with SciPy's defaults. */
import { product, tabulate } from "../../array/arithmetic.ts";
import { checkAxes, checkChoice, checkFlag, checkInteger, checkList } from "../../array/checks.ts";
import { complexOf, isComplex, realOf } from "../../array/dtype.ts";
import { ArgumentError, unexpected } from "../../array/errors.ts";
import { formatShape, type ArrayKind } from "../../array/ndarray.ts";
import { alongAxes, isTrigonometric, shapeOn, yieldsComplex } from "./problem.ts";
import type { AxisTransform, FourierKind, Kind, Sign } from "./problem.ts";

export const norms = ["backward", "ortho", "forward"] as const;

/** Which direction is divided by n. `"ortho"` divides both by √n. */
export type Norm = (typeof norms)[number];

/** The longest transform. Its tables take about 2% of its data. */
export const maxLength = 2 ** 34;

/** Which transform, such as `irfft`'s or `dst`'s. */
export interface Variant {
  readonly kind: Kind;
  readonly sign: Sign;
  /** Whether the norm "backward" scales it. */
  readonly isInverse: boolean;
}

/** What a caller may choose, not yet checked. */
export interface Choices {
  readonly lengths?: unknown;
  readonly axes?: unknown;
  readonly norm?: unknown;
  readonly orthogonalize?: unknown;
}

/** A transform of arrays of one dtype and shape, wherever they lie. */
export interface Recipe {
  readonly input: ArrayKind;
  readonly output: ArrayKind;
  /** The logical lengths. */
  readonly shape: readonly number[];
  readonly transforms: readonly AxisTransform[];
  readonly scale: number;
  readonly orthogonalize: boolean;
}

export function recipeOf(variant: Variant, input: ArrayKind, choices: Choices): Recipe {
  const { kind, sign, isInverse } = variant;
  const norm = checkChoice(choices.norm ?? "backward", "norm", norms);
  const orthogonalize = checkFlag(choices.orthogonalize ?? norm === "ortho", "orthogonalize");
  const { axes, shape } = lengthsOf(kind, input.shape, choices);
  if (kind === "realToComplex" && isComplex(input.dtype)) {
    throw new ArgumentError(`x is ${input.dtype}; a real transform expects float32 or float64`);
  }
  const transforms = alongAxes(kind, axes, sign);
  const outputShape = shapeOn("output", { shape, transforms });
  const isOutputComplex =
    yieldsComplex(kind) || (kind !== "complexToReal" && isComplex(input.dtype));
  const output = { dtype: (isOutputComplex ? complexOf : realOf)(input.dtype), shape: outputShape };

  const size = product(axes.map((axis) => periodOf(kind, shape[axis])));
  const isDivided = isInverse === (norm === "backward");
  const scale = norm === "ortho" ? 1 / Math.sqrt(size) : isDivided ? 1 / size : 1;
  return { input, output, shape, transforms, scale, orthogonalize };
}

/** The Fourier transform that the flags of a plan or a command choose. */
export function fourierVariant({
  real,
  inverse,
}: {
  real?: unknown;
  inverse?: unknown;
}): Variant & { kind: FourierKind } {
  const isInverse = checkFlag(inverse ?? false, "inverse");
  const realKind = isInverse ? "complexToReal" : "realToComplex";
  const kind = checkFlag(real ?? false, "real") ? realKind : "complex";
  return { kind, sign: isInverse ? 1 : -1, isInverse };
}

/** A round trip multiplies by this. */
export function periodOf(kind: Kind, length: number): number {
  if (kind === "dct1" || kind === "dst1") return 2 * (kind === "dct1" ? length - 1 : length + 1);
  return isTrigonometric(kind) ? 2 * length : length;
}

function lengthsOf(
  kind: Kind,
  given: readonly number[],
  choices: Choices,
): { axes: number[]; shape: number[] } {
  const rank = given.length;
  const lengths = choices.lengths === undefined ? undefined : checkList(choices.lengths, "shape");
  const count = Math.min(lengths?.length ?? rank, rank);
  const axes = checkAxes(choices.axes ?? tabulate(count, (axis) => rank - count + axis), rank);
  if (lengths !== undefined && lengths.length !== axes.length) {
    const expected = `one length for each of the axes ${formatShape(axes)}`;
    throw unexpected("shape", lengths, expected);
  }
  if (axes.length === 0 && (kind === "realToComplex" || kind === "complexToReal")) {
    throw new ArgumentError("there is no axis to transform; a real transform expects one or more");
  }
  const shape = [...given];
  axes.forEach((axis, position) => {
    const isDoubled =
      kind === "complexToReal" && position === axes.length - 1 && lengths === undefined;
    const asked = lengths?.[position] ?? -1;
    if (isDoubled && given[axis] < 2) {
      const expected = `two values or more along axis ${axis}, or else the real length in n or shape`;
      throw new ArgumentError(`x has shape ${formatShape(given)}; expected ${expected}`);
    }
    const length = asked !== -1 ? asked : isDoubled ? 2 * (given[axis] - 1) : given[axis];
    const name = `the transform's length along axis ${axis} of shape ${formatShape(given)}`;
    shape[axis] = checkInteger(length, name, kind === "dct1" ? 2 : 1, maxLength);
  });
  return { axes, shape };
}
