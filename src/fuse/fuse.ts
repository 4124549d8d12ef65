/** The public function: a formula as a function of arrays. */
import { checkChoice, checkNoOptions } from "../array/checks.ts";
import { floatTypeOf, realOf } from "../array/dtype.ts";
import type { ComplexOf, DType, RealDType, RealOf } from "../array/dtype.ts";
import { ArgumentError, describeValue, unexpected } from "../array/errors.ts";
import { sameLayout } from "../array/layout.ts";
import { checkShape, type DTypeOf, type NdArray } from "../array/ndarray.ts";
import { asyncOptions, checkOptions, deviceOptions, Operation } from "../call/index.ts";
import type { AnyArray, AsyncOptions, Result, Solver } from "../call/index.ts";
import type { DeviceArray, DeviceOptions } from "../device/index.ts";
import type { Formula } from "./formula.ts";
import { problemLaunches } from "./plan.ts";
import { formulaProblem, type FormulaProblem } from "./problem.ts";
import { trace, type FormulaTools, type Values } from "./trace.ts";
import type { Value } from "./value.ts";

/** The options of a call to a formula. */
export interface FormulaOptions<Out = unknown> extends DeviceOptions {
  /** Where the result goes or, by name, any of the results. It may overlap operands in any way. */
  out?: Out;
  /** For `index` and `length`, where the operands do not give it. With no array among them, `out`'s. */
  shape?: readonly number[];
  /** Of numbers and indices: that of the widest array, or else `out`'s, or else float64. */
  precision?: RealDType;
}

/** What a call gives a formula: an array or a plain number for each name. */
export type FormulaOperands<Name extends string = string> = Readonly<
  Record<Name, AnyArray | number>
>;

type OutOf<Returned> = Returned extends Value
  ? AnyArray
  : { readonly [Name in keyof Returned]?: AnyArray };
type ArraysOf<Operands> = Exclude<Operands[keyof Operands], number>;
type Precisions<X> = [X] extends [never] ? DType : RealOf<DTypeOf<X>> | ComplexOf<DTypeOf<X>>;
type Leader<X> = [Extract<X, DeviceArray>] extends [never] ? NdArray : DeviceArray;
type OneResult<X, Out> = Result<
  Leader<X>,
  Out,
  Out extends AnyArray ? DTypeOf<Out> : Precisions<X>
>;

/** `out`, or else fresh arrays, which are on a device if any operand is. */
export type FormulaResult<Returned, Operands, Out> = Returned extends Value
  ? OneResult<ArraysOf<Operands>, Out>
  : {
      [Name in keyof Returned]: OneResult<
        ArraysOf<Operands>,
        Name extends keyof Out ? Out[Name] : undefined
      >;
    };

/** A formula, ready to be called on arrays of any dtypes and shapes. */
export interface Fused<Name extends string = string, Returned = Value> {
  <Operands extends FormulaOperands<Name>, Out extends OutOf<Returned> | undefined = undefined>(
    operands: Operands,
    options?: FormulaOptions<Out>,
  ): FormulaResult<Returned, Operands, Out>;
  /** The same, without blocking the event loop. Leave the arrays alone until it settles. */
  runAsync<
    Operands extends FormulaOperands<Name>,
    Out extends OutOf<Returned> | undefined = undefined,
  >(
    operands: Operands,
    options?: FormulaOptions<Out> & AsyncOptions,
  ): Promise<FormulaResult<Returned, Operands, Out>>;
}

/**
 * The function that defines a formula. Only where a parameter is `unknown` does TypeScript take the
 * names from its pattern, and only a method's parameter may be narrower than declared.
 */
export type FormulaDefinition = {
  define(operands: unknown, tools: FormulaTools): Value | Values;
}["define"];

/** Operands that are not declared as `Values` have the type `any`, and so has a bare result. */
type Known<Returned> = unknown extends Returned ? Value : Returned;

const optionNames = { ...deviceOptions, out: true, shape: true, precision: true } as const;

/**
 * Turns a formula on arrays into a function that computes it in one pass, with no temporary arrays.
 * `definition` runs once, now, on stand-ins. Dtypes and broadcasting are NumPy's. A plain number
 * widens no result, and changing one compiles nothing.
 *
 * ```ts
 * const axpy = fuse(({ a, x, y }) => a.mul(x).add(y));
 * axpy({ a: 2, x: [1, 2, 3], y: [10] }).data; // [12, 14, 16]
 * ```
 *
 * @throws ArgumentError if the definition uses a JavaScript operator on a value, or returns no value.
 */
