/** The two passes over a block: the cheap sweep where it proves stable, and rotations elsewhere. */
import type { Bool, Expr } from "../../kernel/index.ts";
import type { Findings } from "./findings.ts";
import { expandByRotations, reduceByRotations } from "./general.ts";
import type { SizedEnds, Reduced } from "./pairs.ts";
import type { Bundle, Strip } from "./strip.ts";
import { expandSplit, trySplit } from "./thomas.ts";

/** Hands the pair of each line to `emit`, and writes no cell. Returns whether Thomas served. */
export function reduceBlocks(
  strip: Strip,
  findings: Findings,
  emit: (bundle: Bundle, reduced: Reduced) => void,
): Expr<Bool> {
  const emitAll = (reducedOf: (bundle: Bundle) => Reduced): void =>
    strip.eachBundle((bundle) => emit(bundle, reducedOf(bundle)));
  const { isStable, reducedOf } = trySplit(strip, findings);
  strip.k.when(
    isStable,
    () => emitAll(reducedOf),
    () => emitAll(reduceByRotations(strip, findings)),
  );
  return isStable;
}

/** Solves each line between its ends, by the sweep that reduced it. */
export function expandBlocks(
  strip: Strip,
  findings: Findings,
  byThomas: Expr<Bool>,
  endsOf: (bundle: Bundle) => SizedEnds,
): void {
  const thomas = (): void => expandSplit(strip, endsOf, findings);
  strip.k.when(byThomas, thomas, () => expandByRotations(strip, endsOf, findings));
}
