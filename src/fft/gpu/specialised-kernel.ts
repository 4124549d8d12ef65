/**
 * A kernel for one length and kind, in which every size is a constant. The first stage takes its
 * values from global memory straight into registers and the last puts them back, unless the maps of
 * a real transform come before or after. Either way the data is read once and written once.
 */
import { ceilDiv, product } from "../../array/arithmetic.ts";
import { launch, type Launch } from "../../device/index.ts";
import { batchOffsets, defineKernel, family, index } from "../../kernel/index.ts";
import type { Builder, Expr, Float, I32, Index } from "../../kernel/index.ts";
import type { Staged, Target } from "../../kernel/index.ts";
import { Complex, loadPair, storePair } from "../math/complex.ts";
import type { LineMap } from "../math/reductions.ts";
import { tracks } from "../plan/loops.ts";
import type { Batch, LineOffsets } from "./batch.ts";
import type { Chain } from "../plan/chain.ts";
import {
  formOf,
  formulasOf,
  GlobalLine,
  type Form,
  type Formulas,
  type Line,
} from "./global-line.ts";
import { runTogether } from "./iterations.ts";
import { LocalLine } from "./local-line.ts";
import { prefixed, unprefixed } from "./parameters.ts";
import { LineThread } from "./line-thread.ts";
import { butterfly, scaled, stagesOf } from "./stages.ts";
import { tileOf, type Tile } from "./tile.ts";
import { transformArguments, transformParameters } from "./transform.ts";
import { weightArguments, weightAt, weightParameters } from "../plan/weights.ts";

interface Design extends Pick<Chain, "before" | "after" | "pairs"> {
  readonly type: Float;
  readonly tile: Tile;
  readonly isStrided: Batch["isStrided"];
  readonly forms: Readonly<Record<"input" | "output", Form>>;
  readonly formulas: Formulas;
  readonly isTwiddled: boolean;
}

/** Twice as many make cosine transforms spill registers on an H100. */
const iterationsTogether = 4;

/** A chain has two maps with weights at most. */
const weightNames = ["first", "second"] as const;

function parametersOf(type: Float) {
  const weights = weightParameters(type);
  return {
    ...transformParameters(type),
    ...prefixed("first", weights),
    ...prefixed("second", weights),
  };
}

function weightedMaps({ before, after }: Pick<Chain, "before" | "after">): LineMap[] {
  return [...before, ...after].filter(({ weights }) => weights !== undefined);
}

const specialisedKernel = family("fft gpu specialised", (design: Design) => {
  const { radices, width, team } = design.tile;
  const name = ["fft", ...weightedMaps(design).map((map) => map.name), radices.join("x")].join("_");
  const header = { name, parameters: parametersOf(design.type), groupSize: width * team };
  return defineKernel(header, (k, parameters) => new Body(k, parameters, design).record());
});

export function specialisedLaunch(target: Target, chain: Chain, batch: Batch): Launch {
  const { core, before, after, pairs } = chain;
  const { type, length, input, output, twiddle } = core;
  const tile = tileOf(target, type, batch, length);
  const forms = { input: formOf(input, type), output: formOf(output, type) };
  const { isStrided } = batch;
  const isTwiddled = twiddle !== undefined;
  const kernel = specialisedKernel({
    type,
    tile,
    isStrided,
    forms,
    formulas: formulasOf(core),
    isTwiddled,
    before,
    after,
    pairs,
  });
  const maps = weightedMaps(chain);
  const [first, second] = weightNames.map((_, position) =>
    weightArguments(type, maps.at(position)?.weights, maps.at(position)?.iterations),
  );
  const grid = { groups: ceilDiv(batch.lines, tile.width) };
  return launch(kernel, grid, {
    ...transformArguments(core, batch, tile.radices),
    ...prefixed("first", first),
    ...prefixed("second", second),
  });
}

/** A thread's place while it reads the input, or while it writes the output. */
interface Role {
  readonly thread: LineThread<number>;
  readonly line: Expr<Index>;
  readonly local: LocalLine;
  readonly offsets: LineOffsets;
}

class Body {
  readonly #reader: Role;
  readonly #writer: Role;
  readonly #input: GlobalLine;
  readonly #output: GlobalLine;

