/**
 * Routines that move rows between a caller's array and a plane, which holds each row of every
 * line side by side, `pitch` floats long. A complex row is two such rows, the real one first.
 * Lanes past the last line repeat it, so they raise no false alarm and may be written over it.
 */
import { tabulate } from "../../array/arithmetic.ts";
import { partsOf, type DType } from "../../array/dtype.ts";
import {
  buffer,
  defineRoutine,
  family,
  floatOf,
  index,
  pack,
  transpose,
} from "../../kernel/index.ts";
import type { Buffer, BufferParameter, Builder, Expr } from "../../kernel/index.ts";
import type { Float, Index, Staged } from "../../kernel/index.ts";

/** Which neighbours are adjacent in the array: a line's rows, a row's lines, or neither. */
export type Order = "along" | "across" | "strided";
/** An input may also be the same for every line. */
export type InputOrder = Order | "shared";

function parametersOf(dtype: DType) {
  const floats = buffer(floatOf(dtype));
  const array = { array: floats, rowStep: index, lineStep: index };
  return { ...array, plane: floats, pitch: index, rows: index, lines: index };
}

export const writeParameters = parametersOf;

export function readParameters(
  dtype: DType,
): Parameters & { ahead: BufferParameter<Float>; aheadStep: Index } {
  return { ...parametersOf(dtype), ahead: buffer(floatOf(dtype)), aheadStep: index };
}

type Parameters = ReturnType<typeof parametersOf>;

/** Where a transfer's rows come from and go to. */
export type Sides = Omit<Staged<Parameters>, "rows">;

interface Transfer extends Staged<Parameters> {
  readonly k: Builder;
  readonly lanes: number;
  readonly parts: number;
}

interface Read extends Transfer {
  /** What to prefetch meanwhile, and the floats between the pieces of it. */
  readonly ahead: Buffer<Float>;
  readonly aheadStep: Expr<Index>;
}

function vectorsOf(k: Builder, dtype: DType): Omit<Transfer, keyof Parameters> {
  return { k, lanes: k.lanesOf(floatOf(dtype)), parts: partsOf(dtype) };
}

export const readRoutine = family("tridiagonal read", (dtype: DType, order: InputOrder) => {
  const bodies = { along: readAlong, across: readAcross, strided: readStrided, shared: readShared };
  const parameters = readParameters(dtype);
  return defineRoutine({ name: `read_${order}`, parameters }, (k, given) =>
    bodies[order]({ ...given, ...vectorsOf(k, dtype) }),
  );
});

/** Streaming "along" needs lines that are a whole number of vectors apart. */
export const writeRoutine = family(
  "tridiagonal write",
  (dtype: DType, order: Order, streaming: boolean) => {
    const bodies = { along: writeAlong, across: writeAcross, strided: writeStrided };
    return defineRoutine(
      { name: `write_${order}`, parameters: writeParameters(dtype) },
      (k, given) => bodies[order]({ ...given, ...vectorsOf(k, dtype) }, streaming),
    );
  },
);

function lineAt({ array, lineStep, lines }: Transfer, line: Expr<Index>): Buffer<Float> {
  return array.at(line.min(lines.sub(1)).mul(lineStep));
}

/** Covers `length` floats by whole vectors from `start` on, and by partial ones around those. */
function eachVector(
  { k, lanes }: Transfer,
  start: Expr<Index> | undefined,
  length: Expr<Index>,
  body: (position: Expr<Index>, count?: Expr<Index>) => void,
): void {
  const head = start?.min(length) ?? length.constant(0);
  const end = length.sub(head).and(-lanes).add(head);
  if (start !== undefined) k.when(head.gt(0), () => body(head.constant(0), head));
  k.loop(head, end, (position) => body(position), { step: lanes });
  k.when(end.lt(length), () => body(end, length.sub(end)));
}

/**
 * Visits each vector of a plane's lines, with the start of each lane's line. Holding those back
 * to the last line costs as much as a transpose, so it is done only where it is needed.
 */
function eachBundle(
  transfer: Transfer,
  body: (line: Expr<Index>, starts: Buffer<Float>[]) => void,
): void {
  const { k, lanes, array, lineStep, pitch, lines } = transfer;
  const whole = lines.and(-lanes);
  const visitWhole = (line: Expr<Index>): void => {
    const first = array.at(line.mul(lineStep));
    body(
      line,
      tabulate(lanes, (lane) => first.at(lineStep.mul(lane))),
    );
  };
  const visitPart = (line: Expr<Index>): void =>
    body(
      line,
      tabulate(lanes, (lane) => lineAt(transfer, line.add(lane))),
    );
  k.loop(0, whole, visitWhole, { step: lanes });
  k.loop(whole, pitch, visitPart, { step: lanes });
}

