/**
 * Prefetches the next item a few cache lines at a time from inside the arithmetic on this one, so
 * that memory is busy during every step and not only during loads and stores.
 */
import { index, type Builder, type Expr, type Index, type Staged } from "../../kernel/index.ts";
import { State, type paceFields, type Side, type StepArguments } from "./step.ts";

export const cacheLineBytes = 64;
/** The unit of a pace. */
export const chunkBytes = 4 * cacheLineBytes;


/** The memory of one item: `runs` stretches of `runBytes`, `strideBytes` apart. */
export interface Footprint {
  readonly runBytes: number;
  readonly runs: number;
  readonly strideBytes: number;
}

/** Points one side's cursor at a footprint that starts `start` bytes into its array. */
export function aimCursor(
  state: State,
  side: Side,
  start: Expr<Index>,
  { runBytes, runs, strideBytes }: Record<keyof Footprint, Expr<Index>>,
): void {
  // If the start is not aligned, its own cache line came with the item before.
  const first = start.add(cacheLineBytes - 1);
  state.set(`${side}Next`, first);
  state.set(`${side}RunEnd`, first.add(runBytes));
  state.set(`${side}Limit`, runs.mulAdd(strideBytes, first));
  state.set(`${side}Run`, runBytes);
  state.set(`${side}Stride`, strideBytes);
}

/** Runs a step's loops, which call `advance` once in each round. */
export function withLookahead(
  k: Builder,
  { scratch, source, target }: StepArguments,
  paces: Staged<typeof paceFields>,
  loops: (advance: () => void) => void,
): void {
  if (!k.target.features.has("prefetch")) return loops(() => {});
  const state = new State(scratch);
  const advance = (side: Side): void => {
    const next = k.variable(index, state.get(`${side}Next`));
    const runEnd = k.variable(index, state.get(`${side}RunEnd`));
    k.when(next.get().lt(state.get(`${side}Limit`)), () => {
      k.loop(0, paces[`${side}Pace`], () => {
        const start = (side === "input" ? source : target).at(next.get());
        for (let offset = 0; offset < chunkBytes; offset += cacheLineBytes) {
          start.prefetch(offset, { level: 2 });
        }
        next.update((offset) => offset.add(chunkBytes));
        k.when(next.get().ge(runEnd.get()), () => {
          runEnd.update((offset) => offset.add(state.get(`${side}Stride`)));
          next.set(runEnd.get().sub(state.get(`${side}Run`)));
        });
      });
      state.set(`${side}Next`, next.get());
      state.set(`${side}RunEnd`, runEnd.get());
    });
  };
  loops(() => {
    k.when(paces.inputPace.gt(0), () => advance("input"));
    k.when(paces.outputPace.gt(0), () => advance("output"));
  });
}
