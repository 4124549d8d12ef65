/** Turns what the kernels found into an error that names the system and the cause. */
import { SolveError } from "../array/errors.ts";
import type { NdArray } from "../array/ndarray.ts";
import { systemNumbered, systemsOf, type Entries, type SystemIndex } from "./bands.ts";
import { finding } from "./math/findings.ts";
import type { Frame } from "./operands.ts";
import type { Holders } from "./singular.ts";

/** A tridiagonal, banded or block-tridiagonal system is singular to working precision, or has no finite solution. */
export class TridiagonalError extends SolveError {
  override name = "TridiagonalError";

  constructor(
    /** The system's index along each axis but that of the rows. Empty if there is only one. */
    readonly system: readonly number[],
    readonly reason: string,
  ) {
    super(`${system.length === 0 ? "the system" : `system [${system.join(", ")}]`} ${reason}`);
  }
}

/** What earlier solves showed of a matrix that never changes. */
export interface Experience {
  firstMethod: number;
  /** Whether it is known not to be singular in this precision. If not, a solve must find out. */
  isCleared: boolean;
}

/** Whether a solve needs `explain`. */
export function isSuspect(findings: Int32Array, experience: Experience | void): boolean {
  if (findings[finding.notFinite] !== 0 || findings[finding.lopsided] !== 0) return true;
  if (experience !== undefined) return !experience.isCleared;
  return mayHaveChain(findings) || isDoubtful(findings);
}

/**
 * Whether all that was found is marked, so that a look at those parts may clear the solve. Only the
 * whole of it is ever refused, and only the whole clears a matrix for other right sides.
 */
export function isOnlyDoubtful(findings: Int32Array, experience: Experience | void): boolean {
  if (experience !== undefined || findings[finding.lopsided] !== 0) return false;
  return findings[finding.notFinite] === 0 && !mayHaveChain(findings) && isDoubtful(findings);
}

export function mayHaveChain(findings: Int32Array): boolean {
  return findings[finding.opensChain] !== 0 && findings[finding.closesChain] !== 0;
}

function isDoubtful(findings: Int32Array): boolean {
  return findings[finding.growth] !== 0 || findings[finding.smallPivot] !== 0;
}

/** A solution on the host, for a band of any width: the ways to test it, and to name the cause of a failure. */
export interface Examined {
  readonly frame: Frame;
  readonly x: NdArray;
  /** Solves in place for a packed host array, and judges nothing. Its findings last until the next. */
  trial(rhs: NdArray): Int32Array;
  /** One with no pattern, as large as each row. */
  randomRightSide(): NdArray;
  /** Each system's error over the size of a solution, or 0 or NaN if that is zero or not finite. */
  relativeErrors(x: NdArray): Float64Array;
  readonly holders: Holders;
  /** Whether `inputsOf` has the right side, which it lacks unless a finding calls for it. */
  readonly hasRhs: boolean;
  inputsOf(system: SystemIndex): (readonly [name: string, entries: Entries])[];
  solutionOf(system: SystemIndex): Entries[];
  /** The first system whose diagonal balances the rest, if the findings give cause to look. */
  findChain(findings: Int32Array): SystemIndex | undefined;
}

export interface Failure {
  readonly error: TridiagonalError;
  /** Whether the cause was seen. If not, another rank may know better. */
  readonly isCertain: boolean;
}

/** The relative errors of a solution with no right digit, and of one that is rounding error alone. */
const [noDigit, nothingLeft] = [0.5, 0.99];
/** The error of a lopsided solve comes from few roundings, so its measure may be far too small. */
const hardlyADigit = 2 ** -6;

/** Why a suspect solve failed, if it did, as far as this holder's rows show. */
export function explain(
  solve: Examined,
  findings: Int32Array,
  experience: Experience | void,
): Failure | undefined {
  const notFinite = findings[finding.notFinite] === 0 ? undefined : notFiniteFailure(solve);
  if (experience?.isCleared === true) return notFinite;
  const chain = chainFailure(solve, findings);
  const failures = [chain, notFinite, ...inaccuracies(solve, findings, experience !== undefined)];
  return failures.filter((failure) => failure !== undefined).sort(precedence)[0];
}

