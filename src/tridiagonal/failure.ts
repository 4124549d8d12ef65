/** Turns what the kernels found into an error that names the system and the cause. */
import type { DType } from "../array/dtype.ts";
import { SolveError } from "../array/errors.ts";
import type { CheckedArray } from "../array/ndarray.ts";
import type { Planner, Run } from "../call/index.ts";
import { floatOf } from "../kernel/index.ts";
import { Bands, entriesOf, systemsOf, type Entries, type SystemIndex } from "./bands.ts";
import { finding } from "./math/findings.ts";
import { precisionOf } from "./math/numbers.ts";
import { recordOf } from "./math/strip.ts";
import { diagonalNames, inputNames, type Frame } from "./operands.ts";
import { findChain, type Holders } from "./singular.ts";

/** A solve that has run, as the host looks at it. */
export interface Solve {
  readonly dtype: DType;
  readonly periodic: boolean;
  readonly isInPlace: boolean;
  /** It may have to copy the array from the device. */
  read(name: (typeof inputNames)[number] | "out"): CheckedArray;
}

export function solveOf(run: Run, { inputs, outputs: [out] }: Planner, whole: Frame): Solve {
  return {
    dtype: out.dtype,
    periodic: whole.joins.before,
    isInPlace: out.slot === inputs[3].slot,
    read: (name) => run.read(name === "out" ? inputs.length : inputNames.indexOf(name)),
  };
}

/** A tridiagonal system has no finite solution. */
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

export function isSuspect(findings: Int32Array, isCleared = false): boolean {
  return findings[finding.notFinite] !== 0 || (!isCleared && mayHaveChain(findings));
}

function mayHaveChain(findings: Int32Array): boolean {
  return findings[finding.opensChain] !== 0 && findings[finding.closesChain] !== 0;
}

export interface Failure {
  readonly error: TridiagonalError;
  /** Whether the cause was seen. If not, another rank may know better. */
  readonly isCertain: boolean;
}

/** Why a suspect solve failed, if it did, as far as this holder's rows show. */
export function explain(
  solve: Solve,
  frame: Frame,
  findings: Int32Array,
  holders: Holders,
): Failure | undefined {
  const matrices = new Bands(
    recordOf(diagonalNames, (name) => solve.read(name)),
    frame,
  );
  const failure = (system: SystemIndex, reason: string, isCertain: boolean): Failure => {
    return { error: new TridiagonalError(system.toSpliced(frame.axis, 1), reason), isCertain };
  };
  if (mayHaveChain(findings)) {
    const { roundoff } = precisionOf(floatOf(solve.dtype));
    // Holders must look at the same systems, whichever of their own matrices repeat.
    const searched = holders.size > 1 ? frame : matrices.distinct;
    const system = findChain(matrices, searched, { periodic: solve.periodic, roundoff, holders });
    const reason = "is singular: its diagonal exactly balances the entries beside it";
    if (system !== undefined) return failure(system, reason, true);
  }
  const system =
    findings[finding.notFinite] === 0 ? undefined : firstUnsolved(solve.read("out"), frame);
  if (system === undefined) return undefined;

  const { isInPlace } = solve;
  const rhs = isInPlace ? undefined : entriesOf(solve.read("rhs"), frame)(system);
  const badInput = describeBadInput({ ...matrices.at(system), rhs });
  if (badInput !== undefined) {
    const place = holders.size > 1 ? ` of rank ${holders.rank}` : "";
    return failure(system, `has ${badInput}${place}; expected finite numbers`, true);
  }
  const causes = `its solution overflows${isInPlace ? ", or rhs was not finite" : ""}`;
  return failure(system, `is singular (a pivot is zero), or ${causes}`, false);
}

function firstUnsolved(out: CheckedArray, frame: Frame): SystemIndex | undefined {
  const solution = entriesOf(out, frame);
  for (const system of systemsOf(frame)) {
    if (solution(system).firstNotFinite() !== undefined) return system;
  }
  return undefined;
}

function describeBadInput(inputs: Record<string, Entries | undefined>): string | undefined {
  for (const [name, entries] of Object.entries(inputs)) {
    const row = entries?.firstNotFinite();
    if (entries === undefined || row === undefined) continue;
    const value = Number.isFinite(entries.re(row)) ? entries.im(row) : entries.re(row);
    return `${value} in ${name}, at row ${row}`;
  }
  return undefined;
}
