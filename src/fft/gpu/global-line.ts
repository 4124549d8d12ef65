/** One line in global memory, with its window and its formula. */
import { byteOffsetOf, type LaunchArguments } from "../../device/index.ts";
import { buffer, i32, index } from "../../kernel/index.ts";
import type { Bool, Buffer, Builder, Expr, Float, Index, Staged } from "../../kernel/index.ts";
import type { Lines, Strided } from "../plan/lines.ts";
import { Complex, loadPair, storePair } from "../math/complex.ts";
import { complexProduct, type ElementFormula } from "../math/element-formula.ts";
import type { LineOffsets } from "./batch.ts";
import { prefixed, unprefixed, type Prefixed } from "./parameters.ts";

/** What a kernel knows of one side when it is generated. One without a form tests as it runs. */
export interface Form {
  /** "pairs" are aligned neighbours, which move in one access. */
  readonly parts: "real" | "apart" | "pairs";
  readonly isPacked: boolean;
  readonly hasWindow: boolean;
  readonly factor?: "apart" | "pairs";
}

/** The formulas that need a kernel of their own. Any other can multiply by any complex factor. */
export type Formulas = Partial<Record<"input" | "output", ElementFormula>>;

export function formulasOf(sides: Record<keyof Formulas, Lines>): Formulas {
  const own = ({ formula }: Lines): ElementFormula | undefined =>
    formula === complexProduct ? undefined : formula;
  return { input: own(sides.input), output: own(sides.output) };
}

export function formOf(lines: Lines, type: Float): Form {
  const { imaginary, step, window, factor } = lines;
  const spacing = (each: Strided): "apart" | "pairs" => (isPaired(each, type) ? "pairs" : "apart");
  const complexParts = (window?.imaginary ?? 0) === 0 ? spacing(lines) : "apart";
  return {
    parts: imaginary === undefined ? "real" : complexParts,
    isPacked: step === (imaginary === undefined ? 1 : 2),
    hasWindow: window !== undefined,
    factor: factor === undefined ? undefined : spacing(factor),
  };
}

function isPaired({ start, imaginary, step, strides }: Strided, type: Float): boolean {
  const offset = byteOffsetOf(start) / type.bytes;
  return imaginary === 1 && [offset, step, ...strides].every((floats) => floats % 2 === 0);
}

function parametersOf(type: Float) {
  return {
    data: buffer(type),
    step: index,
    imaginary: index,
    isComplex: i32,
    windowStep: index,
    windowImaginary: index,
    first: index,
    end: index,
    factor: buffer(type),
    factorStep: index,
    factorImaginary: index,
    hasFactor: i32,
  };
}

type SideParameters = ReturnType<typeof parametersOf>;

export type LineParameters = Prefixed<"input", SideParameters> & Prefixed<"output", SideParameters>;

export function lineParameters(type: Float): LineParameters {
  return { ...prefixed("input", parametersOf(type)), ...prefixed("output", parametersOf(type)) };
}

export function lineArguments(input: Lines, output: Lines): LaunchArguments<LineParameters> {
  return {
    ...prefixed("input", sideArguments(input)),
    ...prefixed("output", sideArguments(output)),
  };
}

function sideArguments(lines: Lines): LaunchArguments<SideParameters> {
  const { start, step, imaginary, window, factor } = lines;
  return {
    data: start,
    step,
    imaginary: imaginary ?? 0,
    isComplex: Number(imaginary !== undefined),
    // With no window every float is at position 0 of 1.
    windowStep: window?.step ?? 0,
    windowImaginary: window?.imaginary ?? 0,
    first: window?.first ?? 0,
    end: window?.end ?? 1,
    factor: factor?.start ?? start,
    factorStep: factor?.step ?? 0,
    factorImaginary: factor?.imaginary ?? 0,
    hasFactor: Number(factor !== undefined),
  };
}

/** A condition that may be settled when the kernel is generated. */
type Condition = boolean | Expr<Bool>;

/** What is read and written by position. */
export interface Line {
  read(position: Expr<Index>): Complex;
  write(position: Expr<Index>, value: Complex): void;
}

export class GlobalLine implements Line {
  readonly #side: Staged<SideParameters>;
  readonly #data: Buffer<Float>;
  readonly #factor: Buffer<Float>;
  readonly #windowStart: Expr<Index>;
  readonly #formula?: ElementFormula;

