/** What the search of a panel records, and how a strip repeats those steps. */
import { floorPowerOfTwo, tabulate } from "../../array/arithmetic.ts";
import { buffer, index, u32, u64 } from "../../kernel/index.ts";
import type { Buffer, Builder, Expr, Index, Staged, U32, U64 } from "../../kernel/index.ts";
import { hasAnyBit, nibblesPerWord, NibbleTables, shareOut, tableBytes } from "./nibble-tables.ts";

/** The buffers from `factors` on hold a record for each panel of one strip. */
export const updateParameters = {
  strip: buffer(u64),
  stride: index,
  pitch: index,
  rows: index,
  panels: index,
  factors: buffer(u64),
  listed: buffer(u32),
  light: buffer(u64),
  combinations: buffer(u64),
  chosen: buffer(u32),
  counts: buffer(u32),
};

type Parameters = Staged<typeof updateParameters>;

/** Each address is worked out where it is first used. PoCL miscompiles the kernel that does so sooner. */
export class PanelRecord {
  constructor(
    private readonly p: Parameters,
    private readonly panel: Expr<Index>,
  ) {}

  /** For each column, a row of the strip. */
  get chosen(): Buffer<U32> {
    return this.p.chosen.at(this.panel.mul(64));
  }

  /** For each column, which chosen rows add up to its pivot row. */
  get combinations(): Buffer<U64> {
    return this.p.combinations.at(this.panel.mul(64));
  }

  /** The rows that change. */
  get listed(): Buffer<U32> {
    return this.p.listed.at(this.panel.mul(this.p.rows));
  }

  /** For each of those, the pivot rows that it adds. */
  get factors(): Buffer<U64> {
    return this.p.factors.at(this.panel.mul(this.p.rows));
  }

  /** Further rows, which add only a few. Each is its number, above a byte for each of those. */
  get light(): Buffer<U64> {
    return this.p.light.at(this.panel.mul(this.p.rows));
  }

  /** How many rows are listed, and how many are light. */
  get counts(): Buffer<U32> {
    return this.p.counts.at(this.panel.mul(2));
  }
}

/** Adding this many pivot rows one by one takes a quarter of the lookups that the tables do. */
const lightWeight = 4;
/** A light row that adds fewer names this row of zeros for the rest. */
const zeroRow = 64;
const rowsPerBatch = 128;

/** Completes a record that lists `count` rows. A group of many threads leaves the list as it is. */
export function setApartLightRows(
  k: Builder,
  { listed, factors, light, counts }: PanelRecord,
  count: Expr<Index>,
  pivotColumns: Expr<U64>,
): void {
  if (k.groupSize > 1) return counts.store(0, count.to(u32));
  const [heavyCount, lightCount] = tabulate(2, () => k.variable(index, 0));
  const addHeavy = (row: Expr<U32>, bits: Expr<U64> | number): void => {
    listed.store(heavyCount.get(), row);
    factors.store(heavyCount.get(), bits);
    heavyCount.update((sum) => sum.add(1));
  };
  k.loop(0, count, (item) => {
    const row = listed.load(item);
    const rests = [factors.load(item).and(pivotColumns)];
    for (let i = 0; i < lightWeight; i++) rests.push(rests[i].and(rests[i].sub(1)));
    const addLight = (): void => {
      const bytes = tabulate(lightWeight, (i) =>
        rests[i]
          .ne(0)
          .select(rests[i].trailingZeros(), zeroRow)
          .shl(8 * i),
      );
      light.store(
        lightCount.get(),
        bytes.reduce((a, b) => a.or(b), row.to(u64).shl(32)),
      );
      lightCount.update((sum) => sum.add(rests[0].min(1).to(index)));
    };
    k.when(rests[lightWeight].eq(0), addLight, () => addHeavy(row, rests[0]));
  });
  // Listed rows are updated in pairs. An odd one out is paired with its neighbour, which adds nothing.
  const isOdd = heavyCount.get().and(1).ne(0);
  k.when(isOdd, () => addHeavy(listed.load(heavyCount.get().sub(1)).xor(1), 0));
  [heavyCount, lightCount].forEach((each, i) => counts.store(i, each.get().to(u32)));
}

