/** The functions that work in memory, on random matrices, and a peer's way to do the same. */
import { tabulate } from "../../../src/array/arithmetic.ts";
import { Random } from "../../../src/gf2/random.ts";
import { bitMatrix, nullSpace, planBitProduct, sieveLikeMatrix } from "../../../src/index.ts";
import {
  solveBitSystem,
  type NullBasis,
  type NullSpaceOptions,
  type Side,
} from "../../../src/index.ts";
import { entryCounts, onRows, ours, squareSides, type Drawer, type Sides } from "./call.ts";
import { besideM4ri } from "./m4ri.ts";
import { mismatch } from "./matrices.ts";
import { scipySides } from "./python.ts";

const construction = onRows(entryCounts, async (rows, columns, folder) => {
  const timed = { SciPy: "from_lists(rows, columns)" };
  return {
    ours: ours(
      () => bitMatrix(rows, columns),
      (matrix) => mismatch(matrix, rows),
    ),
    peers: await scipySides(folder, { data: { rows, columns }, timed }),
  };
});

/** M·block, or Mᵀ·block, with `halves` to a row. */
function productOf(
  rows: number[][],
  block: BigUint64Array,
  { side, halves, length }: { side: string; halves: number; length: number },
): Uint32Array {
  const [source, image] = [new Uint32Array(block.buffer), new Uint32Array(length * halves)];
  rows.forEach((columns, row) => {
    for (const column of columns) {
      const [to, from] = side === "right" ? [row, column] : [column, row];
      for (let i = 0; i < halves; i++) image[to * halves + i] ^= source[from * halves + i];
    }
  });
  return image;
}

/** SciPy multiplies a byte for each bit. NumPy can also sum whole words, as we do. */
function product(isPlanned: boolean): Drawer {
  return {
    sizes: entryCounts,
    draw(draw, size) {
      const { title, rows: drawRows, rowCount, columnCount: columns } = draw.withEntries(size);
      const [side, width] = [draw.pick(["left", "right"]), draw.pick([64, 64, 128, 256, 512])];
      const [taken, length] = side === "right" ? [columns, rowCount] : [rowCount, columns];
      const prepare = `matrix = from_lists(rows, columns)${side === "left" ? ".T" : ""}`;
      const index = "lines = matrix.tocsr(); starts = lines.indptr[:-1][np.diff(lines.indptr) > 0]";
      const setUp = `${prepare}; ${index}
bits = np.ones((${taken}, ${width}), np.uint8); words = np.ones((${taken}, ${width / 64}), np.uint64)`;
      const timed = {
        SciPy: `${isPlanned ? "" : `${prepare}; `}(matrix @ bits) & 1`,
        NumPy: `${isPlanned ? "" : `${prepare}; ${index}; `}np.bitwise_xor.reduceat(words.take(lines.indices, 0), starts)`,
      };
      return {
        title: `${title}, ${side}, ${width} bits`,
        async sides(options, folder) {
          const rows = drawRows();
          const block = new BigUint64Array(new Random(1).words((taken * width) / 32).buffer);
          const expected = productOf(rows, block, { side, halves: width / 32, length });
          const plan = () => planBitProduct(bitMatrix(rows, columns), { ...options, side, width });
          const [kept, out] = [plan(), new BigUint64Array(expected.length / 2)];
          return {
            ours: ours(
              () => (isPlanned ? kept : plan()).run(block, out),
              ({ buffer }) => Math.abs(Buffer.from(buffer).compare(Buffer.from(expected.buffer))),
            ),
            peers: await scipySides(folder, { data: { rows, columns }, setUp, timed }),
          };
        },
      };
    },
  };
}

export function kernelSides(
  rows: number[][],
  columnCount: number,
  options: NullSpaceOptions & { side: Side; count: number },
): Sides {
  const { side, count } = options;
  const length = side === "right" ? rows.length : columnCount;
  const matrix = bitMatrix(rows, columnCount);
  const error = (basis: NullBasis): number =>
    productOf(rows, basis.words(), { side, halves: 2, length }).filter(Boolean).length +
    Number(basis.count < Math.min(count, basis.length - length));
  const contender = ours(() => nullSpace(matrix, options), error);
  return besideM4ri(
    rows,
    columnCount,
    () => contender,
    (peer) => [peer.kernel(side)],
  );
}

/** M4RI always finds the whole kernel, so some of our cases do too. */
function kernel(side: Side): Drawer {
  return {
    sizes: squareSides,
    draw(draw, size) {
      const [recipe, count] = [draw.withSide(size), draw.pick([64, Infinity])];
      return {
        title: `${recipe.title}, count ${count}`,
        sides: async (options) =>
          kernelSides(recipe.rows(), recipe.columnCount, { ...options, side, count }),
      };
    },
  };
}

const system: Drawer = {
  sizes: squareSides,
  draw(draw, size) {
    const recipe = draw.withSide(size);
    return {
      title: recipe.title,
      async sides(options) {
        const rows = recipe.rows();
        const imageOf = (x: Set<number>): number[] =>
          rows.flatMap((row, i) => (row.filter((column) => x.has(column)).length % 2 ? [i] : []));
        const b = imageOf(new Set(tabulate(recipe.columnCount, (i) => 3 * i + 1)));
        const matrix = bitMatrix(rows, recipe.columnCount);
        const contender = ours(
          () => solveBitSystem(matrix, b, options),
          (x) => Number(imageOf(new Set(x)).join() !== b.join()),
        );
        return besideM4ri(
          rows,
          recipe.columnCount,
          () => contender,
          (peer) => [peer.solution(b)],
        );
      },
    };
  },
};

/** SciPy draws uniform entries, which is less work than a sieve's law. */
const generation: Drawer = {
  sizes: entryCounts,
  draw(draw, size) {
    const weight = Math.min(draw.near(60), Math.floor(Math.sqrt(size / 8)));
    const rows = draw.near(size / weight);
    return {
      title: `${rows} rows of ${weight}`,
      sides: async (_, folder) => ({
        ours: ours(
          () => sieveLikeMatrix({ rows, weight }),
          ({ entryCount }) => Number(Math.abs(entryCount / (rows * weight) - 1) > 0.25),
        ),
        peers: await scipySides(folder, {
          data: { rows, weight },
          timed: {
            SciPy: `scipy.sparse.random_array((rows, rows), density=weight / rows, format="csr", rng=1)`,
          },
        }),
      }),
    };
  },
};

export const solvingDrawers: Record<string, Drawer> = {
  bitMatrix: construction,
  "planBitProduct once": product(false),
  "planBitProduct run": product(true),
  "nullSpace right": kernel("right"),
  "nullSpace left": kernel("left"),
  solveBitSystem: system,
  sieveLikeMatrix: generation,
};
