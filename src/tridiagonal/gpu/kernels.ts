/**
 * The GPU's kernels. A workgroup copies a tile of some systems into local memory with coalesced
 * reads. Each thread reduces a block of a few rows there, and the group merges the blocks' pairs.
 * Systems that fit a tile are solved on the spot, and so are the windows of longer ones in which
 * influence fades. The rest go through the tree in global memory.
 */
import { tabulate } from "../../array/arithmetic.ts";
import { partsOf, type DType } from "../../array/dtype.ts";
import { bool, defineKernel, family, floatOf, i32, index } from "../../kernel/index.ts";
import type { Bool, Buffer, Builder, Expr, Float, I32, Index, Staged } from "../../kernel/index.ts";
import { elementAt, lineParameters, locatorOf, shareOfGroup, surroundingsOf } from "../groups.ts";
import type { Share, Strided } from "../groups.ts";
import { expandBlocks, reduceBlocks } from "../math/blocks.ts";
import { finding, Findings, setAtomically } from "../math/findings.ts";
import { Field, type Num } from "../math/numbers.ts";
import { recordOf, rowNames, registerStrip, type Locator, type Strip } from "../math/strip.ts";
import { Forest, Node, nodeFields, treeFields } from "../tree.ts";
import { checkFading, solveWindow } from "../windows.ts";

export const rowsPerThread = 8;
/** An odd distance between threads' blocks spreads them over the banks. */
const blockPitch = rowsPerThread + 1;

export function localBytesPerThread(dtype: DType): number {
  return (rowNames.length * blockPitch + treeFields) * partsOf(dtype) * floatOf(dtype).bytes;
}

export interface LocalTileDesign {
  readonly dtype: DType;
  readonly hasShift: boolean;
  readonly groupSize: number;
}

function parametersOf(dtype: DType) {
  return {
    ...lineParameters(dtype),
    /** A tile has 2^`levels` blocks of each of its systems, and a system has `tiles` tiles. */
    levels: i32,
    tiles: index,
    solvesTop: index,
    /** Unless these are zero, the tiles are windows with this `Fading`. */
    halo: index,
    limit: floatOf(dtype),
  };
}

type InputName = (typeof rowNames)[number];
/** The way down overwrites each row with its cell, and the way up leaves x in place of rhs. */
const cellPlanes = { near: "lower", far: "upper", value: "rhs" } as const;

/** One element of a tile, which `exists` unless the tile overhangs the systems. */
interface Element {
  readonly exists: Expr<Bool>;
  readonly global: Buffer<Float>;
  readonly local: Buffer<Float>;
  readonly row: Expr<Index>;
  readonly system: Expr<Index>;
}

class LocalTile {
  readonly field: Field;
  readonly findings: Findings;
  readonly forest: Forest;
  readonly share: Share;
  readonly isWindow: Expr<Bool>;
  readonly #number: Expr<Index>;
  readonly #firstRow: Expr<Index>;
  readonly #rows: Expr<I32>;
  readonly #planes: Record<InputName, Buffer<Float>>;
  readonly #nodes: Buffer<Float>;
  /** The group's own findings, as far as `declined`. Its first thread alone shares that, atomically. */
  readonly #ownWords: Buffer<I32>;

  constructor(
    private readonly k: Builder,
    private readonly design: LocalTileDesign,
    private readonly given: Staged<ReturnType<typeof parametersOf>>,
  ) {
    const field = (this.field = new Field(k, design.dtype));
    const floats = k.groupSize * field.parts;
    this.findings = new Findings(k, given.findings, !design.hasShift);
    this.share = shareOfGroup(k, given, k.group.div(given.tiles));
    this.#number = k.group.rem(given.tiles);
    const fullRows = k.constant(index, rowsPerThread).shl(given.levels);
    this.#firstRow = this.#number.mul(fullRows.sub(given.halo.mul(2)));
    this.isWindow = given.halo.gt(0);
    this.#ownWords = k.local(i32, finding.declined + 1, "own_findings");
    // Once a window has declined, the rest take no rows.
    const isFutile = this.#hasAnyDeclined();
    this.#rows = isFutile.select(0, this.share.rows.sub(this.#firstRow).min(fullRows)).to(i32);
    this.#planes = recordOf(rowNames, (name) => k.local(field.type, floats * blockPitch, name));
    this.#nodes = k.local(field.type, floats * treeFields, "nodes");
    const blocks = this.#rows.ceilDiv(rowsPerThread);
    this.forest = new Forest(
      field,
      this.share.lines.to(i32),
      blocks,
      (system, block) => this.#localNode(system.shl(given.levels).add(block)),
      (system, block) => this.#locate(system, block),
    );
  }

