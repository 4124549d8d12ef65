/** The order in which a kernel walks a loop's axes, and the tile that one workgroup takes. */
import { ceilDiv, clamp, floorPowerOfTwo } from "../array/arithmetic.ts";
import { hasThreadGroups, type Target } from "../kernel/index.ts";

/** An axis of a loop, with a stride and a shift for each array that is read or written. */
export interface Axis {
  readonly length: number;
  readonly strides: readonly number[];
  readonly shifts: readonly number[];
  readonly isReduced: boolean;
}

/**
 * The fewest axes, outermost first. The last two are the rows and columns of a tile: neighbouring
 * lanes or threads take neighbouring columns. `leaders` are the arrays whose order counts most.
 */
export function nestOf(target: Target, axes: readonly Axis[], leaders: readonly number[]): Axis[] {
  const reach = ({ strides }: Axis): number =>
    Math.max(0, ...leaders.map((array) => Math.abs(strides[array])));
  const nest = merged(
    axes.filter(({ length }) => length !== 1).sort((a, b) => reach(b) - reach(a)),
  );
  if (nest.length < 2) return nest;
  const longest = (among: Axis[]): Axis => among.reduce((a, b) => (b.length >= a.length ? b : a));
  const moveTo = (place: number, axis: Axis): void => {
    nest.splice(nest.indexOf(axis), 1);
    nest.splice(nest.length + 1 + place, 0, axis);
  };

  const inner = nest.at(-1)!;
  // A GPU's threads run on across the ends of rows, unless they reduce each row together.
  const leastColumns = !hasThreadGroups(target) ? 8 : inner.isReduced ? target.subgroupSize * 2 : 1;
  if (inner.length < leastColumns) moveTo(-1, longest(nest));
  const [columns, others] = [nest.at(-1)!, nest.slice(0, -1)];
  const crossing = others.findLast((axis) => crosses(axis, columns));
  const isSmall = others.at(-1)!.length * columns.length < 256;
  moveTo(-2, crossing ?? (isSmall ? longest(others) : others.at(-1)!));
  return nest;
}

/** Whether an array that the columns stride through has its neighbours along `rows`. */
function crosses(rows: Axis, columns: Axis): boolean {
  return rows.strides.some(
    (stride, i) => Math.abs(stride) === 1 && Math.abs(columns.strides[i]) > 1,
  );
}

function merged(axes: readonly Axis[]): Axis[] {
  const nest: Axis[] = [];
  for (const inner of axes) {
    const outer = nest.at(-1);
    const joins =
      outer?.isReduced === inner.isReduced &&
      [...outer.shifts, ...inner.shifts].every((shift) => shift === 0) &&
      outer.strides.every((stride, i) => stride === inner.strides[i] * inner.length);
    if (joins) nest[nest.length - 1] = { ...inner, length: outer.length * inner.length };
    else nest.push(inner);
  }
  return nest;
}

/** A tile of about `size` places in a grid of these extents: its length along each axis. */
export function tileOf(nest: readonly Axis[], extents: readonly number[], size: number): number[] {
  const [rows, columns] = [extents.at(-2) ?? 1, extents.at(-1)!];
  const isSquare = nest.length > 1 && crosses(nest.at(-2)!, nest.at(-1)!);
  const widest = isSquare ? Math.min(size, Math.max(256, size / rows)) : size;
  const width = Math.min(columns, floorPowerOfTwo(widest));
  const height = clamp(Math.floor(size / width), 1, rows);
  const evenHeight = ceilDiv(rows, ceilDiv(rows, height));
  return [...extents.map(() => 1), evenHeight, width].slice(-extents.length);
}
