/** The phases of a specialised kernel, with a barrier between each two: maps, stages and maps. */
import { product } from "../../array/arithmetic.ts";
import { batchOffsets, buffer, index } from "../../kernel/index.ts";
import type { Bool, Builder, Expr, Float, I32, Index, Staged } from "../../kernel/index.ts";
import { dftOf } from "../math/butterfly.ts";
import { Complex } from "../math/complex.ts";
import type { LineMap } from "../math/reductions.ts";
import type { Chain } from "../plan/chain.ts";
import { tracks } from "../plan/loops.ts";
import { weightAt, weightParameters } from "../plan/weights.ts";
import type { Batch, LineOffsets } from "./batch.ts";
import { GlobalLine, type Form, type Formulas, type Line } from "./global-line.ts";
import { runTogether } from "./iterations.ts";
import { LineThread, type Size } from "./line-thread.ts";
import { LocalLine } from "./local-line.ts";
import { prefixed, unprefixed } from "./parameters.ts";
import { planeParameters, StagedPlane, type PlaneShape } from "./plane.ts";
import { runPrimeStage } from "./prime-stage.ts";
import { RoundTrip, type RoundTripKind } from "./round-trip.ts";
import { butterfly, butterflyBack, scaled, stagesOf, twiddlesOf } from "./stages.ts";
import type { Reader, Twiddles, Writer } from "./stages.ts";
import { maxRadix, type Tile } from "./tile.ts";
import { transformParameters, twiddleAt } from "./transform.ts";

export interface Design extends Pick<Chain, "before" | "after" | "pairs"> {
  readonly type: Float;
  readonly tile: Tile;
  readonly isStrided: Batch["isStrided"];
  readonly forms: Readonly<Record<Side, Form>>;
  readonly formulas: Formulas;
  readonly isTwiddled: boolean;
  readonly roundTrip?: RoundTripKind;
  readonly plane?: PlaneShape;
}

type Side = "input" | "output";

/** Twice as many make cosine transforms spill registers on an H100. */
const iterationsTogether = 4;

function parametersOf(type: Float) {
  const weights = weightParameters(type);
  return {
    ...transformParameters(type),
    ...planeParameters(type),
    ...prefixed("first", weights),
    ...prefixed("second", weights),
    primeRoots: buffer(type),
  };
}

export const bodyParameters = parametersOf;

/** A chain has two at most. */
export function weightedMaps({ before, after }: Pick<Chain, "before" | "after">): LineMap[] {
  return [...before, ...after].filter(({ weights }) => weights !== undefined);
}

/** A thread's place while it reads the input, or while it writes the output. */
interface Role {
  readonly thread: LineThread<number>;
  readonly hasLine: Expr<Bool>;
  readonly local: LocalLine;
  readonly offsets: LineOffsets;
  readonly roundTrip?: RoundTrip;
}

export class Body {
  readonly #reader: Role;
  readonly #writer: Role;
  readonly #plane?: StagedPlane;
  readonly #length: number;
  readonly #lastStage: number;

  constructor(
    private readonly k: Builder,
    private readonly p: Staged<ReturnType<typeof parametersOf>>,
    private readonly design: Design,
  ) {
    const { type, tile, isStrided, plane } = design;
    const memory = k.local(type, 2 * tile.width * tile.pitch, "tile");
    const roleOn = (side: Side): Role => {
      const thread = new LineThread(k, tile.width, tile.team, isStrided[side]);
      const line = thread.lineIn(k.group);
      const local = new LocalLine(memory, tile, thread.row);
      const offsets = batchOffsets(k, p, tracks, line);
      const roundTrip = design.roundTrip && new RoundTrip(p, design.roundTrip, offsets);
      return { thread, hasLine: line.lt(p.lines), local, offsets, roundTrip };
    };
    this.#reader = roleOn("input");
    this.#writer = isStrided.input === isStrided.output ? this.#reader : roleOn("output");
    this.#plane = plane && new StagedPlane(p, plane);
    this.#length = product(tile.radices);
    this.#lastStage = tile.radices.length - 1;
  }

