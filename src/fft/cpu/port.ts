/** Vectors whose lanes are evenly spaced elements of an array in memory. */
import { tabulate } from "../../array/arithmetic.ts";
import { pack } from "../../kernel/index.ts";
import type { Buffer, Builder, Expr, Float, Index, Lanes } from "../../kernel/index.ts";
import { partsIn, type Addressing } from "../lines.ts";
import { Complex } from "../math/complex.ts";
import { loadSplit, storeSplit } from "./step.ts";

export interface PortStyle {
  /** Neighbouring complex values; neighbouring floats, for each part; or anything else. */
  readonly spacing: "interleaved" | "planar" | "scattered";
  readonly parts: 1 | 2;
  /** Whether each element is checked against a window. */
  readonly isClipped: boolean;
}

/** The style for `count` elements that lie `stride` floats apart. */
export function portStyle(
  lines: Addressing,
  stride: number,
  fillsVector: boolean,
  isClipped: boolean,
): PortStyle {
  const isInterleaved = stride === 2 && lines.imaginary === 1;
  const dense = isInterleaved ? "interleaved" : stride === 1 ? "planar" : "scattered";
  return { spacing: fillsVector ? dense : "scattered", parts: partsIn(lines), isClipped };
}

export function styleName({ spacing, parts, isClipped }: PortStyle): string {
  return `${spacing}${parts}${isClipped ? "_clipped" : ""}`;
}

/** From one lane to the next, and from a real part to its imaginary part. */
interface Spacing {
  readonly lane: Expr<Index>;
  readonly imaginary: Expr<Index>;
}

export interface PortGeometry {
  readonly lanes: number;
  /** Lanes past this one repeat it. Only a scattered port may have any. */
  readonly lastLane: Expr<Index>;
  readonly memory: Spacing;
  readonly window: Spacing & { readonly first: Expr<Index>; readonly end: Expr<Index> };
  /** Room for one complex vector. */
  readonly staging: Buffer<Float>;
}

export function loadInterleaved(memory: Buffer<Float>, lanes: number): Complex {
  const { re: low, im: high } = loadSplit(memory, lanes);
  const part = (first: number): Lanes<Float> =>
    low.shuffle(
      tabulate(lanes, (lane) => 2 * lane + first),
      high,
    );
  return new Complex(part(0), part(1));
}

export function storeInterleaved(memory: Buffer<Float>, { re, im }: Complex): void {
  const { lanes } = re;
  const picks = tabulate(2 * lanes, (float) => (float >> 1) + (float & 1) * lanes);
  memory.store(0, re.shuffle(picks.slice(0, lanes), im));
  memory.store(lanes, re.shuffle(picks.slice(lanes), im));
}

/** An access names its first lane's place in memory, and that lane's position in the window. */
export class Port {
  constructor(
    private readonly k: Builder,
    private readonly style: PortStyle,
    private readonly geometry: PortGeometry,
  ) {}

  load(memory: Buffer<Float>, position: Expr<Index>): Complex {
    if (!this.style.isClipped) return this.#loadWhole(memory);
    const { k } = this;
    const { lanes, staging } = this.geometry;
    const [re, im] = [0, 1].map(() => k.variable(memory.type, 0, lanes));
    const keep = (value: Complex): void => {
      re.set(value.re);
      im.set(value.im);
    };
    const loadSome = (): void => {
      storeSplit(staging, new Complex(re.get(), im.get()));
      this.#forEachInside(position, (staged, offset) => staging.store(staged, memory.load(offset)));
      keep(loadSplit(staging, lanes));
    };
    this.#clip(position, () => keep(this.#loadWhole(memory)), loadSome);
    return new Complex(re.get(), im.get());
  }

  store(memory: Buffer<Float>, position: Expr<Index>, value: Complex): void {
    if (!this.style.isClipped) return this.#storeWhole(memory, value);
    const { staging } = this.geometry;
    const storeSome = (): void => {
      storeSplit(staging, value);
      this.#forEachInside(position, (staged, offset) => memory.store(offset, staging.load(staged)));
    };
    this.#clip(position, () => this.#storeWhole(memory, value), storeSome);
  }

  #loadWhole(memory: Buffer<Float>): Complex {
    const { spacing, parts } = this.style;
    const { lanes } = this.geometry;
    if (spacing === "interleaved") return loadInterleaved(memory, lanes);
    const loadPart = (part: Buffer<Float>): Lanes<Float> =>
      spacing === "planar"
        ? part.load(0, lanes)
        : pack(this.#laneOffsets().map((offset) => part.load(offset)));
    const re = loadPart(memory);
    if (parts === 1) return Complex.real(re);
    return new Complex(re, loadPart(memory.at(this.geometry.memory.imaginary)));
  }

  #storeWhole(memory: Buffer<Float>, value: Complex): void {
    const { spacing, parts } = this.style;
    if (spacing === "interleaved") return storeInterleaved(memory, value);
    const storePart = (part: Buffer<Float>, floats: Lanes<Float>): void => {
      if (spacing === "planar") return part.store(0, floats);
      this.#laneOffsets().forEach((offset, lane) => part.store(offset, floats.lane(lane)));
    };
    storePart(memory, value.re);
    if (parts === 2) storePart(memory.at(this.geometry.memory.imaginary), value.im);
  }

  #laneOffsets(): Expr<Index>[] {
    const { lanes, lastLane, memory } = this.geometry;
    return tabulate(lanes, (lane) => lastLane.min(lane).mul(memory.lane));
  }

  /** Does nothing if the whole vector is outside. Positions never fall from lane to lane. */
  #clip(position: Expr<Index>, whenInside: () => void, whenAcross: () => void): void {
    const { lastLane, window } = this.geometry;
    const last = lastLane.mulAdd(window.lane, position).add(window.imaginary);
    this.k.when(position.ge(window.first).and(last.lt(window.end)), whenInside, () =>
      this.k.when(last.ge(window.first).and(position.lt(window.end)), whenAcross),
    );
  }

  #forEachInside(
    position: Expr<Index>,
    visit: (staged: Expr<Index>, offset: Expr<Index>) => void,
  ): void {
    const { lanes, lastLane, memory, window } = this.geometry;
    this.k.loop(0, lastLane.add(1), (lane) => {
      for (let part = 0; part < this.style.parts; part++) {
        const own = lane.mulAdd(window.lane, window.imaginary.mulAdd(part, position));
        const offset = lane.mulAdd(memory.lane, memory.imaginary.mul(part));
        const isInside = own.ge(window.first).and(own.lt(window.end));
        this.k.when(isInside, () => visit(lane.add(part * lanes), offset));
      }
    });
  }
}
