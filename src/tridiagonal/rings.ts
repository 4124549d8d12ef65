/**
 * Looks for rings whose every column is balanced. Such a ring has no end to give it away, and its
 * last pivot need not be small: its null vector may be tiny at the rows that are solved last.
 */
import { clamp } from "../array/arithmetic.ts";
import type { DType } from "../array/dtype.ts";
import { launch, type Launch } from "../device/index.ts";
import { bool, defineKernel, family, index } from "../kernel/index.ts";
import type { Bool, Expr, Index, Target } from "../kernel/index.ts";
import { elementAt, groupsOf, lineArguments, lineParameters, shareOfGroup } from "./groups.ts";
import type { Share } from "./groups.ts";
import { balances, Findings } from "./math/findings.ts";
import { Field } from "./math/numbers.ts";
import { noAxis, type Places, type Systems } from "./systems.ts";

const ringsPerGroup = 256;
const groupsPerThread = 8;

/**
 * Leaves each ring at the first column that is not balanced, so it seldom reads a second. Under
 * three rows, the last pivot tells all.
 */
export function checkRingColumns(field: Field, share: Share, findings: Findings): void {
  const { k } = field;
  const checkRing = (line: Expr<Index>): void => {
    const isBalanced = k.variable<Bool>(bool, 0);
    k.loop(1, share.rows.sub(1), (column) => {
      const above = field.load(elementAt(share.upper, column.sub(1), line));
      const below = field.load(elementAt(share.lower, column.add(1), line));
      isBalanced.set(balances(field.load(elementAt(share.diagonal, column, line)), above, below));
      k.when(isBalanced.get().not(), () => k.break());
    });
    findings.suspectChain(isBalanced.get());
  };
  k.loop(k.thread.to(index), share.lines, checkRing, { step: k.groupSize });
}

const ringsKernel = family("tridiagonal rings", (dtype: DType, groupSize: number) => {
  const header = { name: "tridiagonal_ring_columns", parameters: lineParameters(dtype), groupSize };
  return defineKernel(header, (k, given) => {
    const share = shareOfGroup(k, given, k.group);
    checkRingColumns(new Field(k, dtype), share, new Findings(k, given.findings));
  });
});

/** The check as a launch of its own. Whoever gives a shift answers for singular matrices. */
export function ringLaunches(
  target: Target,
  systems: Systems,
  places: Places,
  threads: number,
): Launch[] {
  if (systems.hasShift) return [];
  const outer = systems.batch.filter(
    ({ step }) => step.lower !== 0 || step.diagonal !== 0 || step.upper !== 0,
  );
  const across = outer.pop() ?? noAxis;
  const lines = { ...systems, across, outer, perGroup: ringsPerGroup };
  const groups = groupsOf(lines);
  const grid = { groups, threads: clamp(Math.floor(groups / groupsPerThread), 1, threads) };
  const kernel = ringsKernel(systems.dtype, Math.min(ringsPerGroup, target.maxGroupSize));
  return [launch(kernel, grid, lineArguments(lines, places))];
}
