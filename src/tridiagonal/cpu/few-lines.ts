/**
 * A few systems, one in each lane, straight from their arrays. Each row waits for the arithmetic
 * of the one before, and so the gathers cost nothing.
 */
import { bytesOf } from "../../array/dtype.ts";
import type { Grid } from "../../device/index.ts";
import { floatOf, index, lanesOf } from "../../kernel/index.ts";
import type { Buffer, Expr, Float, Index, Target } from "../../kernel/index.ts";
import type { Field, Num } from "../math/numbers.ts";
import { cellFields, registerStrip, type CellField, type Row, type Strip } from "../math/strip.ts";
import { countOf, elementsAt, groupsOf, locatorOf, noAxis, surroundingsOf } from "../systems.ts";
import type { SystemGroups, OperandName, Share, Systems } from "../systems.ts";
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
    scratchBytes: rows.length * cellFields.length * lanes * bytesOf(dtype),
  };
  return { lines, grid };
}

export function gatheredStrip(field: Field, share: Share, hasShift: boolean): Strip {
  const { k, lanes, parts } = field;
  const cells = k.scratch(field.type);
  const cellAt = (row: Expr<Index>, name: CellField): Buffer<Float> =>
    cells.at(share.rows.mulAdd(cellFields.indexOf(name), row).mul(parts * lanes));
  const at = (name: OperandName, row: Expr<Index> | number): Buffer<Float>[] =>
    elementsAt(share, name, row, { firstLine: k.constant(index, 0), lanes });
  const read = (name: keyof Row, row: Expr<Index>): Num => field.gather(at(name, row));
  const shift = hasShift ? field.gather(at("shift", 0)) : undefined;
  return registerStrip(field, {
    rows: share.rows,
    locate: locatorOf(share, 0, 0),
    rowAt: (row) => ({
      lower: field.branch(row.ge(share.lowerStart), () => read("lower", row)),
      diagonal: shift?.add(read("diagonal", row)) ?? read("diagonal", row),
      upper: field.branch(row.lt(share.upperEnd), () => read("upper", row)),
      rhs: read("rhs", row),
    }),
    around: (row) => surroundingsOf(share, row, read),
    cellAt: (row) => ({
      get: (name) => field.load(cellAt(row, name)),
      set: (name, value) => field.store(cellAt(row, name), value),
    }),
    solved: (row, x) => field.scatter(at("out", row), x),
  });
}
