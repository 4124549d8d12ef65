/** The layout of one tile. Offsets count floats from the start of scratch memory. */
import { lanesOf, type Float, type Target } from "../../kernel/index.ts";
import { settingsOf } from "./settings.ts";
import { tilesOffset, type Codelet } from "./codelet.ts";
import { partFields, partRoutine } from "./tile-maps.ts";

/** Where each element of a line lies. An imaginary part lies one vector after its real part. */
export interface TileRows {
  readonly offsets: Int32Array;
  readonly parts: 1 | 2;
}

/** Steps that expect a line in some rows, and leave its transform in others. */
export interface TileProgram {
  readonly input: TileRows;
  readonly output: TileRows;
  readonly codelets: readonly Codelet[];
}

export class Tile {
  readonly rowFloats: number;
  #usedFloats: number;

  constructor(
    readonly target: Target,
    readonly type: Float,
    /** Vectors in a row. */
    readonly width: number,
    /** Only stages can work on vectors that are narrower than the target's. */
    readonly lanes = lanesOf(target, type),
  ) {
    this.rowFloats = 2 * this.lanes * width;
    this.#usedFloats = tilesOffset / type.bytes;
  }

  get scratchBytes(): number {
    return this.#usedFloats * this.type.bytes;
  }

  /** Returns the offset of fresh room. */
  allocate(floats: number): number {
    this.#usedFloats += floats;
    return this.#usedFloats - floats;
  }

  freshRows(count: number): TileRows {
    const start = this.allocate(count * this.rowFloats);
    return { offsets: new Int32Array(count).map((_, j) => start + j * this.rowFloats), parts: 2 };
  }

  /** The same rows, with each part an element of its own. */
  floatRows({ offsets, parts }: TileRows): TileRows {
    const floats = new Int32Array(parts * offsets.length);
    for (let j = 0; j < offsets.length; j++) {
      for (let part = 0; part < parts; part++)
        floats[parts * j + part] = offsets[j] + part * this.lanes;
    }
    return { offsets: floats, parts: 1 };
  }

  /** Zeroes the parts at these offsets. */
  clear(rows: Int32Array): Codelet[] {
    return this.#change("clear", rows);
  }

  negate(rows: Int32Array): Codelet[] {
    return this.#change("negate", rows);
  }

  /** Zeroes the imaginary parts of complex rows that are about to be given a line of `parts`. */
  clearAbsent(rows: TileRows, parts: 1 | 2): Codelet[] {
    return parts < rows.parts ? this.clear(rows.offsets.map((offset) => offset + this.lanes)) : [];
  }

  #change(change: "clear" | "negate", rows: Int32Array): Codelet[] {
    if (rows.length === 0) return [];
    const settings = settingsOf(partFields, { count: rows.length, rows });
    return [{ routine: partRoutine(this.type, change), settings }];
  }
}
