/** Maps that run along one line at a time, around transforms that do not lie side by side. */
import { tabulate } from "../../array/arithmetic.ts";
import { buffer, f64, family, index, lanesOf, u64, u8 } from "../../kernel/index.ts";
import type { Builder, Expr, Float, Index, Target } from "../../kernel/index.ts";
import type { LineMapping, Lines } from "../lines.ts";
import { Complex } from "../math/complex.ts";
import { formulas, type MapName } from "../math/maps.ts";
import { floatsOf, rootTable, splitRootTable } from "../math/roots.ts";
import { Port, portStyle, styleName, type PortStyle } from "./port.ts";
import { readSettings, settingsOf } from "./settings.ts";
import { defineStep, loadScalar, stagingOffset, State, tilesOffset } from "./step.ts";
import type { Side, StepArguments } from "./step.ts";
import { loopOf, loopsOf, tileCount, type Sweep } from "./sweep.ts";

/** Iterations in a tile. Each tile has a coarse weight, and all share the fine ones. */
const tileIterations = 1024;

/** These touch only elements j and n − j, so that neighbouring iterations fill a vector. */
const vectorised: readonly MapName[] = ["copy", "untangle", "tangle"];

const mapFields = {
  n: index,
  edge: f64,
  /** The real parts of `fineCount` weights, then their imaginary parts. */
  fine: buffer(u8),
  fineCount: index,
  coarse: buffer(u8),
  /** The numbers of `geometryOf`. */
  input: buffer(u64),
  output: buffer(u64),
};

interface SideChoices {
  readonly data: PortStyle;
  readonly factor?: PortStyle;
}

interface MapChoices extends Record<Side, SideChoices> {
  readonly name: MapName;
  readonly isSine: boolean;
  readonly hasCoarse: boolean;
}

function geometryOf(lines: Lines): BigUint64Array {
  const { factor, window } = lines;
  const spacings = [lines, factor, window].flatMap((each) => [each?.step, each?.imaginary]);
  return BigUint64Array.from([...spacings, window?.first, window?.end], (n) => BigInt(n ?? 0));
}

/** One side's line, `lanes` elements at a time. */
class LineAccess {
  readonly #numbers: Expr<Index>[];
  readonly #origin: Expr<Index>;

  constructor(
    private readonly k: Builder,
    private readonly args: StepArguments,
    private readonly type: Float,
    private readonly side: Side,
    private readonly choices: SideChoices,
  ) {
    const geometry = readSettings(args.settings, mapFields)[side];
    this.#numbers = tabulate(8, (word) => geometry.load(word).to(index));
    this.#origin = new State(args.scratch).get(`${side}Window`);
  }

  read(element: Expr<Index>, lanes: number): Complex {
    const [port, ...place] = this.#access("data", element, lanes);
    return this.#multiplied(port.load(...place), element);
  }

  write(element: Expr<Index>, value: Complex): void {
    const [port, ...place] = this.#access("data", element, value.re.lanes);
    port.store(...place, this.#multiplied(value, element));
  }

  #multiplied(value: Complex, element: Expr<Index>): Complex {
    if (this.choices.factor === undefined) return value;
    const [port, ...place] = this.#access("factor", element, value.re.lanes);
    return value.mul(port.load(...place));
  }

