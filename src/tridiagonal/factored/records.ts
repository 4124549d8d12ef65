/**
 * The factors of one short matrix, on a CPU. A solve for a few right sides waits for a division in
 * every row, and with the elimination on record it does not. Any other solve waits for memory.
 */
import type { DType } from "../../array/dtype.ts";
import { launch } from "../../device/index.ts";
import { buffer, defineKernel, family, floatOf, index } from "../../kernel/index.ts";
import { fewLines, gatheredLine } from "../cpu/few-lines.ts";
import { lineArguments, lineParameters, shareOfGroup } from "../groups.ts";
import { Findings } from "../math/findings.ts";
import { repeatPivoting, solveByPivoting, stepNames, type Journal } from "../math/general.ts";
import { Field, Num } from "../math/numbers.ts";
import { recordOf, registerStrip } from "../math/strip.ts";
import type { Task } from "../schedule.ts";
import type { Recorder } from "./form.ts";

const sweeps = { record: solveByPivoting, repeat: repeatPivoting };

const recordsKernel = family(
  "tridiagonal records",
  (task: keyof typeof sweeps, dtype: DType, lanes: number) => {
    const parameters = { ...lineParameters(dtype), records: buffer(floatOf(dtype)) };
    return defineKernel({ name: `tridiagonal_${task}`, parameters }, (k, given) => {
      const [single, used] = [new Field(k, dtype), k.variable(index, 0)];
      const nextPlace = (): typeof given.records => {
        const start = used.get();
        used.set(start.add(single.parts));
        return given.records.at(start);
      };
      const readNext = (): Num => {
        const { re, im } = single.load(nextPlace());
        return new Num(re.broadcast(lanes), im?.broadcast(lanes));
      };
      const journal: Journal = {
        write: (step) => stepNames.forEach((name) => single.store(nextPlace(), step[name])),
        read: () => recordOf(stepNames, readNext),
      };
      const field = new Field(k, dtype, lanes);
      const strip = registerStrip(
        field,
        gatheredLine(field, shareOfGroup(k, given, k.group), false),
      );
      sweeps[task](strip, new Findings(k, given.findings), journal);
    });
  },
);

function taskOf(task: keyof typeof sweeps): Task {
  return (target, systems, places, threads, records) => {
    const { lines, grid } = fewLines(target, systems, threads);
    const args = { ...lineArguments(lines, places), records };
    return [launch(recordsKernel(task, systems.dtype, lines.perGroup), grid, args)];
  };
}

export const tridiagonalRecorder: Recorder<Task> = {
  record: taskOf("record"),
  repeat: taskOf("repeat"),
  // More would fill a tile's vectors.
  maxSystems: 8,
  lengthFor: (rows) => (rows + 1) * stepNames.length,
};
