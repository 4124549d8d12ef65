import { setImmediate as nextTurn } from "node:timers/promises";
import type { IndexLists } from "../../gf2/index-lists.ts";
import { SieveLaw, type SieveLikeOptions } from "../../gf2/sieve-like.ts";
import type { OpenFile } from "../files.ts";
import { withOutputFile } from "../output-file.ts";
import { encodeCadoRows } from "./cado.ts";
import { NumberWriter, matrixMarketHeader } from "./coordinates.ts";
import { msieveHeaderWords } from "./msieve.ts";

export const generatedFormats = ["cado", "msieve", "matrix-market"] as const;
export type GeneratedFormat = (typeof generatedFormats)[number];

const rowsAtOnce = 2 ** 12;
/** The header is written last, when the entries are known, over a line of this length. */
const textHeaderBytes = 128;

interface Size {
  rows: number;
  columns: number;
  entries: number;
}

/** Writes relations from number `first` on, batch after batch, and then what goes before them. */
interface Encoder {
  add(relations: IndexLists, first: number): void;
  finish(size: Size): void;
}

/**
 * Streams a sieve-like matrix to a file, and returns its size. msieve's format and Matrix Market get
 * the transpose, so that in every format the kernel wanted is the default one.
 */
export function writeSieveLike(
  path: string,
  format: GeneratedFormat,
  options: SieveLikeOptions,
  onProgress?: (fraction: number) => void,
): Promise<Size> {
  const law = new SieveLaw(options);
  const size = { rows: law.rows, columns: law.columns, entries: 0 };
  return withOutputFile(path, async (file) => {
    const encoder = format === "matrix-market" ? textEncoder(file) : binaryEncoder(file, format);
    for (let first = 0; first < size.rows; first += rowsAtOnce) {
      const relations = law.lists(first, Math.min(size.rows, first + rowsAtOnce));
      encoder.add(relations, first);
      size.entries += relations.entries;
      onProgress?.((first + relations.count) / size.rows);
      await nextTurn();
    }
    encoder.finish(size);
    return size;
  });
}

/** With no dense rows, msieve's columns are laid out as CADO-NFS's rows are. */
function binaryEncoder(file: OpenFile, format: "cado" | "msieve"): Encoder {
  if (format === "msieve") file.position = 4 * msieveHeaderWords;
  return {
    add: (relations) => file.append(encodeCadoRows(relations)),
    finish({ rows, columns }) {
      if (format === "msieve") file.write(0, Uint32Array.of(columns, 0, rows));
    },
  };
}

function textEncoder(file: OpenFile): Encoder {
  file.position = textHeaderBytes;
  const writer = new NumberWriter(file);
  return {
    add(relations, first) {
      relations.forEach((relation, ideals, start, end) => {
        for (let i = start; i < end; i++) writer.addCoordinates(ideals[i], first + relation);
      });
    },
    finish({ rows, columns, entries }) {
      writer.flush();
      const header = matrixMarketHeader(columns, rows, entries).trimEnd();
      file.write(0, Buffer.from(`${header.padEnd(textHeaderBytes - 1)}\n`));
    },
  };
}
