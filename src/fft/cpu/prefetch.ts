/**
 * Prefetches the next tile or item a few cache lines at a time from inside the arithmetic on this one, so
 * that memory is busy during every codelet and not only during loads and stores.
 */
import { ceilDiv } from "../../array/arithmetic.ts";
import { cacheLineBytes, index } from "../../kernel/index.ts";
import type { Buffer, Builder, Expr, Float, Index, U64 } from "../../kernel/index.ts";
import { fullPace, prefetchFields, sides, TileState } from "./codelet.ts";
import type { CodeletArguments, Side } from "./codelet.ts";
import { readSettings } from "./settings.ts";

/** What is prefetched at once. */
export const chunkBytes = 4 * cacheLineBytes;

/** What a codelet has on its way from memory: about as many cache lines as a core can wait for. */
const bytesAhead = 4096;

/** How many of its rounds, each of which takes `bytes`, a codelet that prefetches for itself looks ahead. */
export function roundsAhead(bytes: number): number {
  return ceilDiv(bytesAhead, bytes);
}

/** Into the first cache, from which the same codelet soon takes them. */
export function prefetchRun(start: Buffer<Float>, floats: number): void {
  for (let float = 0; float < floats; float += cacheLineBytes / start.type.bytes)
    start.prefetch(float);
}

/** Points one side's cursor at the footprint that begins at `start`, unless it is empty. */
export function startPrefetch(
  k: Builder,
  state: TileState,
  side: Side,
  start: Expr<Index>,
  footprint: Buffer<U64>,
): void {
  const [runBytes, runs, strideBytes] = [0, 1, 2].map((word) => footprint.load(word).to(index));
  // If the start is not aligned, its own cache line came with the item before.
  const first = start.add(cacheLineBytes - 1);
  k.when(runs.gt(0), () => {
    state.set(`${side}Next`, first);
    state.set(`${side}RunEnd`, first.add(runBytes));
    state.set(`${side}Limit`, runs.mulAdd(strideBytes, first));
    state.set(`${side}Run`, runBytes);
    state.set(`${side}Stride`, strideBytes);
  });
}

/** Runs a codelet's loops, which call `advance` once in each round. Its settings start with `prefetchFields`. */
export function whilePrefetching(
  k: Builder,
  { settings, scratch, source, target }: CodeletArguments,
  loops: (advance: () => void) => void,
): void {
  if (!k.target.features.has("prefetch")) return loops(() => {});
  const state = new TileState(scratch);
  const advance = (side: Side, chunks: Expr<Index>): void => {
    const next = k.variable(index, state.get(`${side}Next`));
    const runEnd = k.variable(index, state.get(`${side}RunEnd`));
    k.when(next.get().lt(state.get(`${side}Limit`)), () => {
      k.loop(0, chunks, () => {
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
  const { pace } = readSettings(settings, prefetchFields);
  const credit = k.variable(index, 0);
  loops(() => {
    credit.update((old) => old.sub(pace));
    k.when(credit.get().lt(0), () => {
      credit.update((old) => old.add(fullPace));
      // They are read here so that they hold no register during the arithmetic.
      const chunks = readSettings(settings, prefetchFields);
      for (const side of sides) advance(side, chunks[`${side}Chunks`]);
    });
  });
}

/** Fetches the partial lines of a run that is soon to be streamed. */
export function prefetchEnds(k: Builder, run: Buffer<Float>, count: Expr<Index>): void {
  for (const end of [run, run.at(count)]) {
    k.when(end.untilAligned(cacheLineBytes).ne(0), () => end.prefetch(0));
  }
}