  constructor(
    private readonly k: Builder,
    private readonly p: Staged<ReturnType<typeof parametersOf>>,
    private readonly design: Design,
  ) {
    const { type, tile, isStrided, forms, formulas } = design;
    const memory = k.local(type, 2 * tile.width * tile.pitch, "tile");
    const roleOn = (side: "input" | "output"): Role => {
      const thread = new LineThread(k, tile.width, tile.team, isStrided[side]);
      const line = thread.lineIn(k.group);
      const local = new LocalLine(memory, tile, thread.row);
      return { thread, line, local, offsets: batchOffsets(k, p, tracks, line) };
    };
    this.#reader = roleOn("input");
    this.#writer = isStrided.input === isStrided.output ? this.#reader : roleOn("output");
    this.#input = new GlobalLine(k, p, "input", this.#reader.offsets, formulas, forms.input);
    this.#output = new GlobalLine(k, p, "output", this.#writer.offsets, formulas, forms.output);
  }

  record(): void {
    const { before, tile, after } = this.design;
    const phases = [
      ...before.map((map, i) => (role: Role) => this.#map(role, map, "before", i === 0)),
      ...tile.radices.map((_, stage) => (role: Role) => this.#stage(role, stage)),
      ...after.map(
        (map, i) => (role: Role) => this.#map(role, map, "after", i === after.length - 1),
      ),
    ];
    phases.forEach((phase, position) => {
      if (position > 0) this.k.barrier();
      // In a single phase each line has one thread, and the two roles are the same.
      const role = position === phases.length - 1 ? this.#writer : this.#reader;
      this.k.when(role.line.lt(this.p.lines), () => phase(role));
    });
  }

  /** The outermost map of a side reads or writes global memory. */
  #map({ thread, local }: Role, map: LineMap, when: "before" | "after", isOuter: boolean): void {
    const { k, design } = this;
    const reals = design.pairs === (when === "before" ? "input" : "output") ? "paired" : "real";
    const viewOf = ({ parts }: LineMap["input"]): Line =>
      local.view(when, parts === 2 ? "complex" : reals);
    const from = isOuter && when === "before" ? this.#input : viewOf(map.input);
    const to = isOuter && when === "after" ? this.#output : viewOf(map.output);
    const weightName = weightNames[weightedMaps(design).indexOf(map)];
    const onLine = {
      name: map.name,
      isSine: map.isSine,
      from,
      to,
      n: k.constant(index, map.n),
      edge: k.constant(design.type, map.edge),
      weightOf: (j: Expr<Index>) => weightAt(unprefixed(weightName, this.p), j),
    };
    thread.shareUnrolled(map.iterations, iterationsTogether, (numbers) => {
      const iterations = numbers.map((number) => ({ j: number.to(index) }));
      runTogether(k, onLine, iterations);
    });
  }

  #stage(role: Role, number: number): void {
    const { before, tile, after } = this.design;
    const stage = stagesOf(tile.radices)[number];
    const count = product(tile.radices) / stage.radix;
    const [isFirst, isLast] = [number === 0, number === tile.radices.length - 1];
    role.thread.shareUnrolled(count, 1, ([b]) => {
      const { cell, n } = role.local.butterfly(number, b);
      const position = (q: number): Expr<Index> => b.to(index).add(q * count);
      const read = (q: number): Complex => {
        if (!isFirst) return loadPair(cell(q));
        const { re, im } = before.length === 0 ? this.#input.read(position(q)) : loadPair(cell(q));
        return new Complex(re, im.mul(this.p.flip));
      };
      const finish = isLast ? this.#finisher(role, b, count) : undefined;
      const write = (q: number, value: Complex): void => {
        const result = finish?.(q, value) ?? value;
        if (isLast && after.length === 0) this.#output.write(position(q), result);
        else storePair(cell(q), result);
      };
      butterfly(stage, this.p.twiddles, n, read, write);
    });
  }

  /**
   * What becomes of the last stage's outputs. The twiddle of frequency b + q·count is that of b, which
   * a butterfly looks up once, times that of q·count, which all threads of a line look up together.
   */
  #finisher(
    { offsets }: Role,
    b: Expr<I32>,
    count: number,
  ): (q: number, value: Complex) => Complex {
    const { p } = this;
    if (!this.design.isTwiddled) return (_, value) => scaled(value, p.scale, p.flip);
    const column = offsets.twiddle.add(p.firstColumn);
    const own = weightAt(p, b.to(index).mul(column));
    const twiddleOf = (q: number): Complex =>
      q === 0 ? own : own.mul(weightAt(p, column.mul(q * count)));
    return (q, value) => scaled(value.mul(twiddleOf(q)), p.scale, p.flip);
  }
}
