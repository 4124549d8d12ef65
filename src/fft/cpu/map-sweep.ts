/** Maps that run along one line at a time, around transforms that do not lie side by side. */
import { tabulate } from "../../array/arithmetic.ts";
import { buffer, f64, family, index, lanesOf, u64, u8 } from "../../kernel/index.ts";
import type { Builder, Expr, Float, Index, Target } from "../../kernel/index.ts";
import { factorWindow, isUniform } from "../plan/lines.ts";
import type { Addressing, LineMapping, Lines, Window } from "../plan/lines.ts";
import { loopOf, loopsOf } from "../plan/loops.ts";
import type { Complex } from "../math/complex.ts";
import type { ElementFormula } from "../math/element-formula.ts";
import { regularIterations, runIteration, type MapName } from "../math/maps.ts";
import type { LinePosition } from "../math/position.ts";
import { weightsOf, type LineShape } from "../math/reductions.ts";
import { floatsOf, rootTable } from "../math/roots.ts";
import {
  VectorAccess,
  accessStyle,
  reversedLanes,
  styleName,
  type AccessStyle,
} from "./vector-access.ts";
import { readSettings, settingsOf, wordsOf, type Values } from "./settings.ts";
import { codeletRoutine, loadScalar, stagingOffset, TileState, tilesOffset } from "./codelet.ts";
import type { Side, CodeletArguments } from "./codelet.ts";
import { finerLoops, inTiles, type Columns, type Sweep } from "./sweep.ts";
import { loadInterleaved } from "./lane-order.ts";
import { WindowAccess } from "./window-access.ts";

/** Iterations in a tile. Each tile has a coarse weight, and all share the fine ones. */
const tileIterations = 1024;
/** The same where lines share their cache lines, which must last from one line's tile to the next's. */
const interleavedIterations = 256;

const mapFields = {
  n: index,
  edge: f64,
  /** The iterations that may share a vector. */
  regularFirst: index,
  regularEnd: index,
  /** For each progression: `fineCount` weights. */
  fine: buffer(u8),
  fineCount: index,
  /** For every 2^`tileBits` iterations, one weight and its fourth power. */
  coarse: buffer(u8),
  tileBits: index,
  /** The numbers of `geometryOf`. */
  input: buffer(u64),
  output: buffer(u64),
};

interface SideChoices {
  readonly data: AccessStyle;
  readonly formula?: ElementFormula;
  readonly factor?: AccessStyle;
}

interface MapChoices extends Record<Side, SideChoices> {
  readonly name: MapName;
  readonly isSine: boolean;
  readonly hasCoarse: boolean;
}

/** For the data and then the factor: a step and an imaginary offset, those of the window, and its ends. */
function geometryOf(lines: Lines): BigUint64Array {
  const numbersOf = (array?: Addressing, window?: Window): (number | undefined)[] => {
    const { step, imaginary, first, end } = window ?? {};
    return [array?.step, array?.imaginary, step, imaginary, first, end];
  };
  const { factor, window } = lines;
  return wordsOf([
    ...numbersOf(lines, window),
    ...numbersOf(factor, window && factorWindow(window)),
  ]);
}

/** One side's line, `lanes` elements at a time. */
class LineAccess {
  readonly #numbers: Expr<Index>[];
  readonly #origin: Expr<Index>;

  constructor(
    private readonly k: Builder,
    private readonly args: CodeletArguments,
    private readonly type: Float,
    private readonly side: Side,
    private readonly choices: SideChoices,
  ) {
    const geometry = readSettings(args.settings, mapFields)[side];
    this.#numbers = tabulate(12, (word) => geometry.load(word).to(index));
    this.#origin = new TileState(args.scratch).get(`${side}Window`);
  }

