import type { Bool, Builder, Expr, Index } from "../../kernel/index.ts";
import type { Complex } from "../math/complex.ts";
import { runIteration, type MapContext, type MapName } from "../math/maps.ts";
import type { Line } from "./global-line.ts";

export interface MapOnLine extends Pick<MapContext, "n" | "isSine" | "edge"> {
  readonly name: MapName;
  readonly from: Pick<Line, "read">;
  readonly to: Pick<Line, "write">;
  weightOf(j: Expr<Index>): Complex;
}

export interface Iteration {
  /** A valid iteration of this thread's own, even where `isWanted` is false. */
  readonly j: Expr<Index>;
  readonly isWanted?: Expr<Bool>;
}

/**
 * Runs iterations of a map with all their loads before any store. No compiler may make that change,
 * since memory can overlap, and without it each iteration waits out the latency of its own loads.
 */
export function runTogether(k: Builder, map: MapOnLine, iterations: readonly Iteration[]): void {
  const stores: (() => void)[] = [];
  for (const { j, isWanted } of iterations) {
    // A formula's branch is recorded in line, with its condition on what it reads and writes.
    let branch: Expr<Bool> | undefined;
    const when = (condition: Expr<Bool>, then: () => void): void => {
      branch = condition;
      then();
      branch = undefined;
    };
    runIteration(map.name, j, {
      ...map,
      k: { when },
      read: ({ at }) => map.from.read(branch?.select(at, 0) ?? at),
      write({ at }, value) {
        const condition = isWanted === undefined ? branch : isWanted.and(branch ?? isWanted);
        const store = (): void => map.to.write(at, value);
        stores.push(condition === undefined ? store : () => k.when(condition, store));
      },
      weight: (power = 1) => map.weightOf(j.mul(power)),
    });
  }
  for (const store of stores) store();
}