function inaccuracies(solve: Examined, findings: Int32Array, isForAnyRhs: boolean): Failure[] {
  const failures = inaccuracyOfSolution(solve, findings);
  // A right side that a singular matrix can produce may hide it, and a factorization has none yet.
  if (!isForAnyRhs && findings[finding.smallPivot] === 0) return failures;
  const x = solve.randomRightSide();
  if (!isDoubtful(solve.trial(x))) return failures;
  return [...failures, ...inaccuracyOf(solve, x, isForAnyRhs ? noDigit : nothingLeft)];
}

function inaccuracyOfSolution(solve: Examined, findings: Int32Array): [Failure] | [] {
  if (findings[finding.lopsided] === 0)
    return isDoubtful(findings) ? inaccuracyOf(solve, solve.x, noDigit) : [];
  const cause = "is singular to working precision, or has unknowns of too different sizes";
  const remedy = solve.hasRhs ? "" : "; scale them alike, or give an out that is not rhs";
  const reason = `${cause}: hardly a digit of a solution in ${solve.x.dtype} is right${remedy}`;
  return inaccuracyOf(solve, solve.x, hardlyADigit, reason);
}

/** The first system, and of its failures the first that is certain. */
function precedence(a: Failure, b: Failure): number {
  const gaps = a.error.system.map((index, axis) => index - b.error.system[axis]);
  return gaps.find((gap) => gap !== 0) ?? Number(b.isCertain) - Number(a.isCertain);
}

function failureOf(frame: Frame, system: SystemIndex, reason: string, isCertain = true): Failure {
  return { error: new TridiagonalError(system.toSpliced(frame.axis, 1), reason), isCertain };
}

function inaccuracyOf(
  solve: Examined,
  x: NdArray,
  limit: number,
  reason = `is singular to working precision: no digit of a solution in ${x.dtype} is right`,
): [Failure] | [] {
  const number = solve.relativeErrors(x).findIndex((error) => error > limit);
  return number < 0 ? [] : [failureOf(solve.frame, systemNumbered(solve.frame, number), reason)];
}

function chainFailure(solve: Examined, findings: Int32Array): Failure | undefined {
  const system = solve.findChain(findings);
  const reason = "is singular: its diagonal exactly balances the entries beside it";
  return system === undefined ? undefined : failureOf(solve.frame, system, reason);
}

function notFiniteFailure(solve: Examined): Failure | undefined {
  const { frame, holders } = solve;
  const system = firstUnsolved(solve);
  if (system === undefined) return undefined;
  const badInput = describeBadInput(solve.inputsOf(system));
  if (badInput !== undefined) {
    const place = holders.size > 1 ? ` of rank ${holders.rank}` : "";
    return failureOf(frame, system, `has ${badInput}${place}; expected finite numbers`);
  }
  const causes = `its solution overflows${solve.hasRhs ? "" : ", or rhs was not finite"}`;
  return failureOf(frame, system, `is singular (a pivot is zero), or ${causes}`, false);
}

function firstUnsolved(solve: Examined): SystemIndex | undefined {
  for (const system of systemsOf(solve.frame)) {
    if (solve.solutionOf(system).some((x) => x.firstNotFinite() !== undefined)) return system;
  }
  return undefined;
}

function describeBadInput(inputs: ReturnType<Examined["inputsOf"]>): string | undefined {
  for (const [name, entries] of inputs) {
    const row = entries.firstNotFinite();
    if (row === undefined) continue;
    const value = Number.isFinite(entries.re(row)) ? entries.im(row) : entries.re(row);
    return `${value} in ${name}, at row ${row}`;
  }
  return undefined;
}