  read(position: LinePosition, lanes: number): Complex {
    const [access, ...place] = this.#access("data", position, lanes);
    return inOrderOf(position, this.#changed(access.load(...place), position));
  }

  write(position: LinePosition, value: Complex): void {
    const [access, ...place] = this.#access("data", position, value.re.lanes);
    access.store(...place, this.#changed(inOrderOf(position, value), position));
  }

  #changed(value: Complex, position: LinePosition): Complex {
    const { formula, factor } = this.choices;
    if (formula === undefined) return value;
    if (factor === undefined) return formula.evaluate(this.k, value);
    const [access, ...place] = this.#access("factor", position, value.re.lanes);
    return formula.evaluate(this.k, value, access.load(...place));
  }

  /** The access's lanes run up the line, whichever way the iterations do. */
  #access(
    array: "data" | "factor",
    { at, slope }: LinePosition,
    lanes: number,
  ): [WindowAccess, ...Parameters<WindowAccess["load"]>] {
    const { k, args, type, side } = this;
    const [step, imaginary, windowStep, windowImaginary, windowFirst, windowEnd] =
      this.#numbers.slice(array === "data" ? 0 : 6);
    const gap = Math.abs(slope);
    const style = this.choices[array]!;
    const whole = new VectorAccess(gap === 1 ? style : everyOther(style), lanes, {
      lane: step.mul(gap),
      imaginary,
    });
    const window = { windowImaginary, windowLane: windowStep.mul(gap), windowFirst, windowEnd };
    const access = new WindowAccess(k, whole, window, args.scratch.at(stagingOffset).as(type));
    const memory = args[array === "data" ? side : (`${side}Factor` as const)].as(type);
    const lowest = slope < 0 ? at.sub(gap * (lanes - 1)) : at;
    return [access, memory.at(lowest.mul(step)), lowest.mulAdd(windowStep, this.#origin)];
  }
}

function inOrderOf({ slope }: LinePosition, value: Complex): Complex {
  return slope < 0 ? reversedLanes(value) : value;
}

function everyOther(style: AccessStyle): AccessStyle {
  if (style.spacing === "planar") return { ...style, spacing: "alternate" };
  return { ...style, spacing: "scattered", isBackward: false };
}

const mapRoutine = family("fft map", (type: Float, choices: MapChoices) => {
  const { name, isSine, hasCoarse } = choices;
  const styles = [choices.input, choices.output].flatMap(({ data, formula, factor }) => [
    styleName(data),
    formula !== undefined && formula.name,
    factor !== undefined && styleName(factor),
  ]);
  return codeletRoutine(
    [type.name, name, isSine && "sine", hasCoarse && "long", ...styles],
    (k, args) => {
      const settings = readSettings(args.settings, mapFields);
      const input = new LineAccess(k, args, type, "input", choices.input);
      const output = new LineAccess(k, args, type, "output", choices.output);
      const start = new TileState(args.scratch).get("firstColumn");
      const end = start.add(args.columns);
      const tile = start.shr(settings.tileBits);
      const coarse = [0, 1].map((which) =>
        loadScalar(settings.coarse.as(type), tile.mulAdd(2, which)),
      );

      const iterate = (j: Expr<Index>, lanes: number): void =>
        runIteration(name, j, {
          k,
          isSine,
          n: settings.n,
          edge: settings.edge.to(type),
          read: (position) => input.read(position, lanes),
          write: (position, value) => output.write(position, value),
          weight(power = 1) {
            const which = Number(power > 1);
            const entry = settings.fineCount.mulAdd(which, j.sub(start)).mul(2);
            const fine = loadInterleaved(settings.fine.as(type).at(entry), lanes);
            return hasCoarse ? fine.mul(coarse[which]) : fine;
          },
        });

      const lanes = k.lanesOf(type);
      const first = start.max(settings.regularFirst);
      const regular = end.min(settings.regularEnd).max(first).sub(first);
      const tail = first.add(regular.and(-lanes));
      k.loop(start, first, (j) => iterate(j, 1));
      k.loop(first, tail, (j) => iterate(j, lanes), { step: lanes });
      k.loop(tail, end, (j) => iterate(j, 1));
    },
  );
});

function choicesOf(lines: Lines, { length }: LineShape): SideChoices {
  const { formula, factor, window } = lines;
  const isClipped = window !== undefined && !holdsAll(window, length);
  return {
    data: accessStyle(lines, lines.step, true, isClipped),
    formula,
    factor: factor && accessStyle(factor, factor.step, true, isClipped),
  };
}

function holdsAll(window: Window, length: number): boolean {
  return isUniform(window) && window.first <= 0 && window.end >= length;
}

type WeightTables = Pick<Values<typeof mapFields>, "fine" | "fineCount" | "coarse">;

/** A weight is the product of its tile's coarse one and a fine one that all tiles share. */
function weightTables(
  { type, map }: LineMapping,
  { tiles, perTile }: Columns,
  lanes: number,
): WeightTables {
  const fineCount = Math.min(map.iterations, perTile + lanes);
  const fine = weightsOf(map, fineCount);
  const { step = 0, total = 1 } = map.weights ?? {};
  const turnsAt = (entry: number): number =>
    Math.floor(entry / 2) * perTile * step * 4 ** (entry % 2);
  const coarse = rootTable(fine.length === 0 ? 0 : 2 * tiles, total, turnsAt);
  return { fine: floatsOf(type, fine), fineCount, coarse: floatsOf(type, coarse) };
}

export function mapSweep(target: Target, mapping: LineMapping, leftOut: readonly number[]): Sweep {
  const { type, map, input, output } = mapping;
  const { name, isSine, n, edge, iterations } = map;
  const lanes = lanesOf(target, type);
  const loops = loopsOf(mapping, leftOut);
  const innerLoops = finerLoops(loops, { input: input.step, output: output.step });
  const perTile = innerLoops > 0 ? interleavedIterations : tileIterations;
  const columns = inTiles(loopOf(iterations), perTile, lanes);
  const regular = regularIterations(name, iterations);
  const settings = settingsOf(mapFields, {
    n,
    edge,
    regularFirst: regular.first,
    regularEnd: regular.end,
    ...weightTables(mapping, columns, lanes),
    tileBits: Math.log2(perTile),
    input: geometryOf(input),
    output: geometryOf(output),
  });
  const hasCoarse = map.weights !== undefined && columns.tiles > 1;
  const choices = {
    name,
    isSine,
    hasCoarse,
    input: choicesOf(input, map.input),
    output: choicesOf(output, map.output),
  };
  const codelets = [{ routine: mapRoutine(type, choices), settings }];
  const scratchBytes = tilesOffset;
  return { operation: mapping, codelets, scratchBytes, columns, loops, innerLoops, tileLines: 1 };
}
