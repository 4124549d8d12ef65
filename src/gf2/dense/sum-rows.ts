/** Sums of listed rows. Copies, permutations, projections and Karatsuba's sums are all this. */
import { ceilDiv, clamp, floorPowerOfTwo, tabulate } from "../../array/arithmetic.ts";
import { memoize } from "../../array/bounded-cache.ts";
import { launch, table, type Launch, type Reference } from "../../device/index.ts";
import { buffer, defineKernel, family, groupSizeOf, index, u32, u64 } from "../../kernel/index.ts";
import { threadsFor, vectorWords, type Machine } from "../machine.ts";
import { blockParameters, commonAlignment, type Block } from "./block.ts";

/** List i is `indices[starts[i] … starts[i + 1])`. Both are arrays of u32. */
export interface RowLists {
  readonly starts: Reference;
  readonly indices: Reference;
  /** The usual length of a list, as a measure of the work. */
  readonly weight?: number;
}

/** The lists that lie at `place`: their starts and then their indices, in one array. */
export function listsAt(place: Reference): RowLists {
  return { starts: place, indices: place };
}

/** Lists of one row each, encoded likewise. Each −1 gets an empty list, and so does the rest of `count`. */
export function encodeChoices(rows: ArrayLike<number>, count = rows.length): Uint32Array {
  const encoded = new Uint32Array(2 * count + 1);
  let end = (encoded[0] = count + 1);
  for (let i = 0; i < rows.length; i++) {
    if (rows[i] >= 0) encoded[end++] = rows[i];
    encoded[i + 1] = end;
  }
  return encoded.fill(end, rows.length + 1, count + 1);
}

/** The same, as a table. */
export function choiceLists(rows: ArrayLike<number>): RowLists {
  return listsAt(table(encodeChoices(rows)));
}

/** List i names row i alone. */
export function identityLists(count: number): RowLists {
  return choiceLists(tabulate(count, Number));
}

export function constantLists(lists: readonly (readonly number[])[]): RowLists {
  const encoded = new Uint32Array(lists.reduce((sum, list) => sum + list.length + 1, 1));
  let end = (encoded[0] = lists.length + 1);
  lists.forEach((list, position) => {
    for (const row of list) encoded[end++] = row;
    encoded[position + 1] = end;
  });
  return listsAt(table(encoded));
}

const parameters = {
  ...blockParameters("target", u64),
  ...blockParameters("source", u64),
  starts: buffer(u32),
  indices: buffer(u32),
  accumulates: index,
  rows: index,
  words: index,
  groupRows: index,
  groupWords: index,
  threadsAcross: index,
};

const sumRowsKernel = family("gf2 sum rows", (lanes: number, groupSize: number) =>
  defineKernel({ name: "sumRows", parameters, groupSize }, (k, p) => {
    const across = p.words.ceilDiv(p.groupWords);
    const down = p.rows.ceilDiv(p.groupRows);
    // Long rows are shared out by words, so that a core meets the same part of each in every launch.
    const perRange = k.groups.div(across);
    const term = k.group.rem(perRange).div(down);
    const firstRow = k.group.rem(down).mul(p.groupRows);
    const firstWord = k.group.div(perRange).mul(p.groupWords);
    const source = p.source.at(term.mul(p.sourcePitch));
    const thread = k.thread.to(index);
    const ownRow = firstRow.add(thread.div(p.threadsAcross));
    const ownWord = firstWord.add(thread.rem(p.threadsAcross).mul(lanes));
    const endWord = firstWord.add(p.groupWords).min(p.words);

    const sumRow = (row: typeof ownRow): void => {
      const target = p.target.at(term.mul(p.targetPitch).add(row.mul(p.targetStride)));
      const [start, end] = [row, row.add(1)].map((list) => p.starts.load(list).to(index));
      const sumVector = (word: typeof ownWord): void => {
        const sum = k.variable(u64, 0, lanes);
        k.when(p.accumulates.ne(0), () => sum.set(target.load(word, lanes)));
        k.loop(start, end, (entry) => {
          const listed = p.indices.load(entry).to(index).mul(p.sourceStride);
          sum.set(sum.get().xor(source.load(listed.add(word), lanes)));
        });
        target.store(word, sum.get());
      };
      k.loop(ownWord, endWord, sumVector, { step: p.threadsAcross.mul(lanes) });
    };
    const step = k.constant(index, groupSize).div(p.threadsAcross);
    k.loop(ownRow, firstRow.add(p.groupRows).min(p.rows), sumRow, { step });
  }),
);

export type Update = "store" | "accumulate";

/**
 * In each term, row i of `target` gets the sum of the rows of `source` that list i names. With
 * `"in order"` it is stored after the rows before it, so a list may name those.
 */
export function sumRows(
  machine: Machine,
  target: Block,
  source: Block,
  { starts, indices, weight = 1 }: RowLists,
  update: Update | "in order" = "store",
): Launch {
  const { rows, words, count } = target;
  const lanes = commonAlignment(vectorWords(machine.target), target, source);
  const groupSize = groupSizeOf(machine.target);
  const groupWords = clamp(words, 1, 2048);
  const isInOrder = update === "in order";
  const threadsAcross = isInOrder ? groupSize : floorPowerOfTwo(clamp(words / lanes, 1, groupSize));
  const leastRows = isInOrder ? rows : ceilDiv(1024, groupWords * weight);
  const groupRows = Math.max(groupSize / threadsAcross, leastRows);
  const grid = {
    groups: count * ceilDiv(rows, groupRows) * ceilDiv(words, groupWords),
    threads: threadsFor(machine, target.size * weight),
  };
  return launch(sumRowsKernel(lanes, groupSize), grid, {
    starts,
    indices,
    accumulates: Number(update === "accumulate"),
    rows,
    words,
    groupRows,
    groupWords,
    threadsAcross,
    ...target.as("target"),
    ...source.as("source"),
  });
}

const firstRows = memoize(64, (count: number) => ({
  ...constantLists([tabulate(count, Number)]),
  weight: Math.max(1, count),
}));

/**
 * Each packed term of `target` gets the sum of `count` terms of `source`: the one with its own
 * number, and those that follow at intervals of `spacing`.
 */
export function sumTerms(
  machine: Machine,
  target: Block,
  source: Block,
  { count, spacing = 1 }: { count: number; spacing?: number },
  update: Update = "store",
): Launch {
  const words = target.rows * target.words;
  const flatTarget = target.with({ rows: 1, words, stride: words });
  const flatSource = source.with({ words, stride: spacing * source.pitch });
  return sumRows(machine, flatTarget, flatSource, firstRows(count), update);
}

/** Copies or adds packed terms. */
export function copy(machine: Machine, target: Block, source: Block, update?: Update): Launch {
  return sumTerms(machine, target, source, { count: 1 }, update);
}

const ownRows = identityLists(64);

/** Adds one matrix to another. They may be strided, and have a multiple of 64 rows. */
export function addStrided(machine: Machine, target: Block, source: Block): Launch {
  const [to, from] = [target, source].map((block) =>
    block.with({ rows: 64, count: block.rows / 64, pitch: 64 * block.stride }),
  );
  return sumRows(machine, to, from, ownRows, "accumulate");
}

export function clear(machine: Machine, target: Block): Launch {
  return sumTerms(machine, target, target, { count: 0 });
}
