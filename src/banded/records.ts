/**
 * The factors of one short banded matrix, on a CPU. A solve for a few right sides waits for width²
 * operations in every row, and with the sweep on record for only a few times the width.
 */
import { clamp } from "../array/arithmetic.ts";
import { bytesOf } from "../array/dtype.ts";
import { launch, type Launch, type Reference } from "../device/index.ts";
import { buffer, defineKernel, family, floatOf, index } from "../kernel/index.ts";
import type { Buffer, Builder, Expr, Float, Index } from "../kernel/index.ts";
import { widthOf, type Band } from "../tridiagonal/any-band/band.ts";
import { diagonalNamesOf } from "../tridiagonal/any-band/systems.ts";
import type { BandKind, BandSystems, DiagonalName } from "../tridiagonal/any-band/systems.ts";
import { threadsFor } from "../tridiagonal/cpu/tiling.ts";
import type { Recorder } from "../tridiagonal/factored/form.ts";
import { eachSystem, lineArguments, lineParameters, shareOfGroup } from "../tridiagonal/groups.ts";
import type { Share } from "../tridiagonal/groups.ts";
import { Findings } from "../tridiagonal/math/findings.ts";
import { Num } from "../tridiagonal/math/numbers.ts";
import { countOf } from "../tridiagonal/systems.ts";
import type { Method } from "./math/front.ts";
import { repeatDown, type Journal } from "./math/journal.ts";
import { forgetLargest } from "./math/largest.ts";
import { matrixAt, partOf, rowOf, type Matrix } from "./math/matrix.ts";
import { cellEntries, roomEntries } from "./math/strip.ts";
import { Sweep } from "./math/sweep.ts";
import { solveWhole } from "./math/tasks.ts";
import { ThreadLine } from "./thread-line.ts";

/** A step's record is its scale, its column and its cell. */
function cellStart({ lower }: Band): number {
  return lower + 2;
}

function recordLength(band: Band): number {
  return cellStart(band) + cellEntries(band);
}

/** The records start with one number, which is 1 if elimination served and 0 if reflections did. */
class RecordedLine extends ThreadLine {
  readonly #steps: Matrix;
  /** Unless it is recording, the right side's column of the cells, so that solves can share the records. */
  readonly #values?: Matrix;

  constructor(
    k: Builder,
    kind: BandKind,
    share: Share<DiagonalName>,
    { records, isRecording }: { records: Buffer<Float>; isRecording: boolean },
  ) {
    const [none, work] = [k.constant(index, 0), k.scratch(floatOf(kind.dtype))];
    const keep = { keepStart: none, keepEnd: share.rows };
    super(k, kind, { share, line: none, work, hasNode: false }, keep);
    const { field } = this.loops;
    this.#steps = matrixAt(field, records.at(field.parts), recordLength(kind.band));
    const free = work.at(roomEntries(kind.band, false) * field.parts);
    if (!isRecording) this.#values = matrixAt(field, free, 1);
  }

  readonly journal: Journal = (row) => ({
    column: rowOf(this.#steps, row, 1),
    scale: () => this.#steps.get(row, 0).re,
    setScale: (scale) => this.#steps.set(row, 0, new Num(scale)),
  });

  override cell(row: Expr<Index>): Matrix {
    const recorded = partOf(this.#steps, row, cellStart(this.band));
    const own = this.#values === undefined ? recorded : partOf(this.#values, row, 0);
    return { ...own, get: (i, column) => (column === 0 ? own : recorded).get(i, column) };
  }
}

const sweeps = {
  record(line: RecordedLine, findings: Findings, records: Buffer<Float>): void {
    const isSafe = solveWhole(line, findings, line.journal);
    records.store(0, isSafe.select(line.loops.field.real(1), 0));
  },

  repeat(line: RecordedLine, findings: Findings, records: Buffer<Float>): void {
    const by = (method: Method) => (): void => {
      const sweep = new Sweep(line, { method, isWhole: true });
      const only = line.rows.constant(0);
      forgetLargest(line, only);
      repeatDown(line, method, line.journal);
      sweep.up();
      findings.report("notFinite", sweep.largest("unknown", only).eq(Infinity));
    };
    line.loops.field.k.when(records.load(0).eq(1), by("elimination"), by("reflections"));
  },
};

const recordsKernel = family("banded records", (task: keyof typeof sweeps, kind: BandKind) => {
  const names = diagonalNamesOf(kind.band);
  const parameters = { ...lineParameters(kind.dtype, names), records: buffer(floatOf(kind.dtype)) };
  return defineKernel({ name: `banded_${task}`, parameters }, (k, given) => {
    const [{ records }, share] = [given, shareOfGroup(k, given, k.group, names)];
    const line = new RecordedLine(k, kind, share, { records, isRecording: task === "record" });
    sweeps[task](line, new Findings(k, given.findings), records);
  });
});

export type RecordsTask = (systems: BandSystems, threads: number, records: Reference) => Launch[];

function taskOf(task: keyof typeof sweeps): RecordsTask {
  return (systems, threads, records) => {
    const { dtype, band, rows, batch, places } = systems;
    const grid = {
      groups: countOf(batch),
      threads: threadsFor(dtype, countOf([rows, ...batch]), threads),
      scratchBytes: (roomEntries(band, false) + rows.length + band.lower) * bytesOf(dtype),
    };
    const args = { ...lineArguments(eachSystem(systems), places), records };
    return [launch(recordsKernel(task, { dtype, band }), grid, args)];
  };
}

const record = taskOf("record");
const repeat = taskOf("repeat");

export function bandRecorder(band: Band): Recorder<RecordsTask> {
  return {
    record,
    repeat,
    lengthFor: (rows) => 1 + (rows + band.lower) * recordLength(band),
    // They are repeated one at a time, while a tile's sweep costs width² for a vector of them.
    maxSystems: clamp(widthOf(band) / 2, 2, 8),
  };
}
