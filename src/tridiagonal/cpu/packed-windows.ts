/**
 * Windows of real systems whose rows are neighbours in memory. A tile is one run of each array, cut
 * into a window for each lane of a few vectors. Their spacing is known when the kernel is compiled,
 * so rows go from the arrays to the lanes, and the sweeps' state stays, in registers. Meanwhile the
 * next run is fetched, in order: four streams in, and one out.
 */
import { ceilDiv, tabulate } from "../../array/arithmetic.ts";
import { bytesOf, type DType } from "../../array/dtype.ts";
import { cacheLineBytes, defineKernel, family, floatOf, index } from "../../kernel/index.ts";
import { shuffleBlockBytes, slice, streamRun, transposeSquares } from "../../kernel/index.ts";
import type { Buffer, Builder, Expr, Float, Index } from "../../kernel/index.ts";
import { elementsAt, lineParameters, locatorOf, shareOfGroup, surroundingsOf } from "../groups.ts";
import type { Share } from "../groups.ts";
import { Findings } from "../math/findings.ts";
import { Field, Num } from "../math/numbers.ts";
import { inRegisters, recordOf, rowNames } from "../math/strip.ts";
import type { Bundle, Carried, Cell, Locator, RowVisitor, Strip } from "../math/strip.ts";
import { sweepUp, tryThomas } from "../math/thomas.ts";
import type { Fading } from "../windows.ts";
import { shareOfWayUp } from "./lookahead.ts";
import type { InputName } from "./tile.ts";
import { loadColumns } from "./transfer.ts";

export interface PackedDesign extends Fading {
  readonly dtype: DType;
  readonly bundles: number;
  /** The rows that each window keeps. */
  readonly spacing: number;
  /** The inputs that are the same at every row. */
  readonly constants: readonly InputName[];
  readonly streaming: boolean;
}

/** The floats of the cells, and then of the unknowns that wait to be streamed. */
function scratchFloats({ bundles, spacing, halo }: PackedDesign, lanes: number): number[] {
  return [2 * (spacing + 2 * halo), spacing].map((rows) => rows * bundles * lanes);
}

export function packedScratchBytes(design: PackedDesign, lanes: number): number {
  const [cells, unknowns] = scratchFloats(design, lanes);
  return (cells + unknowns) * bytesOf(design.dtype);
}

class PackedTile implements Strip {
  readonly field: Field;
  readonly rows: Expr<Index>;
  readonly #bundles: Bundle[];
  /** The rows that are moved at once. */
  readonly #piece: number;
  readonly #keptRows: number;
  readonly #scratch: Buffer<Float>;

  constructor(
    readonly k: Builder,
    private readonly design: PackedDesign,
    private readonly share: Share,
  ) {
    this.field = new Field(k, design.dtype, k.lanesOf(floatOf(design.dtype)));
    const { type, lanes } = this.field;
    this.rows = k.constant(index, design.spacing + 2 * design.halo);
    this.#bundles = tabulate(design.bundles, (bundle) => k.constant(index, bundle * lanes));
    this.#piece = shuffleBlockBytes / type.bytes;
    this.#keptRows = design.bundles * lanes * design.spacing;
    this.#scratch = k.scratch(type);
  }

  eachBundle(body: (bundle: Bundle) => void): void {
    this.#bundles.forEach((bundle) => body(bundle));
  }

  locate(bundle: Bundle): Locator {
    return locatorOf(this.share, 0, bundle);
  }

