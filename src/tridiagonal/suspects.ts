/**
 * The parts of a large solve that kernels marked, gathered into a small batch that is quick to
 * check. A part is a whole system or, of a long one, a window: the rows of a mark, and as many again
 * on each side. Windows keep the bounds of the blocks, and so repeat their rounding errors.
 */
import { ceilDiv, product, roundUp, tabulate } from "../array/arithmetic.ts";
import { partsOf, type DType } from "../array/dtype.ts";
import { checkArray, packedStride, type CheckedArray, type NdArray } from "../array/ndarray.ts";
import type { Planner, Run } from "../call/index.ts";
import { freshArray, launch, Program, slot, type Device, type Job } from "../device/index.ts";
import { buffer, defineKernel, family, floatOf, groupSizeOf, index, u64 } from "../kernel/index.ts";
import { wholeFrame, type BandFrame } from "./any-band/systems.ts";
import { maxLineRows } from "./cpu/schedule.ts";
import { threadsFor } from "./cpu/tiling.ts";
import { examined, splitTrial, usualTrial } from "./examine.ts";
import type { Examined } from "./failure.ts";
import { eachSystem, elementAt, lineArguments, lineParameters, shareOfGroup } from "./groups.ts";
import { finding, rowsPerMark } from "./math/findings.ts";
import { Field } from "./math/numbers.ts";
import { diagonalNames, placesOf, systemCount, systemsOfCall, type Frame } from "./operands.ts";
import type { Spacing } from "./systems.ts";

const windowRows = 3 * rowsPerMark;
/** So many parts are solved by the same sweeps as the whole was. It also limits the shapes to plan. */
export const partsAtOnce = 32;
/** The most that a window's cuts may change its middle, relative to the unknowns beyond them. */
const maxInfluence = 2 ** -16;

/** The positions that one system takes up. Only short systems share a mark. */
function pitchOf({ shape, axis }: Frame): number {
  return shape[axis] < rowsPerMark ? shape[axis] : roundUp(shape[axis], rowsPerMark);
}

export function positionsOf(frame: Frame): Spacing {
  const { shape, axis } = frame;
  const systems = packedStride(shape.with(axis, 1));
  return { offset: 0, stride: systems.map((step) => step * pitchOf(frame)).with(axis, 1) };
}

/** The words of the findings, with all their marks. */
export function reportLengthOf(frame: Frame): number {
  const positions = systemCount(frame) * pitchOf(frame);
  return finding.marks + 1 + Math.floor(positions / rowsPerMark / 32);
}

export type Part = [system: number, firstRow: number];

export function markedParts(findings: Int32Array, frame: Frame): Part[] {
  const [rows, pitch] = [frame.shape[frame.axis], pitchOf(frame)];
  const systems = systemCount(frame);
  const parts: Part[] = [];
  const add = (position: number): void => {
    const first = Math.floor(position / pitch);
    if (rows > maxLineRows)
      return void parts.push([first, (position % pitch) - rowsPerMark + rows]);
    const end = Math.min(ceilDiv(position + rowsPerMark, pitch), systems);
    for (let system = first; system < end; system++)
      if (parts.at(-1)?.[0] !== system) parts.push([system, 0]);
  };
  findings.subarray(finding.marks).forEach((bits, word) => {
    for (let bit = 0; bits !== 0; bit++, bits >>>= 1)
      if (bits % 2 !== 0) add((32 * word + bit) * rowsPerMark);
  });
  return parts;
}

/** Repeats parts to fill the batch. Nothing, if that would be over half of the whole. */
export function batchOf(parts: readonly Part[], length: number, whole: Frame): Part[] | undefined {
  const count = roundUp(parts.length, partsAtOnce);
  if (2 * count * length > product(whole.shape)) return undefined;
  return tabulate(count, (part) => parts[part % parts.length]);
}

/** That of `count` gathered parts of `length` rows. Windows are joined to nothing. */
export function frameOfParts(whole: BandFrame, count: number, length: number): BandFrame {
  const joins = length === whole.shape[whole.axis] ? whole.joins : { before: false, after: false };
  return wholeFrame({ shape: [count, length], axis: 1, joins }, whole.band, whole.hasBlocks);
}

const gatheredNames = [...diagonalNames, "out"] as const;

