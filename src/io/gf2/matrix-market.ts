/** Matrix Market, with whole numbers taken mod 2. Repeated entries add, as they do in SciPy. */
import type { BitMatrix, Side } from "../../gf2/bit-matrix.ts";
import type { Ranks } from "../../gf2/ranks/ranks.ts";
import type { OpenFile } from "../files.ts";
import { scanMatrixMarket, type EntrySink, type MarketHeader } from "../matrix-market.ts";
import type { TextLine } from "../text-lines.ts";
import { PartCollector } from "./entry-collector.ts";

const fields = ["pattern", "integer", "unsigned-integer", "real", "double"] as const;

export async function readMatrixMarket(
  file: OpenFile,
  ranks: Ranks,
  side: Side = "right",
): Promise<BitMatrix> {
  const sink = await scanMatrixMarket(file, fields, (header) => new Parities(header, ranks, side));
  return sink.ones.finish();
}

class Parities implements EntrySink {
  readonly ones: PartCollector;
  readonly #isMirrored: boolean;

  constructor(header: MarketHeader, ranks: Ranks, side: Side) {
    this.ones = new PartCollector(header, ranks, side);
    this.#isMirrored = header.symmetry !== "general";
  }

  add(row: number, column: number, line: TextLine, firstValue: number): void {
    this.addWhole(row, column, parityOf(line, firstValue));
  }

  addWhole(row: number, column: number, value: number): void {
    if ((value & 1) === 0) return;
    this.ones.add(row, column);
    if (this.#isMirrored && row !== column) this.ones.add(column, row);
  }
}

function parityOf(line: TextLine, field: number): number {
  const text = line.field(field);
  if (/^[+-]?\d+$/.test(text)) return Number(text.slice(-1)) % 2;
  const value = /^[+-]?[\d.]+(e[+-]?\d+)?$/i.test(text) ? Number(text) : NaN;
  if (Number.isSafeInteger(value)) return Math.abs(value % 2);
  throw line.unexpected(field, "the value", "a whole number");
}
