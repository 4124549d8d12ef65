/**
 * The end of a real transform whose results become reals, as in a power spectrum. Few enough values are
 * then under way for one codelet to untangle a square of them, apply the formula and store it.
 */
import { ceilDiv, tabulate } from "../../array/arithmetic.ts";
import { buffer, family, i32, index, transpose, u8 } from "../../kernel/index.ts";
import type { Expr, Float, Index, Lanes } from "../../kernel/index.ts";
import type { Complex } from "../math/complex.ts";
import type { ElementFormula } from "../math/element-formula.ts";
import { mirrorButterfly } from "../math/maps.ts";
import { reductionOf, weightsOf } from "../math/reductions.ts";
import { floatsOf } from "../math/roots.ts";
import type { TableTransform } from "../plan/chirp.ts";
import { isContiguous, partsIn, type LineTransform } from "../plan/lines.ts";
import type { Loop } from "../plan/loops.ts";
import { codeletRoutine, forEachVector, loadScalar, loadSplit } from "./codelet.ts";
import { noPrefetch, prefetchFields } from "./codelet.ts";
import { laneOrder } from "./lane-order.ts";
import { whilePrefetching } from "./prefetch.ts";
import { readSettings, settingsOf } from "./settings.ts";
import { tileProgram } from "./tile-program.ts";
import type { Tile, TileProgram } from "./tile.ts";

const fields = {
  ...prefetchFields,
  n: index,
  iterations: index,
  /** Elements 0 to n, of which the last is the first again. */
  rows: buffer(i32),
  weights: buffer(u8),
  columnStride: index,
};

const routineOf = family("fft untangling store", (type: Float, formula: ElementFormula) =>
  codeletRoutine([type.name, "untangle", formula.name], (k, args) => {
    const lanes = k.lanesOf(type);
    const settings = readSettings(args.settings, fields);
    const { n, iterations, rows, weights, columnStride } = settings;

    const storeSquares = (first: Expr<Index>, inRow: Expr<Index>, column: Expr<Index>): void => {
      const read = (j: Expr<Index>, offset: number): Complex =>
        loadSplit(args.scratch.as(type).at(inRow).at(rows.at(j).load(offset).to(index)), lanes);
      const pairs = tabulate(lanes, (i) => {
        const weight = loadScalar(weights.as(type).at(first.mul(2)), i);
        const results = mirrorButterfly(read(first, i), read(n.sub(first), -i), weight);
        return results.map((value) => formula.evaluate(k, value).re);
      });
      const store = (start: Expr<Index>, square: Lanes<Float>[]): void => {
        const lines = args.output.as(type).at(column.mulAdd(columnStride, start));
        const order = laneOrder(type, lanes);
        transpose(square).forEach((floats, lane) =>
          lines.store(columnStride.mul(order[lane]), floats),
        );
      };
      store(
        first,
        pairs.map(([low]) => low),
      );
      store(n.sub(first).sub(lanes - 1), pairs.map(([, high]) => high).reverse());
    };

    whilePrefetching(k, args, (advance) => {
      forEachVector(k, args.columns, lanes, (inRow, column) => {
        const visit = (next: Expr<Index>): void => {
          advance();
          storeSquares(next.min(iterations.sub(lanes)), inRow, column);
        };
        k.loop(0, iterations, visit, { step: lanes });
      });
    });
  }),
);

/** All of such a transform but its load, or undefined for any other. */
export function withUntanglingStore(
  tile: Tile,
  transform: LineTransform,
  columns: Loop,
  transformTable: TableTransform,
): Omit<TileProgram, "output"> | undefined {
  const { kind, length, type, output } = transform;
  const { formula, factor, window } = output;
  const { lanes } = tile;
  const fillsSquares = length % 2 === 0 && length >= 4 * lanes && columns.length >= lanes;
  const isPlainReal =
    partsIn(output) === 1 && isContiguous(output) && (factor ?? window) === undefined;
  if (kind !== "realToComplex" || formula === undefined || !fillsSquares || !isPlainReal) {
    return undefined;
  }
  const { inner, after } = reductionOf(transform);
  const { n, iterations } = after!;
  const middle = tileProgram(tile, inner, transformTable);
  const settings = settingsOf(fields, {
    ...noPrefetch,
    n,
    iterations,
    rows: new Int32Array(n + 1).map((_, j) => middle.output.offsets[j % n]),
    weights: floatsOf(type, weightsOf(after!)),
    columnStride: columns.strides.output,
  });
  const rounds = { count: tile.width * ceilDiv(iterations, lanes), vectors: 2 * lanes };
  const store = { routine: routineOf(type, formula), settings, rounds };
  return { input: tile.floatRows(middle.input), codelets: [...middle.codelets, store] };
}