/** Rows wrap round the ends of a system. Corners that do not count become zeros. */
const gatherKernel = family("tridiagonal gather", (dtype: DType, groupSize: number) => {
  const own = { parts: buffer(u64), gathered: buffer(floatOf(dtype)), length: index, size: index };
  const parameters = { ...lineParameters(dtype), ...own };
  return defineKernel({ name: "tridiagonal_gather", parameters, groupSize }, (k, given) => {
    const field = new Field(k, dtype);
    const [system, firstRow] = [0, 1].map((i) => given.parts.load(k.group.mulAdd(2, i)).to(index));
    const share = shareOfGroup(k, given, system);
    const start = firstRow.rem(share.rows);
    const gatherRow = (own: typeof system): void => {
      const unwrapped = start.add(own);
      const row = unwrapped.lt(share.rows).select(unwrapped, unwrapped.sub(share.rows));
      const counts = { lower: row.ge(share.lowerStart), upper: row.lt(share.upperEnd) };
      gatheredNames.forEach((name, plane) => {
        const from = elementAt(share[name], row);
        const isCorner = name === "lower" || name === "upper";
        const to = given.size.mulAdd(plane, k.group.mulAdd(given.length, own)).mul(field.parts);
        field.store(
          given.gathered.at(to),
          isCorner ? field.loadIf(counts[name], from) : field.load(from),
          1,
        );
      });
    };
    k.loop(k.thread.to(index), given.length, gatherRow, { step: groupSize });
  });
});

/** Nothing, if the parts would be a large share of the whole, or do not stand for it. */
export function* gatherSuspects(
  run: Run,
  planner: Planner,
  whole: BandFrame,
): Job<Examined | undefined> {
  const { device, threads } = planner;
  const { dtype } = planner.outputs[0];
  const areWindows = whole.shape[whole.axis] > maxLineRows;
  const length = areWindows ? windowRows : whole.shape[whole.axis];
  if (2 * partsAtOnce * length > product(whole.shape)) return undefined;
  const marked = batchOf(markedParts(run.report, whole), length, whole);
  if (marked === undefined) return undefined;
  const [count, size] = [marked.length, marked.length * length];

  const [parts, gathered] = [slot("read"), slot("write")];
  const lines = lineArguments(eachSystem(systemsOfCall(planner, whole)), placesOf(planner));
  const gather = launch(
    gatherKernel(dtype, groupSizeOf(device.target)),
    { groups: count, threads: threadsFor(dtype, size, threads) },
    { ...lines, parts, gathered, length, size },
  );
  const list = marked.flat();
  const { data } = freshArray(device, dtype, [gatheredNames.length, size]);
  const program = new Program(device, [...planner.slots, parts, gathered], [gather]);
  yield* run.perform(program, [...run.bindings, BigUint64Array.from(list, BigInt), data]);

  const [shape, floats] = [[count, length], size * partsOf(dtype)];
  const [lower, diagonal, upper, x] = gatheredNames.map((name, plane) =>
    checkArray({ data: data.subarray(plane * floats, (plane + 1) * floats), dtype, shape }, name),
  );
  const frame = frameOfParts(whole, count, length);
  const solved = { frame, diagonals: [lower, diagonal, upper], x };
  const suspects = examined(solved, planner, areWindows ? splitTrial : usualTrial);
  return !areWindows || areInsulated(suspects, device, lower, upper) ? suspects : undefined;
}

/** Whether what lies beyond each window fades before it reaches the marked rows. */
function areInsulated(
  windows: Examined,
  device: Device,
  lower: CheckedArray,
  upper: CheckedArray,
): boolean {
  const influence = freshArray(device, lower.dtype, lower.shape, "zeros");
  const [{ data }, parts] = [influence, partsOf(lower.dtype)];
  const third = rowsPerMark * parts;
  for (let start = 0; start < data.length; start += 3 * third) {
    const last = start + 3 * third - parts;
    data.set(lower.data.subarray(start, start + parts), start);
    data.set(upper.data.subarray(last, last + parts), last);
  }
  windows.trial(influence);
  return hasFaded(influence, rowsPerMark);
}

/** Whether packed windows are next to zero, but for a margin of rows at each end. */
export function hasFaded({ data, shape: [count, rows] }: NdArray, margin: number): boolean {
  const floats = data.length / count;
  const skipped = margin * (floats / rows);
  for (let start = 0; start < data.length; start += floats) {
    for (let i = start + skipped; i < start + floats - skipped; i++)
      if (!(Math.abs(data[i]) < maxInfluence)) return false;
  }
  return true;
}