function readAlong(transfer: Read): void {
  const { lanes, parts, plane, pitch, rows, ahead, aheadStep } = transfer;
  eachVector(transfer, undefined, rows.mul(parts), (row, count) =>
    eachBundle(transfer, (line, starts) => {
      const next = ahead.at(line.mulAdd(aheadStep, row));
      const square = starts.map((start, lane) => {
        next.prefetch(aheadStep.mul(lane), { level: 2 });
        return start.load(row, lanes, { count });
      });
      const target = plane.at(row.mulAdd(pitch, line));
      transpose(square).forEach((floats, i) => target.store(pitch.mul(i), floats));
    }),
  );
}

function writeAlong(transfer: Transfer, streaming: boolean): void {
  const { k, lanes, parts, array, plane, pitch, rows, lines } = transfer;
  const start = streaming ? array.untilAligned(k.target.vectorBytes) : undefined;
  const writeBundle = (line: Expr<Index>): void =>
    eachVector(transfer, start, rows.mul(parts), (row, count) => {
      const square = tabulate(lanes, (i) => plane.load(row.add(i).mulAdd(pitch, line), lanes));
      transpose(square).forEach((floats, lane) => {
        lineAt(transfer, line.add(lane)).store(row, floats, { count, streaming });
      });
    });
  k.loop(0, lines, writeBundle, { step: lanes });
}

function readAcross(transfer: Read): void {
  const { k, lanes, parts, array, rowStep, plane, pitch, rows, lines, ahead } = transfer;
  const whole = lines.and(-lanes);
  const laneNumbers = k.constant(plane.type, tabulate(lanes, Number));
  k.loop(0, rows, (row) => {
    const source = array.at(row.mul(rowStep));
    const readBundle = (line: Expr<Index>, count?: Expr<Index>): void => {
      const loaded = tabulate(parts, (half) => {
        const position = line.mulAdd(parts, half * lanes);
        ahead.prefetch(row.mulAdd(rowStep, position), { level: 2 });
        return source.load(position, lanes, { count: count?.mulAdd(parts, -half * lanes) });
      });
      for (let part = 0; part < parts; part++) {
        const picks = tabulate(lanes, (lane) => lane * parts + part);
        const floats = loaded[0].shuffle(picks, loaded[parts - 1]);
        const exists = count === undefined ? undefined : laneNumbers.lt(count.to(plane.type));
        const filled =
          exists?.select(floats, source.load(lines.sub(1).mulAdd(parts, part))) ?? floats;
        plane.store(row.mul(parts).add(part).mulAdd(pitch, line), filled);
      }
    };
    k.loop(0, whole, (line) => readBundle(line), { step: lanes });
    k.loop(whole, pitch, (line) => readBundle(line, lines.sub(line)), { step: lanes });
  });
}

function writeAcross(transfer: Transfer, streaming: boolean): void {
  const { k, lanes, parts, array, rowStep, plane, pitch, rows, lines } = transfer;
  k.loop(0, rows, (row) => {
    const [source, target] = [plane.at(row.mul(parts).mul(pitch)), array.at(row.mul(rowStep))];
    const start = streaming && parts === 1 ? target.untilAligned(k.target.vectorBytes) : undefined;
    eachVector(transfer, start, lines.mul(parts), (position, count) => {
      const loaded = tabulate(parts, (part) =>
        source.load(pitch.mulAdd(part, position.div(parts)), lanes),
      );
      const picks = tabulate(lanes, (i) => (i % parts) * lanes + Math.floor(i / parts));
      const floats = loaded[0].shuffle(picks, loaded[parts - 1]);
      target.store(position, floats, { count, streaming: start !== undefined });
    });
  });
}

function readShared({ k, lanes, parts, array, rowStep, plane, pitch, rows }: Transfer): void {
  k.loop(0, rows, (row) => {
    for (let part = 0; part < parts; part++) {
      const floats = array.load(row.mulAdd(rowStep, part)).broadcast(lanes);
      const target = plane.at(row.mul(parts).add(part).mul(pitch));
      k.loop(0, pitch, (line) => target.store(line, floats), { step: lanes });
    }
  });
}

function readStrided(transfer: Read): void {
  const { k, lanes, parts, rowStep, lineStep, plane, pitch, rows, ahead } = transfer;
  eachBundle(transfer, (line, starts) =>
    k.loop(0, rows, (row) => {
      const position = row.mul(rowStep);
      // One lane at each row: a cache line holds several rows or several lines, or else none helps.
      ahead.prefetch(
        row
          .and(lanes - 1)
          .add(line)
          .mulAdd(lineStep, position),
        { level: 2 },
      );
      for (let part = 0; part < parts; part++) {
        const floats = pack(starts.map((start) => start.load(position.add(part))));
        plane.store(row.mul(parts).add(part).mulAdd(pitch, line), floats);
      }
    }),
  );
}

function writeStrided(transfer: Transfer): void {
  const { k, parts, array, rowStep, lineStep, plane, pitch, rows, lines } = transfer;
  k.loop(0, lines, (line) =>
    k.loop(0, rows, (row) => {
      for (let part = 0; part < parts; part++) {
        const float = plane.load(row.mul(parts).add(part).mulAdd(pitch, line));
        array.store(line.mulAdd(lineStep, row.mulAdd(rowStep, part)), float);
      }
    }),
  );
}