  record(): void {
    const { before, tile, roundTrip, after } = this.design;
    const stages = [...tile.radices.keys()];
    const stagesBack = roundTrip === undefined ? [] : stages.slice(0, -1).reverse();
    const phases = [
      ...before.map((map, i) => (role: Role) => this.#map(role, map, "input", i === 0)),
      ...stages.map((stage) => (role: Role) => this.#stage(role, stage)),
      ...stagesBack.map((stage) => (role: Role) => this.#stageBack(role, stage)),
      ...after.map(
        (map, i) => (role: Role) => this.#map(role, map, "output", i === after.length - 1),
      ),
    ];
    phases.forEach((phase, position) => {
      if (position > 0) this.k.barrier();
      // In a single phase each line has one thread, and the two roles are the same.
      phase(position === phases.length - 1 ? this.#writer : this.#reader);
    });
  }

  /** The outermost map of a side reads or writes global memory. */
  #map(role: Role, map: LineMap, side: Side, isOuter: boolean): void {
    const { k, design } = this;
    const order = side === "input" || design.roundTrip !== undefined ? "natural" : "reversed";
    const reals = design.pairs === side ? "paired" : "real";
    const lineOn = (end: Side): Line =>
      isOuter && end === side
        ? this.#global(side, role.offsets)
        : role.local.view(order, map[end].parts === 2 ? "complex" : reals);
    const weightName = weightedMaps(design).indexOf(map) === 0 ? "first" : "second";
    const onLine = {
      name: map.name,
      isSine: map.isSine,
      from: lineOn("input"),
      to: lineOn("output"),
      n: k.constant(index, map.n),
      edge: k.constant(design.type, map.edge),
      weightOf: (j: Expr<Index>) => weightAt(unprefixed(weightName, this.p), j),
    };
    k.when(role.hasLine, () =>
      role.thread.shareUnrolled(map.iterations, iterationsTogether, (numbers) => {
        const iterations = numbers.map((number) => ({ j: number.to(index) }));
        runTogether(k, onLine, iterations);
      }),
    );
  }

  #stage(role: Role, stage: number): void {
    const { radices } = this.design.tile;
    const radix = radices[stage];
    const count = this.#length / radix;
    const { roundTrip } = role;
    const isLast = stage === this.#lastStage;
    const reader = (b: Expr<I32>): Reader<number> =>
      stage === 0 ? this.#source(role, b) : role.local.reader(stage, b);
    const writer = (b: Expr<I32>): Writer =>
      isLast ? this.#sink(role, stage, b) : role.local.writer(stage, b);

    if (radix > maxRadix) {
      return runPrimeStage(this.k, role.thread, {
        radices,
        radix,
        count,
        roots: this.p.primeRoots,
        hasLine: role.hasLine,
        isInPlace: !isLast || this.design.after.length > 0,
        reader: (b) => role.local.reader(stage, b),
        writer: (b) => {
          const [write, twiddles] = [writer(b), this.#twiddles(role, stage, b)];
          return (q, value) => write(q, twiddles(q, value));
        },
      });
    }
    this.#share(role, count, (b) => {
      if (roundTrip === undefined || !isLast) {
        return butterfly(radix, this.#twiddles(role, stage, b), reader(b), writer(b));
      }
      // A round trip turns in registers, since the last stage is also the first of the way back.
      const spectrum = dftOf(radix, reader(b));
      this.#butterflyBack(role, stage, b, (q) => roundTrip.turning(b.add(q * count), spectrum[q]));
    });
  }

  #stageBack(role: Role, stage: number): void {
    this.#share(role, this.#length / this.design.tile.radices[stage], (b) =>
      this.#butterflyBack(role, stage, b, role.local.reader(stage, b)),
    );
  }

