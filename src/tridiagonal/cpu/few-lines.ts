/**
 * A few systems, one in each lane, straight from their arrays. Each row waits for the arithmetic
 * of the one before, and so the gathers cost nothing.
 */
import { bytesOf } from "../../array/dtype.ts";
import type { Grid } from "../../device/index.ts";
import { floatOf, index, lanesOf } from "../../kernel/index.ts";
import type { Bool, Buffer, Expr, Float, Index, Target } from "../../kernel/index.ts";
import { elementsAt, groupsOf, locatorOf, surroundingsOf } from "../groups.ts";
import type { Share, SystemGroups } from "../groups.ts";
import type { Findings } from "../math/findings.ts";
import type { Field, Num, Real } from "../math/numbers.ts";
import { cellFields, fromBothEnds, registerStrip } from "../math/strip.ts";
import type { CellField, Line, Row } from "../math/strip.ts";
import { meet, sweepUp, tryThomas } from "../math/thomas.ts";
import { countOf, noAxis, type OperandName, type Systems } from "../systems.ts";
import { laneAxis, threadsFor } from "./tiling.ts";

/** More lanes would take longer to gather than a row's division takes. */
const maxLanes = 4;

/** `perGroup` is the number of lanes. */
export function fewLines(
  target: Target,
  systems: Systems,
  threads: number,
): { lines: SystemGroups; grid: Grid } {
  const { dtype, rows, batch } = systems;
  const lanes = countOf(batch) > 1 ? Math.min(maxLanes, lanesOf(target, floatOf(dtype))) : 1;
  const across = laneAxis([...batch, noAxis], lanes);
  const lines = {
    ...systems,
    across,
    perGroup: lanes,
    outer: batch.filter((axis) => axis !== across),
  };
  const grid = {
    groups: groupsOf(lines),
    threads: threadsFor(dtype, rows.length * countOf(batch), threads),
    scratchBytes: (rows.length + 1) * cellFields.length * Math.max(lanes, 2) * bytesOf(dtype),
  };
  return { lines, grid };
}

function cellsOf(field: Field, rows: Expr<Index>): Line["cellAt"] {
  const cells = field.k.scratch(field.type);
  const at = (row: Expr<Index>, name: CellField): Buffer<Float> =>
    cells.at(rows.mulAdd(cellFields.indexOf(name), row).mul(field.parts * field.lanes));
  return (row) => ({
    get: (name) => field.load(at(row, name)),
    set: (name, value) => field.store(at(row, name), value),
  });
}

export function gatheredLine(field: Field, share: Share, hasShift: boolean): Line {
  const { k, lanes } = field;
  const at = (name: OperandName, row: Expr<Index> | number): Buffer<Float>[] =>
    elementsAt(share, name, row, { firstLine: k.constant(index, 0), lanes });
  const read = (name: keyof Row, row: Expr<Index>): Num => field.gather(at(name, row));
  const shift = hasShift ? field.gather(at("shift", 0)) : undefined;
  return {
    rows: share.rows,
    locate: locatorOf(share, 0, 0),
    rowAt: (row) => ({
      lower: field.branch(row.ge(share.lowerStart), () => read("lower", row)),
      diagonal: shift?.add(read("diagonal", row)) ?? read("diagonal", row),
      upper: field.branch(row.lt(share.upperEnd), () => read("upper", row)),
      rhs: read("rhs", row),
    }),
    around: (row) => surroundingsOf(share, row, read),
    cellAt: cellsOf(field, share.rows),
    solved: (row, x) => field.scatter(at("out", row), x),
  };
}

/**
 * Thomas's method on one system from both ends at once, which halves the wait. `pair` has the
 * lanes of a vector that every CPU has, and any past the second repeat those.
 * Returns whether it was stable, and so has solved the system.
 */
export function tryFromBothEnds(
  line: Line,
  pair: Field,
  findings: Findings,
  limit: Real,
): Expr<Bool> {
  const { k } = pair;
  const rows = line.rows.add(1).shr(1);
  // Of an odd number of rows, the last is taken twice. The spare unknown goes where x[0] then does.
  const mirror = (row: Expr<Index>): Expr<Index> => rows.mul(2).sub(1).sub(row);
  const cellAt = cellsOf(pair, rows);
  const strip = registerStrip(pair, {
    ...line,
    rows,
    cellAt,
    rowAt(row) {
      const [top, bottom] = [row, mirror(row).min(line.rows.sub(1))].map((at) => line.rowAt(at));
      return fromBothEnds(pair, top, bottom);
    },
    solved(row, x) {
      const [top, bottom] = pair.unpack(x);
      line.solved(mirror(row).lt(line.rows).select(mirror(row), 0), bottom);
      line.solved(row, top);
    },
  });
  const isSolved = k.variable(tryThomas(strip, limit));
  k.when(isSolved.get(), () => {
    const [near, value] = (["near", "value"] as const).map((name) =>
      pair.unpack(cellAt(rows.sub(1)).get(name)),
    );
    const { isStable, beyond } = meet(
      near.map((_, i) => ({ near: near[i], value: value[i] })),
      line.rows,
    );
    isSolved.set(isStable);
    k.when(isStable, () => sweepUp(strip, findings, pair.pack(beyond)));
  });
  return isSolved.get();
}
