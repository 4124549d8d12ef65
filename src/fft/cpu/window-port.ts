/** A port to lines of which only a window exists in memory. */
import type { Buffer, Builder, Expr, Float, Index } from "../../kernel/index.ts";
import { Complex } from "../math/complex.ts";
import type { Distances, Port } from "./port.ts";
import { loadSplit, storeSplit } from "./step.ts";

/** An access also names its first lane's position in the window, which a clipped style checks. */
export class WindowPort {
  constructor(
    private readonly k: Builder,
    private readonly port: Port,
    private readonly window: Distances & Record<"first" | "end", Expr<Index>>,
    /** Room for one complex vector. */
    private readonly staging: Buffer<Float>,
  ) {}

  load(memory: Buffer<Float>, position: Expr<Index>): Complex {
    if (!this.port.style.isClipped) return this.port.load(memory);
    const { k, staging } = this;
    const { lanes } = this.port;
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
    this.#clip(position, () => keep(this.port.load(memory)), loadSome);
    return new Complex(re.get(), im.get());
  }

  store(memory: Buffer<Float>, position: Expr<Index>, value: Complex): void {
    if (!this.port.style.isClipped) return this.port.store(memory, value);
    const { staging } = this;
    const storeSome = (): void => {
      storeSplit(staging, value);
      this.#forEachInside(position, (staged, offset) => memory.store(offset, staging.load(staged)));
    };
    this.#clip(position, () => this.port.store(memory, value), storeSome);
  }

  /** Does nothing if the whole vector is outside. Positions never fall from lane to lane. */
  #clip(position: Expr<Index>, whenInside: () => void, whenAcross: () => void): void {
    const { window } = this;
    const { lastLane } = this.port;
    const last = lastLane.mulAdd(window.lane, position).add(window.imaginary);
    this.k.when(position.ge(window.first).and(last.lt(window.end)), whenInside, () =>
      this.k.when(last.ge(window.first).and(position.lt(window.end)), whenAcross),
    );
  }

  #forEachInside(
    position: Expr<Index>,
    visit: (staged: Expr<Index>, offset: Expr<Index>) => void,
  ): void {
    const { window } = this;
    const { lanes, lastLane, distances: memory } = this.port;
    this.k.loop(0, lanes, (staged) => {
      const lane = staged.min(lastLane);
      for (let part = 0; part < this.port.style.parts; part++) {
        const own = lane.mulAdd(window.lane, window.imaginary.mulAdd(part, position));
        const offset = lane.mulAdd(memory.lane, memory.imaginary.mul(part));
        const isInside = own.ge(window.first).and(own.lt(window.end));
        this.k.when(isInside, () => visit(staged.add(part * lanes), offset));
      }
    });
  }
}
