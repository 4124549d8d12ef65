/** Reading matrices and handing over vectors, and Python's way to do the same. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { tabulate } from "../../../src/array/arithmetic.ts";
import { nullSpace, sieveLikeMatrix, type NullBasis } from "../../../src/index.ts";
import { readBitMatrix, writeNullBasis, type BitMatrixFormat } from "../../../src/io/index.ts";
import type { Contender } from "../../case.ts";
import { entryCounts, onRows, ours, type Drawer } from "./call.ts";
import { mismatch } from "./matrices.ts";
import { scipySides } from "./python.ts";

const recordsOf = (rows: number[][]): number[] => rows.flatMap((row) => [row.length, ...row]);

/** How a file holds lines of `width` positions, and how Python reads it. */
type Format = Exclude<BitMatrixFormat, "alist">;
const files: Record<
  Format,
  { name: string; encode(lines: number[][], width: number): string | Uint32Array; read: string }
> = {
  cado: {
    name: "m.sparse.bin",
    encode: (lines) => Uint32Array.from(recordsOf(lines)),
    read: "from_records(np.fromfile(path, np.int32), columns)",
  },
  "cado-text": {
    name: "m.txt",
    encode: (lines, width) =>
      `${lines.length} ${width}\n${lines.map((line) => `${recordsOf([line]).join(" ")}\n`).join("")}`,
    read: `from_records(np.fromstring(open(path).read(), np.int32, sep=" ")[2:], columns)`,
  },
  msieve: {
    name: "m.mat",
    encode: (lines, width) => Uint32Array.from([width, 0, lines.length].concat(recordsOf(lines))),
    read: "from_records(np.fromfile(path, np.int32)[3:], columns)",
  },
  "matrix-market": {
    name: "m.mtx",
    encode(lines, width) {
      const entries = lines.flatMap((line, i) => line.map((j) => `${i + 1} ${j + 1} 1\n`));
      const banner = "%%MatrixMarket matrix coordinate integer general";
      return `${banner}\n${lines.length} ${width} ${entries.length}\n${entries.join("")}`;
    },
    read: "scipy.io.mmread(path, spmatrix=False)",
  },
};

function writeMatrix(folder: string, format: Format, lines: number[][], width: number): string {
  const path = join(folder, files[format].name);
  writeFileSync(path, files[format].encode(lines, width));
  return path;
}

function reading(format: Format): Drawer {
  return onRows(entryCounts, async (lines, columns, folder) => {
    const path = writeMatrix(folder, format, lines, columns);
    const rows = format === "msieve" ? tabulate(columns, (): number[] => []) : lines;
    if (rows !== lines) lines.forEach((line, j) => line.forEach((i) => rows[i].push(j)));
    const timed = { SciPy: files[format].read };
    return {
      ours: ours(
        () => readBitMatrix(path),
        (matrix) => mismatch(matrix, rows),
      ),
      peers: await scipySides(folder, { data: { path, columns }, timed }),
    };
  });
}

/** A call on 64 dense vectors, which Python has as `words`. */
export function onBasis(
  lengths: number[],
  timed: string,
  contenderFor: (basis: NullBasis, path: string) => Contender,
): Drawer {
  return {
    sizes: lengths,
    draw(draw, size) {
      const rows = draw.near(size) + 400;
      return {
        title: `${rows} long`,
        async sides(options, folder) {
          const basis = await nullSpace(sieveLikeMatrix({ rows, weight: 20 }), options);
          const [path, wordsPath] = [join(folder, "out"), join(folder, "words")];
          writeFileSync(wordsPath, basis.words());
          const setUp = "words = np.fromfile(wordsPath, np.uint64)";
          const data = { path, wordsPath };
          return {
            ours: contenderFor(basis, path),
            peers: await scipySides(folder, { data, setUp, timed: { SciPy: timed } }),
          };
        },
      };
    },
  };
}

export const onesIn = (basis: NullBasis, k: number): number[] =>
  [...basis.words()].flatMap((word, i) => ((word >> BigInt(k)) & 1n ? [i] : []));

const vector = onBasis(
  [100, 30_000],
  "np.flatnonzero(words & np.uint64(1 << 40)).tolist()",
  (basis) =>
    ours(
      () => basis.vector(40),
      (ones) => Number(ones.join() !== onesIn(basis, 40).join()),
    ),
);

const wordsFile = onBasis([100, 30_000], "save(path, words.tofile)", (basis, path) =>
  ours(
    () => writeNullBasis(path, basis),
    () => Math.abs(readFileSync(path).compare(Buffer.from(basis.words().buffer))),
  ),
);

export const unpacked = `np.unpackbits(words.view(np.uint8), bitorder="little").reshape(-1, 64)`;
const marketFile = onBasis(
  [100, 30_000],
  `save(path, lambda file: scipy.io.mmwrite(file, scipy.sparse.coo_array(${unpacked}), field="pattern"))`,
  (basis, path) =>
    ours(
      () => writeNullBasis(path, basis, { format: "matrix-market" }),
      async () => {
        const rows = tabulate(basis.length, (): number[] => []);
        [...basis].forEach((ones, k) => ones.forEach((row) => rows[row].push(k)));
        return mismatch(await readBitMatrix(path), rows);
      },
    ),
);

export const fileDrawers: Record<string, Drawer> = {
  "readBitMatrix cado": reading("cado"),
  "readBitMatrix cado-text": reading("cado-text"),
  "readBitMatrix msieve": reading("msieve"),
  "readBitMatrix matrix-market": reading("matrix-market"),
  "basis.vector": vector,
  "writeNullBasis words": wordsFile,
  "writeNullBasis matrix-market": marketFile,
};
