/** Picks the quickest method of convolution, from the shapes and the device alone. */
import { bytesIn } from "../../array/ndarray.ts";
import { temporary, type Launch } from "../../device/index.ts";
import { cheapest } from "../cpu/costs.ts";
import { inBlocks } from "./blocks.ts";
import { commuted, type Convolution, type Method } from "./method.ts";
import { bySums } from "./sums.ts";
import { whole } from "./whole.ts";
import { wrapped } from "./wrapped.ts";

/** Each but `whole` may decline. */
export const methods = {
  bySums,
  whole,
  inBlocks,
  wrappedBySums: (convolution) => wrapped(bySums, convolution),
  wrappedWhole: (convolution) => wrapped(whole, convolution),
  wrappedInBlocks: (convolution) => wrapped(inBlocks, convolution),
} satisfies Record<string, (convolution: Convolution) => Method | undefined>;

export type MethodName = keyof typeof methods;

/** The best for a filter that is kept. */
export function bestToRepeat(convolution: Convolution): MethodName {
  const costed = (Object.keys(methods) as MethodName[]).map((name) => ({
    name,
    cost: methods[name](convolution)?.cycles.apply ?? Infinity,
  }));
  return cheapest(costed)!.name;
}

/** The launches of a convolution that is done once, so that either operand may be the filter. */
export function convolutionLaunches(convolution: Convolution): Launch[] {
  const offered = Object.values(methods).map((method) => method(convolution));
  const costed = [...offered, inBlocks(commuted(convolution))]
    .filter((method) => method !== undefined)
    .map((method) => ({ method, cost: method.cycles.keep + method.cycles.apply }));
  const { method } = cheapest(costed)!;
  if (method.once !== undefined) return method.once();
  const kept = temporary(bytesIn(method.kept));
  return [...method.keep(kept), ...method.apply(kept)];
}
