/**
 * One kernel for each precision that runs any complex transform which fits local memory. Small jobs
 * take it, since compiling a kernel for their length would take far longer than they do.
 */
import { ceilDiv } from "../../array/arithmetic.ts";
import { launch, table, type Launch } from "../../device/index.ts";
import {
  batchOffsets,
  buffer,
  defineKernel,
  family,
  groupSizeOf,
  i32,
  index,
} from "../../kernel/index.ts";
import type { Buffer, Builder, Expr, Float, I32, Target } from "../../kernel/index.ts";
import type { LineTransform } from "../plan/lines.ts";
import { Complex, loadPair, storePair } from "../math/complex.ts";
import { tracks } from "../plan/loops.ts";
import type { Batch } from "./batch.ts";
import { GlobalLine } from "./global-line.ts";
import { LineThread } from "./line-thread.ts";
import { butterfly, positionsOf, scaled, stagesOf } from "./stages.ts";
import { groupWidth, radicesOf } from "./tile.ts";
import { transformArguments, transformParameters } from "./transform.ts";
import { weightAt } from "../plan/weights.ts";

const generalRadices = [2, 3, 4, 5, 7, 8, 9, 11, 13];

const generalKernel = family("fft gpu general", (type: Float, groupSize: number) => {
  const parameters = {
    ...transformParameters(type),
    length: i32,
    width: i32,
    pitch: i32,
    isTwiddled: i32,
    isInputStrided: i32,
    isOutputStrided: i32,
    stages: buffer(i32),
    stageCount: i32,
    positions: buffer(i32),
  };
  return defineKernel({ name: "fft_general", parameters, groupSize }, (k, p) => {
    const team = p.width.constant(groupSize).div(p.width);
    const [reader, writer] = [p.isInputStrided, p.isOutputStrided].map(
      (isStrided) => new LineThread(k, p.width, team, isStrided),
    );
    const cellsOf = (thread: LineThread): Buffer<Float> =>
      k.scratch(type).at(thread.row.mul(p.pitch).mul(2));
    const onLine = (thread: LineThread, work: () => void): void =>
      k.when(thread.lineIn(k.group).lt(p.lines), work);

    onLine(reader, () => {
      const input = new GlobalLine(
        k,
        p,
        "input",
        batchOffsets(k, p, tracks, reader.lineIn(k.group)),
      );
      reader.share(p.length, (j) => {
        const { re, im } = input.read(j.to(index));
        storePair(cellsOf(reader).at(j.mul(2)), new Complex(re, im.mul(p.flip)));
      });
    });
    k.barrier();
    k.loop(0, p.stageCount, (stage) => {
      const entry = p.stages.at(stage.mul(3));
      onLine(reader, () => runStage(k, reader, cellsOf(reader), entry, p.length, p.twiddles));
      k.barrier();
    });
    onLine(writer, () => {
      const offsets = batchOffsets(k, p, tracks, writer.lineIn(k.group));
      const output = new GlobalLine(k, p, "output", offsets);
      const column = offsets.twiddle.add(p.firstColumn);
      writer.share(p.length, (frequency) => {
        const at = frequency.to(index);
        const value = loadPair(cellsOf(writer).at(p.positions.load(frequency).mul(2)));
        const write = (result: Complex): void => output.write(at, scaled(result, p.scale, p.flip));
        const writeTwiddled = (): void => write(value.mul(weightAt(p, at.mul(column))));
        k.when(p.isTwiddled.ne(0), writeTwiddled, () => write(value));
      });
    });
  });
});

function runStage(
  k: Builder,
  thread: LineThread,
  cells: Buffer<Float>,
  entry: Buffer<I32>,
  length: Expr<I32>,
  twiddles: Buffer<Float>,
): void {
  const [chosen, span, firstTwiddle] = [0, 1, 2].map((field) => entry.load(field));
  thread.share(length.div(chosen), (number) => {
    const n = number.rem(span);
    const first = cells.at(number.sub(n).mul(chosen).add(n).mul(2));
    const cell = (q: number): Buffer<Float> => first.at(span.mul(2 * q));
    const read = (q: number): Complex => loadPair(cell(q));
    const write = (q: number, value: Complex): void => storePair(cell(q), value);
    for (const radix of generalRadices) {
      k.when(chosen.eq(radix), () =>
        butterfly({ radix, span, firstTwiddle }, twiddles, n, read, write),
      );
    }
  });
}

export function generalLaunch(target: Target, transform: LineTransform, batch: Batch): Launch {
  const { type, length, twiddle } = transform;
  const groupSize = groupSizeOf(target);
  const radices = radicesOf(length, generalRadices);
  const stages = stagesOf(radices).flatMap((stage) => [
    stage.radix,
    stage.span,
    stage.firstTwiddle,
  ]);
  const pitch = length | 1;
  const width = groupWidth(target, type, batch, { pitch, team: ceilDiv(length, 4), groupSize });
  const grid = {
    groups: ceilDiv(batch.lines, width),
    scratchBytes: width * pitch * 2 * type.bytes,
  };
  return launch(generalKernel(type, groupSize), grid, {
    ...transformArguments(transform, batch, radices),
    length,
    width,
    pitch,
    isTwiddled: Number(twiddle !== undefined),
    isInputStrided: Number(batch.isStrided.input),
    isOutputStrided: Number(batch.isStrided.output),
    stages: table(Int32Array.of(...stages, 0)),
    stageCount: radices.length,
    positions: table(positionsOf(radices)),
  });
}