export function fuse<Given extends FormulaDefinition>(
  definition: Given,
): Fused<keyof Parameters<Given>[0] & string, Known<ReturnType<Given>>> {
  checkNoOptions(arguments, 1);
  const formula = trace(definition);
  const operation = new Operation(solverOf(formula), { keeps: true });
  const fused = (operands: FormulaOperands, options: FormulaOptions = {}): unknown => {
    const [inputs, outs] = [inputsOf(formula, operands), outsOf(formula, options?.out)];
    return named(formula, operation.run(inputs, outs, framed(formula, options, inputs, outs)));
  };
  fused.runAsync = async (operands: FormulaOperands, given: FormulaOptions & AsyncOptions = {}) => {
    const { signal, ...options } = checkOptions(given, { ...optionNames, ...asyncOptions });
    const [inputs, outs] = [inputsOf(formula, operands), outsOf(formula, options.out)];
    return named(
      formula,
      await operation.runAsync(inputs, outs, framed(formula, options, inputs, outs), signal),
    );
  };
  return fused as never;
}

function solverOf(formula: Formula): Solver<FormulaOptions, FormulaProblem> {
  return {
    options: optionNames,
    hints: { dtype: "precision", signal: "runAsync" },
    inputs: formula.operandNames,
    takesNumbers: [...formula.operandNames.keys()],
    problemOf(inputs, { shape, precision }) {
      if (precision !== undefined) checkChoice(precision, "precision", ["float32", "float64"]);
      if (shape !== undefined) checkShape(shape, "shape");
      if (shape !== undefined && !hasIndex(formula))
        throw unexpected("shape", shape, "it only for a formula that uses index or length");
      return formulaProblem(formula, inputs, { shape: shape?.slice(), precision });
    },
    worksInPlace: (problem, input, from, to) => problem.overwritable[input] && sameLayout(from, to),
    plan: (problem, { device, threads, inputs, outputs, compile }) => ({
      program: compile(
        problemLaunches({ target: device.target, threads }, problem, inputs, outputs),
      ),
    }),
  };
}

function hasIndex({ nodes }: Formula): boolean {
  return nodes.some(({ kind }) => kind === "index");
}

function inputsOf({ operandNames }: Formula, operands: FormulaOperands): (AnyArray | number)[] {
  const inputs = [];
  for (let which = 0; which < operandNames.length; which++) {
    const input = operands?.[operandNames[which]];
    if (input === undefined) {
      const expected = `expected an object with ${operandNames.join(", ")}`;
      throw new ArgumentError(`the operand ${operandNames[which]} is missing; ${expected}`);
    }
    inputs.push(input);
  }
  // Options that strayed among the operands would be ignored.
  for (const name in operands) {
    if (!Object.hasOwn(optionNames, name) || operandNames.includes(name)) continue;
    if (operands[name] === undefined) continue;
    const expected = `expected it in a second argument, { ${name} }`;
    throw new ArgumentError(`${name} is among the operands; ${expected}`);
  }
  return inputs;
}

function outsOf({ resultNames }: Formula, out: unknown): (AnyArray | undefined)[] {
  if (resultNames === undefined) return [out as AnyArray | undefined];
  if (out === undefined) return resultNames.map(() => undefined);
  const byName = out as Record<string, AnyArray | undefined>;
  const isPlain = typeof out === "object" && out !== null && !(Symbol.iterator in out);
  const stray = isPlain
    ? Object.keys(byName).find((name) => !resultNames.includes(name))
    : undefined;
  if (isPlain && stray === undefined) return resultNames.map((name) => byName[name]);
  const given = isPlain ? `has ${stray}` : `is ${describeValue(out)}`;
  throw new ArgumentError(`out ${given}; expected arrays by name, of ${resultNames.join(", ")}`);
}

/** With no array among the operands, `out` gives the shape and the precision. */
function framed(
  formula: Formula,
  options: FormulaOptions,
  inputs: readonly unknown[],
  outs: readonly (AnyArray | undefined)[],
): FormulaOptions {
  for (let i = 0; i < inputs.length; i++) if (typeof inputs[i] !== "number") return options;
  const out = outs.find((each) => each !== undefined) as NdArray | Float64Array | null | undefined;
  if (out === undefined || out === null) return options;
  const { dtype, shape } = ArrayBuffer.isView(out)
    ? { dtype: floatTypeOf(out)!, shape: [out.length] }
    : out;
  return {
    ...options,
    shape: options.shape ?? (hasIndex(formula) ? shape : undefined),
    precision: options.precision ?? realOf(dtype),
  };
}

function named({ resultNames }: Formula, results: readonly unknown[]): unknown {
  if (resultNames === undefined) return results[0];
  const byName: Record<string, unknown> = {};
  for (let which = 0; which < results.length; which++) byName[resultNames[which]] = results[which];
  return byName;
}