type Update = (strip: Buffer<U64>, panel: Expr<Index>) => void;

/**
 * Returns the step that applies a panel to a strip. All threads of the group take it together. Tables
 * may fill two thirds of local memory, and a strip that is too wide for that goes a part at a time.
 */
export function panelUpdate(k: Builder, p: Parameters, words: number): Update {
  const step = floorPowerOfTwo(((2 / 3) * k.target.localBytes) / tableBytes);
  if (words <= step) return updateOfWords(k, p, words);
  const update = updateOfWords(k, p, step);
  return (strip, panel) => k.loop(0, words, (word) => update(strip.at(word), panel), { step });
}

function updateOfWords(k: Builder, p: Parameters, words: number): Update {
  const tables = new NibbleTables(k, words);
  const { lanes, vectors } = tables;
  const pivotRows = k.local(u64, (zeroRow + 1) * words, "pivotRows");
  const pivotRowAt = (bit: Expr<Index> | number): Buffer<U64> =>
    pivotRows.at(k.constant(index, words).mul(bit));
  const clear = (row: Buffer<U64>): void =>
    vectors.forEach((word) => row.store(word, k.constant(u64, 0, lanes)));

  return (strip, panel) => {
    const { chosen, combinations, listed, factors, light, counts } = new PanelRecord(p, panel);
    const rowAt = (row: Expr<U32 | U64>): Buffer<U64> => strip.at(row.to(index).mul(p.stride));
    const chosenRowAt = (bit: Expr<Index>): Buffer<U64> => rowAt(chosen.load(bit));
    const count = counts.load(0).to(index);
    // With nothing to do, a group takes the same steps on no items, so that barriers stay plain.
    const step = (items: Expr<Index>, body: (item: Expr<Index>) => void): void => {
      shareOut(k, items, body);
      k.barrier();
    };
    const makePivotRows = (hasWork: Expr<Index>): void => {
      step(hasWork.mul(nibblesPerWord), (table) => tables.build(table, chosenRowAt));
      step(hasWork.mul(64), (bit) => {
        clear(pivotRowAt(bit));
        tables.addTo(pivotRowAt(bit), combinations.load(bit));
      });
      step(count.min(1).mul(nibblesPerWord), (table) => tables.build(table, pivotRowAt));
    };
    if (k.groupSize > 1) {
      makePivotRows(count.min(1));
      return step(count, (item) => {
        const bits = factors.load(item);
        k.when(bits.ne(0), () => tables.addTo(rowAt(listed.load(item)), bits));
      });
    }

    const addToListed = (first: Expr<Index>): void =>
      tables.addToEach(
        { count: count.sub(first).min(rowsPerBatch), most: rowsPerBatch },
        (item) => rowAt(listed.load(first.add(item))),
        (item) => factors.load(first.add(item)),
      );
    const addToLight = (item: Expr<Index>): void => {
      const entry = light.load(item);
      const target = rowAt(entry.shr(32));
      const sources = tabulate(lightWeight, (i) =>
        pivotRowAt(
          entry
            .shr(8 * i)
            .and(255)
            .to(index),
        ),
      );
      for (const word of vectors) {
        const terms = [target, ...sources].map((row) => row.load(word, lanes));
        target.store(
          word,
          terms.reduce((a, b) => a.xor(b)),
        );
      }
    };
    const lightCount = counts.load(1).to(index);
    const update = (): void => {
      makePivotRows(k.constant(index, 1));
      k.loop(0, count, addToListed, { step: rowsPerBatch });
      clear(pivotRowAt(zeroRow));
      k.loop(0, lightCount, addToLight);
    };
    // In a sparse matrix, the chosen rows are often zero all across a strip.
    k.when(count.add(lightCount).ne(0), () => k.when(hasAnyBit(k, words, chosenRowAt), update));
  };
}
