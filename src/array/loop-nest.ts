/** One dimension of a loop over two arrays: its length, and its stride in each. */
export interface Dimension {
  readonly length: number;
  readonly from: number;
  readonly to: number;
}

/** Where the elements of one index space lie in two arrays, such as a copy's source and target. */
export class LoopNest {
  /** Outermost first. */
  constructor(readonly dimensions: readonly Dimension[]) {}

  static of(shape: readonly number[], from: readonly number[], to: readonly number[]): LoopNest {
    return new LoopNest(shape.map((length, axis) => ({ length, from: from[axis], to: to[axis] })));
  }

  /** The same elements in the fewest dimensions, ordered by their stride in the target. */
  merged(): LoopNest {
    const sorted = this.dimensions
      .filter(({ length }) => length !== 1)
      .sort((a, b) => Math.abs(b.to) - Math.abs(a.to));
    const merged: Dimension[] = [];
    for (const inner of sorted) {
      const outer = merged.at(-1);
      if (outer?.from === inner.from * inner.length && outer.to === inner.to * inner.length) {
        merged[merged.length - 1] = { ...inner, length: outer.length * inner.length };
      } else {
        merged.push(inner);
      }
    }
    return new LoopNest(merged);
  }
}
