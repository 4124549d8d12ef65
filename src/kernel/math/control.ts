/** Branches and loops that yield values. They need no builder, so neither do their callers. */
import { Variable, type Lanes } from "../lanes.ts";
import { i32, type Bool } from "../types.ts";
import type { Real } from "./real.ts";

/** `usual`, but `rare()` in the lanes where `condition` holds. It is computed only if one does. */
export function rarely(condition: Lanes<Bool>, usual: Real[], rare: () => Real[]): Real[] {
  const results = usual.map((value) => new Variable(value));
  condition.recorder.when(condition.any().value, () => {
    rare().forEach((value, i) => results[i].set(condition.select(value, usual[i])));
  });
  return results.map((result) => result.get());
}

/** Applies `next` to a state `count` times, in a loop, so that its code is compiled once. */
export function iterate(count: number, initial: Real[], next: (state: Real[]) => Real[]): Real[] {
  const { recorder } = initial[0];
  const variables = initial.map((value) => new Variable(value));
  const state = (): Real[] => variables.map((variable) => variable.get());
  const bounds = [0, count, 1].map((bound) => recorder.constant({ scalar: i32, lanes: 1 }, bound));
  const counter = recorder.bound(i32, "i");
  const body = recorder.block(() => next(state()).forEach((value, i) => variables[i].set(value)));
  recorder.effect({ kind: "for", counter, body }, bounds);
  return state();
}