  constructor(
    private readonly k: Builder,
    parameters: Staged<LineParameters>,
    name: "input" | "output",
    offsets: LineOffsets,
    formulas: Formulas = {},
    private readonly form?: Form,
  ) {
    this.#formula = formulas[name];
    this.#side = unprefixed(name, parameters);
    this.#data = this.#side.data.at(offsets[name]);
    this.#factor = this.#side.factor.at(offsets[`${name}Factor`]);
    this.#windowStart = offsets[`${name}Window`];
  }

  read(position: Expr<Index>): Complex {
    const start = this.#addressOf(position);
    const [hasReal, hasImaginary] = this.#partsAt(position);
    const zero = Complex.real(this.k.constant(start.type, 0));
    const part = (exists: Condition, offset: Expr<Index> | number): Expr<Float> =>
      this.#choose(exists, () => Complex.real(start.load(offset)), zero).re;
    const value =
      this.form?.parts === "pairs"
        ? this.#choose(hasReal, () => loadPair(start), zero)
        : new Complex(part(hasReal, 0), part(hasImaginary, this.#side.imaginary));
    return this.#changed(position, value, either(hasReal, hasImaginary));
  }

  write(position: Expr<Index>, given: Complex): void {
    const start = this.#addressOf(position);
    const [hasReal, hasImaginary] = this.#partsAt(position);
    const value = this.#changed(position, given, either(hasReal, hasImaginary));
    if (this.form?.parts === "pairs") return this.#when(hasReal, () => storePair(start, value));
    this.#when(hasReal, () => start.store(0, value.re));
    this.#when(hasImaginary, () => start.store(this.#side.imaginary, value.im));
  }

  #addressOf(position: Expr<Index>): Buffer<Float> {
    const packedStep = this.form?.parts === "real" ? 1 : 2;
    return this.#data.at(position.mul(this.form?.isPacked === true ? packedStep : this.#side.step));
  }

  /** Whether the element's real and imaginary parts exist in memory. */
  #partsAt(position: Expr<Index>): [Condition, Condition] {
    const { form } = this;
    const { isComplex, windowStep, windowImaginary, first, end } = this.#side;
    const hasTwoParts = form === undefined ? isComplex.ne(0) : form.parts !== "real";
    if (form?.hasWindow === false) return [true, hasTwoParts];
    const place = position.mulAdd(windowStep, this.#windowStart);
    const isInside = (at: Expr<Index>): Expr<Bool> => at.ge(first).and(at.lt(end));
    if (form?.parts === "pairs") return [isInside(place), false];
    return [isInside(place), both(hasTwoParts, isInside(place.add(windowImaginary)))];
  }

  #changed(position: Expr<Index>, value: Complex, exists: Condition): Complex {
    const { form } = this;
    const { hasFactor, factorStep, factorImaginary } = this.#side;
    const formula = this.#formula ?? complexProduct;
    const loadFactor = (): Complex => {
      const start = this.#factor.at(position.mul(factorStep));
      if (form?.factor === "pairs") return loadPair(start);
      if (formula.factor === "real") return Complex.real(start.load(0));
      return new Complex(start.load(0), start.load(factorImaginary));
    };
    const evaluate = (): Complex =>
      formula.evaluate(this.k, value, formula.factor === undefined ? undefined : loadFactor());
    const isWanted =
      this.#formula !== undefined ||
      (form === undefined ? hasFactor.ne(0) : form.factor !== undefined);
    return this.#choose(both(isWanted, exists), evaluate, value);
  }

  #when(condition: Condition, then: () => void): void {
    if (condition === true) then();
    else if (condition !== false) this.k.when(condition, then);
  }

  #choose(condition: Condition, compute: () => Complex, otherwise: Complex): Complex {
    if (typeof condition === "boolean") return condition ? compute() : otherwise;
    const [re, im] = [this.k.variable(otherwise.re), this.k.variable(otherwise.im)];
    this.k.when(condition, () => {
      const value = compute();
      re.set(value.re);
      im.set(value.im);
    });
    return new Complex(re.get(), im.get());
  }
}

function both(a: Condition, b: Condition): Condition {
  if (typeof a === "boolean") return a && b;
  return typeof b === "boolean" ? b && a : a.and(b);
}

function either(a: Condition, b: Condition): Condition {
  if (typeof a === "boolean") return a || b;
  return typeof b === "boolean" ? b || a : a.or(b);
}