  /** Reads the tile and merges it to one pair for each system. Returns how this thread swept. */
  reduce(): Expr<Bool> {
    const { k } = this;
    for (const name of rowNames) this.#read(name);
    k.barrier();
    const byThomas = k.variable<Bool>(bool, 0);
    this.#onOwnBlock((strip, node) => {
      const own = new Findings(k, this.#ownWords);
      k.when(this.isWindow, () => checkFading(strip, own, this.given.limit));
      byThomas.set(reduceBlocks(strip, this.findings, (_, reduced) => node.setReduced(reduced)));
    });
    this.forest.climb(this.given.levels, this.findings);
    this.#shareDeclined();
    return byThomas.get();
  }

  /** From the ends of each system's part of the tile to the output. */
  expand(byThomas: Expr<Bool>): void {
    const { field } = this;
    const { halo, tiles } = this.given;
    const keepStart = this.#firstRow.add(this.#number.eq(0).select(0, halo));
    const endRow = this.#firstRow.add(this.#rows.to(index));
    const keepEnd = endRow.sub(this.#number.add(1).eq(tiles).select(0, halo));
    this.forest.descend(this.given.levels, this.findings);
    this.#onOwnBlock((strip, node) =>
      expandBlocks(strip, this.findings, byThomas, () => node.ends()),
    );
    const elements = this.#elementsOf(this.share.out, this.#planes.rhs);
    for (const { exists, global, local, row } of elements) {
      const isKept = exists.and(row.ge(keepStart)).and(row.lt(keepEnd));
      this.k.when(isKept, () => field.store(global, field.load(local)));
    }
  }

  globalNode(system: Expr<I32>): Node {
    const first = elementAt(this.share.nodes, 0, system.to(index));
    return Node.at(this.field, first.at(this.#number.mul(nodeFields * this.field.parts)));
  }

  #locate(system: Expr<I32>, block: Expr<I32>): Locator {
    return locatorOf(this.share, this.#firstRowOf(block), system.to(index));
  }

  #firstRowOf(block: Expr<I32>): Expr<Index> {
    return this.#firstRow.add(block.mul(rowsPerThread).to(index));
  }

  #localNode(block: Expr<I32>): Node {
    return Node.at(this.field, this.#nodes.at(block.mul(treeFields * this.field.parts)));
  }

  /** All of a thread's loads are under way before it waits for the first. */
  #read(name: InputName): void {
    const { field } = this;
    const share = this.share;
    const elements = this.#elementsOf(share[name], this.#planes[name]);
    const values = elements.map(({ exists, global, row, system }) => {
      if (name === "lower") return field.loadIf(exists.and(row.ge(share.lowerStart)), global);
      if (name === "upper") return field.loadIf(exists.and(row.lt(share.upperEnd)), global);
      const value = field.loadIf(exists, global);
      if (name === "rhs" || !this.design.hasShift) return value;
      return value.add(field.loadIf(exists, elementAt(share.shift, 0, system)));
    });
    elements.forEach(({ local }, which) => field.store(local, values[which]));
  }

  /** This thread's share of a copy. Neighbouring threads take neighbours in global memory. */
  #elementsOf(operand: Strided, plane: Buffer<Float>): Element[] {
    const { k, field } = this;
    const { levels } = this.given;
    const rowBits = levels.add(Math.log2(rowsPerThread));
    const systemBits = levels.neg().add(Math.log2(k.groupSize));
    const low = (item: Expr<I32>, bits: Expr<I32>): Expr<I32> => item.sub(item.shr(bits).shl(bits));
    const isAcross = operand.lineStep.eq(field.parts);
    return tabulate(rowsPerThread, (round) => {
      const item = k.thread.add(round * k.groupSize);
      const ownRow = isAcross.select(item.shr(systemBits), low(item, rowBits));
      const line = isAcross.select(low(item, systemBits), item.shr(rowBits));
      const block = line.shl(levels).add(ownRow.div(rowsPerThread));
      const [row, system] = [this.#firstRow.add(ownRow.to(index)), line.to(index)];
      return {
        exists: ownRow.lt(this.#rows).and(line.lt(this.share.lines.to(i32))),
        global: elementAt(operand, row, system),
        local: plane.at(block.mulAdd(blockPitch, ownRow.rem(rowsPerThread)).mul(field.parts)),
        row,
        system,
      };
    });
  }

  #hasAnyDeclined(): Expr<Bool> {
    const { k } = this;
    const keep = (value: Expr<I32> | number): void => this.#ownWords.store(finding.declined, value);
    const fetch = (): void => keep(this.given.findings.atomicXor(finding.declined, 0));
    k.when(k.thread.eq(0), () => k.when(this.isWindow, fetch, () => keep(0)));
    k.barrier();
    return this.#ownWords.load(finding.declined).ne(0);
  }

  #shareDeclined(): void {
    const { k } = this;
    const hasDeclined = this.#ownWords.load(finding.declined).ne(0);
    k.when(k.thread.eq(0).and(hasDeclined), () =>
      setAtomically(k, this.given.findings.at(finding.declined), k.constant(i32, 1)),
    );
  }

  #upperAbove(system: Expr<I32>, block: Expr<I32>): Num {
    const row = this.#firstRowOf(block).sub(1);
    return this.field.loadIf(row.ge(0), elementAt(this.share.upper, row, system.to(index)));
  }

  #onOwnBlock(body: (strip: Strip, node: Node) => void): void {
    const { k, field } = this;
    const system = k.thread.shr(this.given.levels);
    const block = k.thread.sub(system.shl(this.given.levels));
    const rows = this.#rows.sub(block.mul(rowsPerThread)).min(rowsPerThread);
    const at = (name: InputName, row: Expr<Index>): Buffer<Float> =>
      this.#planes[name].at(k.thread.mulAdd(blockPitch, row.to(i32)).mul(field.parts));
    const firstRow = this.#firstRowOf(block);
    const readGlobal = (name: InputName, row: Expr<Index>): Num =>
      field.load(elementAt(this.share[name], row, system.to(index)));
    k.when(rows.gt(0).and(system.lt(this.share.lines.to(i32))), () => {
      const strip = registerStrip(field, {
        rows: rows.to(index),
        upperAbove: this.#upperAbove(system, block),
        locate: this.#locate(system, block),
        rowAt: (row) => recordOf(rowNames, (name) => field.load(at(name, row))),
        around: (row) => surroundingsOf(this.share, firstRow.add(row), readGlobal),
        cellAt: (row) => ({
          get: (name) => field.load(at(cellPlanes[name], row)),
          set: (name, value) => field.store(at(cellPlanes[name], row), value),
        }),
        solved: (row, x) => field.store(at("rhs", row), x),
      });
      body(strip, this.#localNode(k.thread));
    });
    k.barrier();
  }
}

