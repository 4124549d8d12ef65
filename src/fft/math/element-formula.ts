/** Arithmetic that a transform does on each element as it loads or stores it, and so in no pass of its own. */
import type { Builder, Float, Lanes } from "../../kernel/index.ts";
import { Complex } from "./complex.ts";

export interface ElementFormula {
  /** For descriptions, and the names of routines. */
  readonly name: string;
  /** What it takes of a second array, its factor, if it has one. */
  readonly factor?: "real" | "complex";
  /** Set by `inPairs`: the formula of each part alone, which needs no parts sorted from each other. */
  readonly ofEachPart?: ElementFormula;
  /** A real value is a real part: what comes beside it must be ignored, and may be dropped. */
  evaluate(k: Builder, value: Complex, factor?: Complex): Complex;
  /** All that `evaluate` depends on, by which a `family` tells formulas apart. */
  toJSON(): unknown;
}

function named(
  name: string,
  factor: ElementFormula["factor"],
  compute: (value: Complex, factor: Complex) => Complex,
): ElementFormula {
  return { name, factor, evaluate: (_, value, by) => compute(value, by!), toJSON: () => name };
}

export const complexProduct = named("multiplied", "complex", (value, by) => value.mul(by));

export const realProduct = named("weighed", "real", (value, by) => value.scale(by.re));

export const conjugation = named("conjugated", undefined, (value) => value.conjugate());

export const squaredModulus = named("power", undefined, ({ re, im }) =>
  Complex.real(re.mulAdd(re, im.mul(im))),
);

export function onReals(
  k: Builder,
  formula: ElementFormula,
  value: Lanes<Float>,
  factor?: Lanes<Float>,
): Lanes<Float> {
  return formula.evaluate(k, Complex.real(value), factor && Complex.real(factor)).re;
}

/** A formula of real values, for a line whose neighbours are taken as one complex value. */
export function inPairs(formula: ElementFormula): ElementFormula {
  return {
    name: `${formula.name}_pairs`,
    factor: formula.factor === undefined ? undefined : "complex",
    ofEachPart: formula,
    evaluate(k, value, factor) {
      const [re, im] = (["re", "im"] as const).map((part) =>
        onReals(k, formula, value[part], factor?.[part]),
      );
      return new Complex(re, im);
    },
    toJSON: () => ({ inPairs: formula }),
  };
}
