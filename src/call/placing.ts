/** What becomes of a call's arrays that overlap: they are worked on in place, copied or refused. */
import { ArgumentError } from "../array/errors.ts";
import { isPacked } from "../array/ndarray.ts";
import type { Memory } from "../device/index.ts";
import type { Arrangement, Placing } from "./arrangement.ts";
import type { AnyArray, Given } from "./operands.ts";
import { inOneBuffer, mayOverlap, mayShareElements, ownerOf, startTogether } from "./overlap.ts";

/** A call whose arrays have been bound. */
interface Bound<State> {
  readonly arrangement: Arrangement<State>;
  readonly inputs: readonly Given[];
  readonly outs: readonly (AnyArray | undefined)[];
  readonly bindings: Memory[];
  readonly isSynchronous: boolean;
}

/**
 * An output may interleave with another, of this call or of one that runs meanwhile. A device that
 * copies host arrays takes whole spans, and would write one over the other.
 */
export function placeOutput<State>(
  { arrangement, inputs, outs, bindings, isSynchronous }: Bound<State>,
  placings: readonly Placing[],
  output: number,
): readonly Placing[] {
  const { site, outputs } = arrangement;
  const position = inputs.length + output;
  const target = bindings[position];
  let mayInterleave = !isSynchronous && !isPacked(outputs[output]);
  for (let which = 0; which < output && outs[output] !== undefined; which++) {
    const memory = bindings[inputs.length + which];
    if (outs[which] === undefined || !mayOverlap(memory, target)) continue;
    if (
      inOneBuffer(memory, target) &&
      mayShareElements(memory, outputs[which], target, outputs[output])
    ) {
      throw new ArgumentError(
        "two arrays of out may overlap; expected each to have its own elements",
      );
    }
    mayInterleave = true;
  }
  const isMoved = !site.device.sharesHostMemory && ArrayBuffer.isView(target);
  return mayInterleave && isMoved ? placings.with(position, "copied") : placings;
}

/** Settles each input that an output overlaps. One that is worked on in place gets the output's binding. */
export function placeInputs<State>(
  { arrangement, inputs, bindings }: Bound<State>,
  given: readonly Placing[],
  output: number,
): readonly Placing[] {
  const { solver, problem, inputs: from, outputs: to } = arrangement;
  const position = inputs.length + output;
  const owner = ownerOf(bindings[position]);
  let placings = given;
  for (let which = 0; which < inputs.length; which++) {
    const memory = bindings[which];
    const target = bindings[position];
    if (typeof inputs[which] === "number" || !mayOverlap(memory, target, owner)) continue;
    const isInPlace =
      placings[which] === "apart" &&
      startTogether(memory, from[which], target, to[output]) &&
      solver.worksInPlace?.(problem, which, from[which], to[output]) === true;
    if (!isInPlace && !mayShareElements(memory, from[which], target, to[output])) continue;
    placings = placings.with(which, isInPlace ? output : "copied");
    if (!isInPlace) continue;
    bindings[which] = bindings[position] = memory.byteLength > target.byteLength ? memory : target;
  }
  return placings;
}
