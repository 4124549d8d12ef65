/** Turns what the kernels found into an error that names the system and the cause. */
import { SolveError } from "../array/errors.ts";
import { floatOf } from "../kernel/index.ts";
import { Bands, entriesOf, systemsOf, type Entries, type SystemIndex } from "./bands.ts";
import { finding } from "./math/findings.ts";
import { precisionOf } from "./math/numbers.ts";
import { onHost, viewOf, type Diagonals, type Frame, type Operand } from "./operands.ts";
import { findChain, type Holders } from "./singular.ts";

/** A solve, with every array checked and of one dtype. */
export interface Solve {
  readonly matrix: Diagonals;
  readonly rhs: Operand;
  /** The same object as `rhs` in a solve in place. It overlaps no other input. */
  readonly out: Operand;
  readonly axis: number;
  readonly periodic: boolean;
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

export function isSuspect(findings: Int32Array): boolean {
  return findings[finding.notFinite] !== 0 || mayHaveChain(findings);
}

function mayHaveChain(findings: Int32Array): boolean {
  return findings[finding.opensChain] !== 0 && findings[finding.closesChain] !== 0;
}

/** Why a suspect solve failed, if it did, as far as this holder's rows show. */
export function explain(
  solve: Solve,
  frame: Frame,
  findings: Int32Array,
  holders: Holders,
): { error: TridiagonalError; isCertain: boolean } | undefined {
  const matrices = new Bands(solve.matrix, frame);
  const errorIn = (system: SystemIndex, reason: string): TridiagonalError =>
    new TridiagonalError(system.toSpliced(frame.axis, 1), reason);
  if (mayHaveChain(findings)) {
    const { roundoff } = precisionOf(floatOf(solve.rhs.dtype));
    // Holders must look at the same systems, whichever of their own matrices repeat.
    const searched = holders.size > 1 ? frame : matrices.distinct;
    const system = findChain(matrices, searched, { periodic: solve.periodic, roundoff, holders });
    const reason = "is singular: its diagonal exactly balances the entries beside it";
    if (system !== undefined) return { error: errorIn(system, reason), isCertain: true };
  }
  if (findings[finding.notFinite] === 0) return undefined;

  const along = (operand: Operand): ((system: SystemIndex) => Entries) =>
    entriesOf(onHost(operand), viewOf(operand), frame);
  const solution = along(solve.out);
  for (const system of systemsOf(frame)) {
    if (solution(system).firstNotFinite() === undefined) continue;
    const isInPlace = solve.out === solve.rhs;
    const inputs = {
      ...matrices.at(system),
      ...(isInPlace ? {} : { rhs: along(solve.rhs)(system) }),
    };
    const place = holders.size > 1 ? ` of rank ${holders.rank}` : "";
    for (const [name, entries] of Object.entries(inputs)) {
      const row = entries.firstNotFinite();
      if (row === undefined) continue;
      const value = Number.isFinite(entries.re(row)) ? entries.im(row) : entries.re(row);
      const reason = `has ${value} in ${name}, at row ${row}${place}; expected finite numbers`;
      return { error: errorIn(system, reason), isCertain: true };
    }
    const causes = `its solution overflows${isInPlace ? ", or rhs was not finite" : ""}`;
    return {
      error: errorIn(system, `is singular (a pivot is zero), or ${causes}`),
      isCertain: false,
    };
  }
  return undefined;
}