  #access(
    array: keyof SideChoices,
    element: Expr<Index>,
    lanes: number,
  ): [Port, ...Parameters<Port["load"]>] {
    const { k, args, type, side } = this;
    const [step, imaginary] = this.#numbers.slice(array === "data" ? 0 : 2);
    const [windowStep, windowImaginary, first, end] = this.#numbers.slice(4);
    const port = new Port(k, this.choices[array]!, {
      lanes,
      lastLane: k.constant(index, lanes - 1),
      memory: { lane: step, imaginary },
      window: { lane: windowStep, imaginary: windowImaginary, first, end },
      staging: args.scratch.at(stagingOffset).as(type),
    });
    const memory = args[array === "data" ? side : (`${side}Factor` as const)].as(type);
    return [port, memory.at(element.mul(step)), element.mulAdd(windowStep, this.#origin)];
  }
}

function reversed(value: Complex): Complex {
  return value.map((part) => part.shuffle(tabulate(part.lanes, (lane) => part.lanes - 1 - lane)));
}

const mapStep = family((type: Float, choices: MapChoices) => {
  const { name, isSine, hasCoarse } = choices;
  const styles = [choices.input, choices.output].flatMap(({ data, factor }) => [
    styleName(data),
    factor !== undefined && `times_${styleName(factor)}`,
  ]);
  return defineStep(
    [type.name, name, isSine && "sine", hasCoarse && "long", ...styles],
    (k, args) => {
      const settings = readSettings(args.settings, mapFields);
      const input = new LineAccess(k, args, type, "input", choices.input);
      const output = new LineAccess(k, args, type, "output", choices.output);
      const start = new State(args.scratch).get("firstColumn");
      const end = start.add(args.columns);
      const coarse = loadScalar(settings.coarse.as(type), start.div(tileIterations));

      const iterate = (j: Expr<Index>, lanes: number): void => {
        const runsUp = (element: Expr<Index>): boolean => lanes === 1 || element.value === j.value;
        formulas[name](j, {
          ...{ k, isSine, n: settings.n, edge: settings.edge.to(type) },
          read: (at) =>
            runsUp(at) ? input.read(at, lanes) : reversed(input.read(at.sub(lanes - 1), lanes)),
          write: (at, value) =>
            runsUp(at) ? output.write(at, value) : output.write(at.sub(lanes - 1), reversed(value)),
          weight() {
            const entry = settings.fine.as(type).at(j.sub(start));
            const fine = new Complex(entry.load(0, lanes), entry.load(settings.fineCount, lanes));
            return hasCoarse ? fine.mul(coarse) : fine;
          },
        });
      };
      const oneByOne = (from: Expr<Index>, to: Expr<Index>): void =>
        k.loop(from, to, (j) => iterate(j, 1));
      if (!vectorised.includes(name)) return oneByOne(start, end);

      const lanes = k.lanesOf(type);
      // Iteration 0 has no mirror image.
      const first = name === "copy" ? start : start.max(1);
      const tail = end.sub(end.sub(first).and(lanes - 1));
      if (name !== "copy") oneByOne(start, first);
      k.loop(first, tail, (j) => iterate(j, lanes), { step: lanes });
      oneByOne(tail, end);
    },
  );
});

function choicesOf(lines: Lines): SideChoices {
  const { factor, window } = lines;
  const isClipped = window !== undefined;
  return {
    data: portStyle(lines, lines.step, true, isClipped),
    factor: factor && portStyle(factor, factor.step, true, isClipped),
  };
}

export function mapSweep(target: Target, mapping: LineMapping, leftOut: readonly number[]): Sweep {
  const { type, map, input, output } = mapping;
  const { name, isSine, n, edge, iterations } = map;
  const { first, step, total } = map.weights ?? { first: 0, step: 0, total: 1 };
  const lanes = lanesOf(target, type);
  const columnTiles = tileCount(iterations, tileIterations, lanes);
  const hasCoarse = map.weights !== undefined && columnTiles > 1;
  const fineCount = map.weights === undefined ? 0 : Math.min(iterations, tileIterations + lanes);
  const coarse = rootTable(
    hasCoarse ? columnTiles : 1,
    total,
    (tile) => tile * tileIterations * step,
  );
  const settings = settingsOf(mapFields, {
    ...{ n, edge, fineCount, input: geometryOf(input), output: geometryOf(output) },
    fine: floatsOf(
      type,
      splitRootTable(1, fineCount, total, (_, j) => first + j * step),
    ),
    coarse: floatsOf(type, coarse),
  });
  const choices = { name, isSine, hasCoarse, input: choicesOf(input), output: choicesOf(output) };
  return {
    operation: mapping,
    steps: [{ routine: mapStep(type, choices), settings }],
    scratchBytes: tilesOffset,
    ...{ columns: loopOf(iterations), tileColumns: tileIterations, columnTiles, tileLines: 1 },
    loops: loopsOf(mapping, leftOut),
  };
}