  carry<Name extends string>(initial: (bundle: Bundle) => Record<Name, Num>): Carried<Name> {
    const states = this.#bundles.map((bundle) => inRegisters(this.field, initial(bundle)));
    return {
      get: (bundle) => states[this.#bundles.indexOf(bundle)].get(),
      set: (bundle, values) => states[this.#bundles.indexOf(bundle)].set(values),
    };
  }

  down(body: RowVisitor): void {
    const { k, field, share, design } = this;
    const constants = new Map(
      design.constants.map((name) => [name, share[name].start.load(0).broadcast(field.lanes)]),
    );
    const steps = (design.spacing + 2 * design.halo) / this.#piece;
    k.loop(0, steps, (step) => {
      const first = step.mul(this.#piece);
      this.#fetch(step, steps, 0, 1 - shareOfWayUp);
      const pieces = this.#bundles.map((bundle) =>
        recordOf(rowNames, (name) =>
          constants.has(name)
            ? []
            : loadColumns(this.#linesOf(share[name].start.at(first), bundle)),
        ),
      );
      // A row visits every bundle before the next does, so that their divisions overlap.
      for (let i = 0; i < this.#piece; i++) {
        this.#bundles.forEach((bundle, which) => {
          const row = recordOf(
            rowNames,
            (name) => new Num(constants.get(name) ?? pieces[which][name][i]),
          );
          body(row, this.#cellAt(first, i, bundle), bundle, () =>
            surroundingsOf(share, first.add(i), (name, at) =>
              field.gather(elementsAt(share, name, at, { firstLine: bundle, lanes: field.lanes })),
            ),
          );
        });
      }
    });
  }

  up(body: (cell: Cell, bundle: Bundle) => Num): void {
    const { k, field, design } = this;
    const { halo, spacing, streaming } = design;
    const piece = this.#piece;
    const out = this.share.out.start.at(halo);
    const unknowns = streaming ? this.#scratch.at(scratchFloats(design, field.lanes)[0]) : out;
    k.loopDown(halo + spacing, this.rows, (row) =>
      this.eachBundle((bundle) => body(this.#cellAt(row, 0, bundle), bundle)),
    );
    k.loop(0, spacing / piece, (step) => {
      const first = step.mulAdd(-piece, spacing - piece);
      this.#fetch(step, spacing / piece, 1 - shareOfWayUp, shareOfWayUp);
      this.eachBundle((bundle) => {
        const solveRow = (i: number): Num => body(this.#cellAt(first, halo + i, bundle), bundle);
        const rows = tabulate(piece, (i) => solveRow(piece - 1 - i).re).reverse();
        const columns = transposeSquares(rows);
        this.#linesOf(unknowns.at(first), bundle).forEach((line, lane) => {
          line.store(0, slice(columns[lane % piece], lane - (lane % piece), piece));
        });
      });
    });
    if (streaming) streamRun(k, unknowns, out, k.constant(index, this.#keptRows));
  }

  /** Fetches one step's part of a `fraction` of the next tile, after the fraction that is `done`. */
  #fetch(step: Expr<Index>, steps: number, done: number, fraction: number): void {
    const { constants, halo, streaming } = this.design;
    const pace = ceilDiv(Math.ceil(this.#keptRows * fraction), steps);
    const row = step.mulAdd(pace, 2 * halo + Math.floor(this.#keptRows * (1 + done)));
    const inputs = rowNames.filter((name) => !constants.includes(name));
    const names = streaming ? inputs : [...inputs, "out" as const];
    for (let i = 0; i < pace; i += cacheLineBytes / this.field.type.bytes) {
      for (const name of names) this.share[name].start.at(row).prefetch(i, { level: 2 });
    }
  }

  /** The same row of each lane's window. */
  #linesOf(first: Buffer<Float>, bundle: Bundle): Buffer<Float>[] {
    return tabulate(this.field.lanes, (lane) =>
      first.at(bundle.add(lane).mul(this.design.spacing)),
    );
  }

  /** Thomas's method leaves no `far`. */
  #cellAt(first: Expr<Index>, rowsOn: number, bundle: Bundle): Cell {
    const pitch = this.design.bundles * this.field.lanes;
    const cells = this.#scratch.at(first.mul(2 * pitch)).at(bundle.add(2 * pitch * rowsOn));
    return {
      get: (name) => this.field.load(cells.at(name === "near" ? pitch : 0)),
      set: (name, value) => this.field.store(cells.at(name === "near" ? pitch : 0), value),
    };
  }
}

/** Every lane has a window, and none holds a corner of its system. */
export const packedWindowsKernel = family("tridiagonal packed windows", (design: PackedDesign) => {
  const header = { name: "tridiagonal_packed_windows", parameters: lineParameters(design.dtype) };
  return defineKernel(header, (k, given) => {
    const findings = new Findings(k, given.findings);
    findings.unless("declined", () => {
      const tile = new PackedTile(k, design, shareOfGroup(k, given, k.group));
      const isStable = tryThomas(tile, tile.field.real(design.limit));
      findings.report("declined", isStable.not());
      k.when(isStable, () => sweepUp(tile, findings));
    });
  });
});