/** Writes the pair of each tile to the tree in global memory. */
export const reduceKernel = family("tridiagonal gpu reduce", (design: LocalTileDesign) => {
  const { dtype, groupSize } = design;
  const header = { name: "tridiagonal_reduce_tile", parameters: parametersOf(dtype), groupSize };
  return defineKernel(header, (k, given) => {
    const tile = new LocalTile(k, design, given);
    tile.reduce();
    tile.forest.eachTop((top, system) => tile.globalNode(system).copy(top));
  });
});

/** Solves each tile: as whole systems or windows, or between the ends that the global tree gives it. */
export const solveKernel = family("tridiagonal gpu solve", (design: LocalTileDesign) => {
  const { dtype, groupSize } = design;
  const header = { name: "tridiagonal_solve_tile", parameters: parametersOf(dtype), groupSize };
  return defineKernel(header, (k, given) => {
    const tile = new LocalTile(k, design, given);
    const byThomas = tile.reduce();
    const { forest, findings, share } = tile;
    const asWindows = (): void => forest.eachTop(solveWindow);
    const asSystems = (): void => forest.solveTops(findings, given.joinsBefore, share.rows);
    k.when(
      given.solvesTop.eq(1),
      () => k.when(tile.isWindow, asWindows, asSystems),
      () => forest.eachTop((top, system) => top.copy(tile.globalNode(system))),
    );
    tile.expand(byThomas);
  });
});
