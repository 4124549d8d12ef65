import { narrowed, paired, type LineTransform } from "./lines.ts";
import { reductionOf, type LineMap, type Transform } from "../math/reductions.ts";
import { outputLength } from "./problem.ts";

/**
 * A transform of any kind as a complex one between maps. On each side there are two maps at most,
 * and the one next to the core then works in place, so one line of local memory holds it all.
 */
export interface Chain {
  readonly before: readonly LineMap[];
  /** Its input and output are those of the whole chain. */
  readonly core: LineTransform;
  readonly after: readonly LineMap[];
  /** The side on which the core takes neighbouring reals as one complex value. */
  readonly pairs?: "input" | "output";
}

export function chainOf(transform: LineTransform): Chain {
  const before: LineMap[] = [];
  const after: LineMap[] = [];
  let pairs: Chain["pairs"];
  let inner: Transform = transform;
  while (inner.kind !== "complex") {
    const reduction = reductionOf(inner);
    if (reduction.before !== undefined) before.push(reduction.before);
    if (reduction.after !== undefined) after.unshift(reduction.after);
    ({ inner, pairs } = reduction);
  }

  let { input, output } = transform;
  if (before.length === 0 && pairs === "input") input = paired(input);
  if (after.length === 0 && pairs === "output") output = paired(output);
  const kept = outputLength(transform.kind, transform.length);
  if (after.length === 0 && kept < inner.length) output = narrowed(output, kept);
  return { before, core: { ...transform, ...inner, input, output }, after, pairs };
}
