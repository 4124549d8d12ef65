/** What work on codes needs: alist files, written matrices and single rows, beside SciPy. */
import { join } from "node:path";
import { tabulate } from "../../../src/array/arithmetic.ts";
import { bitMatrix, type BitMatrix } from "../../../src/index.ts";
import { readBitMatrix, writeBitMatrix, writeNullBasis } from "../../../src/io/index.ts";
import type { Contender } from "../../case.ts";
import { entryCounts, onRows, ours, type Drawer } from "./call.ts";
import { onBasis, onesIn, unpacked } from "./files.ts";
import { mismatch } from "./matrices.ts";
import { scipySides } from "./python.ts";

interface Given {
  readonly matrix: BitMatrix;
  readonly rows: number[][];
  readonly path: string;
}

/** A call on a matrix, which Python has by rows as `matrix`. Both sides know the same `path`. */
function onMatrix(
  timed: string,
  contenderFor: (given: Given) => Contender | Promise<Contender>,
): Drawer {
  // An alist pads every list to the longest, so a few heavy ones make it as large as a dense matrix.
  return onRows(entryCounts.slice(0, -1), async (rows, columns, folder) => {
    const path = join(folder, "m");
    const setUp = "matrix = from_lists(rows, columns)";
    const data = { rows, columns, path };
    return {
      ours: await contenderFor({ matrix: bitMatrix(rows, columns), rows, path }),
      peers: await scipySides(folder, { data, setUp, timed: { SciPy: timed } }),
    };
  });
}

const reading = onMatrix("read_alist(path)", async ({ matrix, rows, path }) => {
  await writeBitMatrix(path, matrix, { format: "alist" });
  return ours(
    () => readBitMatrix(path, { format: "alist" }),
    (read) => mismatch(read, rows),
  );
});

function writing(format: "alist" | "matrix-market", timed: string): Drawer {
  return onMatrix(timed, ({ matrix, rows, path }) =>
    ours(
      () => writeBitMatrix(path, matrix, { format }),
      async () => mismatch(await readBitMatrix(path, { format }), rows),
    ),
  );
}

const everyRow = onMatrix(
  "[matrix.indices[a:b].tolist() for a, b in itertools.pairwise(matrix.indptr.tolist())]",
  ({ matrix }) =>
    ours(
      () => tabulate(matrix.rowCount, (i) => matrix.row(i)),
      (listed) => mismatch(matrix, listed),
    ),
);

const generator = `scipy.sparse.csr_array(${unpacked}.T)`;

const asMatrix = onBasis([100, 30_000], generator, (basis) =>
  ours(
    () => basis.toMatrix(),
    (matrix) =>
      mismatch(
        matrix,
        tabulate(basis.count, (k) => onesIn(basis, k)),
      ),
  ),
);

const basisFile = onBasis([100, 30_000], `write_alist(path, ${generator})`, (basis, path) =>
  ours(
    () => writeNullBasis(path, basis, { format: "alist" }),
    async () => mismatch(await readBitMatrix(path, { format: "alist" }), [...basis]),
  ),
);

export const codeDrawers: Record<string, Drawer> = {
  "readBitMatrix alist": reading,
  "writeBitMatrix alist": writing("alist", "write_alist(path, matrix)"),
  "writeBitMatrix matrix-market": writing(
    "matrix-market",
    'with open(path, "wb") as file: scipy.io.mmwrite(file, matrix, field="pattern", symmetry="general")',
  ),
  "writeNullBasis alist": basisFile,
  "matrix.row": everyRow,
  "basis.toMatrix": asMatrix,
};
