/** A map as a pass of its own, around a transform that is too long or too rare to take it in. */
import { ceilDiv, tabulate } from "../../array/arithmetic.ts";
import { launch, type Launch } from "../../device/index.ts";
import { batchOffsets, defineKernel, family, groupSizeOf, i32, index } from "../../kernel/index.ts";
import type { Expr, Float, Index, Target } from "../../kernel/index.ts";
import type { LineMapping } from "../plan/lines.ts";
import type { Complex } from "../math/complex.ts";
import type { MapName } from "../math/maps.ts";
import { tracks } from "../plan/loops.ts";
import { lineBatchArguments, lineBatchParameters, type Batch } from "./batch.ts";
import { formOf, formulasOf, GlobalLine, lineArguments, lineParameters } from "./global-line.ts";
import type { Form, Formulas } from "./global-line.ts";
import { runTogether } from "./iterations.ts";
import { LineThread } from "./line-thread.ts";
import { groupWidth } from "./tile.ts";
import { twiddleAt } from "./transform.ts";
import { twiddleArguments, weightArguments, weightAt, weightParameters } from "../plan/weights.ts";

interface Design {
  readonly type: Float;
  readonly name: MapName;
  readonly isSine: boolean;
  readonly isTwiddled: boolean;
  readonly groupSize: number;
  /** Iterations for each thread. */
  readonly rounds: number;
  readonly formulas: Formulas;
  readonly forms?: Readonly<Record<"input" | "output", Form>>;
}

const mapKernel = family("fft gpu map", (design: Design) => {
  const { type, name, isSine, isTwiddled, groupSize, rounds, formulas, forms } = design;
  const parameters = {
    ...lineBatchParameters,
    ...lineParameters(type),
    ...weightParameters(type),
    n: index,
    iterations: index,
    edge: type,
    firstColumn: index,
    width: i32,
    isStrided: i32,
    groupsAcross: index,
  };
  return defineKernel({ name: `fft_${name}`, parameters, groupSize }, (k, p) => {
    const thread = new LineThread(
      k,
      p.width,
      p.width.constant(groupSize).div(p.width),
      p.isStrided,
    );
    const line = thread.lineIn(k.group.rem(p.groupsAcross));
    const team = thread.team.to(index);
    const first = k.group.div(p.groupsAcross).mulAdd(team.mul(rounds), thread.member.to(index));
    k.when(line.lt(p.lines).and(first.lt(p.iterations)), () => {
      const offsets = batchOffsets(k, p, tracks, line);
      const from = new GlobalLine(k, p, "input", offsets, formulas, forms?.input);
      const output = new GlobalLine(k, p, "output", offsets, formulas, forms?.output);
      const weightOf = (j: Expr<Index>): Complex => weightAt(p, j);
      const write = (j: Expr<Index>, value: Complex): void =>
        output.write(j, value.mul(twiddleAt(p, offsets, j)));
      const to = isTwiddled ? { write } : output;
      const iterations = tabulate(rounds, (round) => {
        const j = team.mulAdd(round, first);
        const isWanted = j.lt(p.iterations);
        return round === 0 ? { j } : { j: isWanted.select(j, first), isWanted };
      });
      runTogether(k, { name, isSine, n: p.n, edge: p.edge, from, to, weightOf }, iterations);
    });
  });
});

export function mapLaunch(
  target: Target,
  mapping: LineMapping,
  batch: Batch,
  isSpecialised: boolean,
): Launch {
  const { type, input, output } = mapping;
  const { name, isSine, n, iterations, edge, weights, twiddle } = mapping.map;
  const groupSize = groupSizeOf(target);
  const rounds = isSpecialised ? 4 : 1;
  const team = ceilDiv(iterations, rounds);
  const width = groupWidth(target, type, batch, { pitch: 0, team, groupSize });
  const groupsAcross = ceilDiv(batch.lines, width);
  const groups = groupsAcross * ceilDiv(team, groupSize / width);
  const forms = isSpecialised
    ? { input: formOf(input, type), output: formOf(output, type) }
    : undefined;
  const isTwiddled = twiddle !== undefined;
  return launch(
    mapKernel({
      type,
      name,
      isSine,
      isTwiddled,
      groupSize,
      rounds,
      formulas: formulasOf(mapping),
      forms,
    }),
    { groups },
    {
      ...lineBatchArguments(batch),
      ...lineArguments(input, output),
      ...(isTwiddled
        ? twiddleArguments(type, twiddle, twiddle.sign, n, mapping.batch)
        : weightArguments(type, weights, weights === undefined ? 1 : iterations)),
      n,
      iterations,
      edge,
      width,
      groupsAcross,
      firstColumn: twiddle?.offset ?? 0,
      isStrided: Number(batch.isStrided.input || batch.isStrided.output),
    },
  );
}
