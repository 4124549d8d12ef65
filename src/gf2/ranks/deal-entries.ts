/** Moves a matrix's entries from the ranks that were given them to their places in the grid. */
import { ceilDiv, tabulate } from "../../array/arithmetic.ts";
import { IndexLists, ListsBuilder, type Page } from "../index-lists.ts";
import type { RankGrid } from "./grid.ts";
import type { SharedMatrix } from "./shared-matrix.ts";

/**
 * This rank's entries, as one matrix for each grid column: that has the rows of the rank there, and
 * the columns that this rank gathers, one grid row's part after another.
 */
export function dealEntries(grid: RankGrid, matrix: SharedMatrix): IndexLists[] {
  const [rows, columns] = [grid.partRows(matrix.rowCount), grid.partRows(matrix.columnCount)];
  const rowsByPosition = matrix.rowsByPosition();
  const messages = grid.ranks.allToAll((rank) =>
    encode(piecesFor(grid, matrix, rowsByPosition, rank % grid.size)),
  );
  const piecesByRank = messages.map(decode);
  return tabulate(grid.width, (owner) => {
    const parts = tabulate(grid.height, (gridRow) => {
      const pages = piecesByRank.flatMap((pieces) => pieces[gridRow * grid.width + owner]);
      const padding = columns - new IndexLists(pages, rows).count;
      return [...pages, { starts: new Uint32Array(padding + 1), indices: new Uint32Array(0) }];
    });
    return new IndexLists(parts.flat(), rows);
  });
}

/** What the rank at `place` gets of this rank's columns: by their grid row, then by the rows' owner. */
function piecesFor(
  grid: RankGrid,
  { columns, firstColumn }: SharedMatrix,
  rowsByPosition: Uint32Array,
  place: number,
): IndexLists[] {
  const { size, height, width } = grid;
  const ownGridRow = grid.rowOf(place);
  return tabulate(height, (gridRow) => {
    const columnPlace = grid.columnOf(place) * height + gridRow;
    const builders = tabulate(width, () => new ListsBuilder());
    const byPlace = tabulate(size, (rowPlace) =>
      grid.rowOf(rowPlace) === ownGridRow ? builders[grid.columnOf(rowPlace)] : undefined,
    );
    columns.forEach((list, indices, start, end) => {
      if ((firstColumn + list) % size !== columnPlace) return;
      for (let entry = start; entry < end; entry++) {
        const row = rowsByPosition[indices[entry]];
        const inPart = (row / size) | 0;
        byPlace[row - inPart * size]?.add(inPart);
      }
      for (const builder of builders) builder.endList();
    });
    return builders.map((builder) => builder.finish(ceilDiv(columns.width, size)));
  }).flat();
}

/** The number of pages in each piece, and then the two arrays of every page. */
function encode(pieces: IndexLists[]): Uint32Array[] {
  const pages = pieces.flatMap((piece) => piece.pages);
  const counts = Uint32Array.from(pieces, (piece) => piece.pages.length);
  return [counts, ...pages.flatMap(({ starts, indices }) => [starts, indices])];
}

function decode([counts, ...arrays]: Uint32Array[]): Page[][] {
  let next = 0;
  return Array.from(counts, (count) =>
    tabulate(count, () => ({ starts: arrays[next++], indices: arrays[next++] })),
  );
}