  #butterflyBack(role: Role, stage: number, b: Expr<I32>, read: Reader<number>): void {
    const write = stage === 0 ? this.#sink(role, stage, b) : role.local.writer(stage, b);
    butterflyBack(this.design.tile.radices[stage], this.#twiddles(role, stage, b), read, write);
  }

  #share({ thread, hasLine }: Role, count: number, work: (butterfly: Expr<I32>) => void): void {
    this.k.when(hasLine, () => thread.shareUnrolled(count, 1, ([b]) => work(b)));
  }

  #twiddles({ local }: Role, stage: number, b: Expr<I32>): Twiddles {
    const n = local.laterDigits(stage, b);
    const own = stagesOf(this.design.tile.radices)[stage];
    return this.#plane?.twiddles(stage, n) ?? twiddlesOf(own, this.p.twiddles, n);
  }

  /** The inputs of butterfly b of the first stage. */
  #source(role: Role, b: Expr<I32>): Reader<number> {
    const { before, tile, type } = this.design;
    const { roundTrip } = role;
    const count = this.#length / tile.radices[0];
    const read = (q: number): Complex => {
      if (before.length > 0) return role.local.reader(0, b)(q);
      const { line, position } = this.#locate("input", role, b, q * count);
      return line.read(roundTrip?.nearest(b.add(q * count)).to(index) ?? position);
    };
    return (q) => {
      if (this.#isPadding(q * count)) return Complex.real(this.k.constant(type, 0));
      const { re, im } = read(q);
      const value = new Complex(re, im.mul(this.p.flip));
      return roundTrip?.entering(b.add(q * count), value) ?? value;
    };
  }

  /** What becomes of the outputs of butterfly b of the stage that runs last. */
  #sink(role: Role, stage: number, b: Expr<I32>): Writer {
    const { k, p, design } = this;
    const count = this.#length / design.tile.radices[stage];
    const twiddled = this.#outerTwiddles(role, b);
    return (q, given) => {
      const high = typeof q === "number" ? q * count : q.mul(count);
      if (this.#isPadding(high)) return;
      const j = b.add(high);
      const value = scaled(
        twiddled(high, role.roundTrip?.leaving(j, given) ?? given),
        p.scale,
        p.flip,
      );
      if (design.after.length > 0) return role.local.writer(stage, b)(q, value);
      const { line, position } = this.#locate("output", role, b, high);
      if (design.roundTrip !== "chirped") return line.write(position, value);
      k.when(j.lt(p.chirpLength), () => line.write(position, value));
    };
  }

  /**
   * The twiddle of frequency b + high is that of b, which a butterfly looks up once, times that of
   * high, which all threads of a line look up together.
   */
  #outerTwiddles({ offsets, roundTrip }: Role, b: Expr<I32>): Twiddles {
    const { p } = this;
    if (!this.design.isTwiddled) return (_, value) => value;
    const at = (j: Expr<I32>): Complex => twiddleAt(p, offsets, roundTrip?.nearest(j) ?? j);
    const own = at(b);
    return (high, value) => value.mul(high === 0 ? own : own.mul(at(b.constant(0).add(high))));
  }

  /** Whether a position is past every length that Bluestein's method pads to this one. */
  #isPadding(position: Size): boolean {
    const isFar = typeof position === "number" && 2 * position > this.#length;
    return isFar && this.design.roundTrip === "chirped";
  }

  #locate(
    side: Side,
    role: Role,
    low: Expr<I32>,
    high: Size,
  ): { line: Line; position: Expr<Index> } {
    const { offsets, position } = this.#plane?.locate(side, role.offsets, low, high) ?? {
      offsets: role.offsets,
      position: low.to(index).add(typeof high === "number" ? high : high.to(index)),
    };
    return { line: this.#global(side, offsets), position };
  }

  #global(side: Side, offsets: LineOffsets): Line {
    const { formulas, forms } = this.design;
    return new GlobalLine(this.k, this.p, side, offsets, formulas, forms[side]);
  }
}
