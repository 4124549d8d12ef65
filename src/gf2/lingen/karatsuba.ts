/**
 * Products of matrix polynomials by Karatsuba's method. A middle product is the same method with
 * the roles of its second operand and its result exchanged, so one recursion serves both.
 */
import { ceilDiv, sum, tabulate } from "../../array/arithmetic.ts";
import { memoize } from "../../array/bounded-cache.ts";
import type { Launch } from "../../device/index.ts";
import { hasThreadGroups, type Target } from "../../kernel/index.ts";
import { Block } from "../dense/block.ts";
import { multiply } from "../dense/multiply.ts";
import { clear, constantLists, copy, sumRows, sumTerms } from "../dense/sum-rows.ts";
import type { Workspace } from "../workspace.ts";

/** `convolution` adds a[j]·b[i] to c[i + j]; `correlation` adds a[j]·b[i + j] to c[i]. */
export type ProductKind = "convolution" | "correlation";

/**
 * One of the smaller products. In a convolution it multiplies the sums of the `short` pieces of a
 * and of b, and is added to each `long` piece of c. Piece k starts k halves in.
 */
interface Point {
  readonly short: readonly number[];
  readonly long: readonly number[];
}

const points: readonly Point[] = [
  { short: [0], long: [0, 1] },
  { short: [0, 1], long: [1] },
  { short: [1], long: [1, 2] },
];

/** Three terms take six products, where halving would take seven. */
const pointsOfThree: readonly Point[] = [
  ...tabulate(3, (term) => ({ short: [term], long: [term, term + 1, term + 2] })),
  { short: [0, 1], long: [1] },
  { short: [0, 2], long: [2] },
  { short: [1, 2], long: [3] },
];

function pieceSize(size: number, point: Point): number {
  return point.short[0] === 0 ? ceilDiv(size, 2) : Math.floor(size / 2);
}

/** The recursion carried down to single terms. */
const pointsOfTerms = memoize(32, (size: number): readonly Point[] => {
  if (size === 1) return [{ short: [0], long: [0] }];
  if (size === 3) return pointsOfThree;
  const spread = (terms: readonly number[], pieces: readonly number[]): number[] => {
    const all = pieces.flatMap((piece) => terms.map((term) => term + piece * ceilDiv(size, 2)));
    return all.filter((term) => all.indexOf(term) === all.lastIndexOf(term));
  };
  return points.flatMap((outer) =>
    pointsOfTerms(pieceSize(size, outer)).map((inner) => ({
      short: spread(inner.short, outer.short).filter((term) => term < size),
      long: spread(inner.long, outer.long),
    })),
  );
});

/** The sums that come before and after the products of terms, for operands with these counts. */
const batchOf = memoize(256, (kind: ProductKind, size: number, counts: number[]) => {
  const used = pointsOfTerms(size)
    .map((point) => rolesOf(kind, point.short, point.long))
    .map((roles) => roles.map((terms, role) => terms.filter((term) => term < counts[role])))
    .filter((roles) => roles.every((terms) => terms.length > 0));
  const contributions = tabulate(counts[2], (term) =>
    used.flatMap(([, , terms], point) => (terms.includes(term) ? [point] : [])),
  );
  const [a, b] = [0, 1].map((role) => constantLists(used.map((roles) => roles[role])));
  return { products: used.length, a, b, c: constantLists(contributions) };
});

function rolesOf<T>(kind: ProductKind, short: T, long: T): [a: T, b: T, c: T] {
  return kind === "convolution" ? [short, short, long] : [short, long, short];
}

/** Sizes up to this are multiplied in one batch, which should fit the cache or fill the GPU. */
function batchSize(target: Target): number {
  return hasThreadGroups(target) ? 32 : 8;
}

type Operands = readonly [a: Block, b: Block, c: Block];

class Karatsuba {
  /** Room for the operands of each level's smaller products. */
  readonly #levels: Operands[];
  readonly #batch: Operands;

  constructor(
    private readonly workspace: Workspace,
    private readonly kind: ProductKind,
    rooms: Operands[],
    private readonly onProducts: (count: number) => void,
  ) {
    [this.#batch, ...this.#levels] = rooms;
  }

  /** Adds the product to c. Terms past the end of a or b are zero, and past that of c dropped. */
  *multiply(size: number, operands: Operands, level = 0): Generator<Launch, void> {
    const lengths = rolesOf(this.kind, size, 2 * size - 1);
    const [a, b, c] = mapOperands(operands, (block, role) => block.terms(0, lengths[role]));
    if (a.count === 0 || b.count === 0 || c.count === 0) return;
    if (size <= batchSize(this.workspace.target)) return yield* this.#multiplyBatch(size, a, b, c);
    const half = ceilDiv(size, 2);
    const room = this.#levels[level];
    for (const point of points) {
      const [ofA, ofB, ofC] = rolesOf(this.kind, point.short, point.long);
      const inner = pieceSize(size, point);
      const counts = rolesOf(this.kind, inner, 2 * inner - 1);
      const left = yield* this.#sum(a, ofA, half, room[0].terms(0, counts[0]));
      const right = yield* this.#sum(b, ofB, half, room[1].terms(0, counts[1]));
      const targets = ofC.map((piece) => c.terms(piece * half, counts[2]));
      if (targets.length === 1) {
        yield* this.multiply(inner, [left, right, targets[0]], level + 1);
        continue;
      }
      const product = room[2].terms(0, targets[0].count);
      yield clear(this.workspace, product);
      yield* this.multiply(inner, [left, right, product], level + 1);
      for (const target of targets) yield copy(this.workspace, target, product, "accumulate");
    }
  }

  /** The sum of one or two pieces of `whole`, in `room` if it has to be computed. */
  *#sum(
    whole: Block,
    pieces: readonly number[],
    half: number,
    room: Block,
  ): Generator<Launch, Block> {
    const [first, second] = pieces.map((piece) => whole.terms(piece * half, room.count));
    if (pieces.length === 1 || second.count === 0) return first;
    const sum = room.terms(0, first.count);
    yield sumTerms(this.workspace, sum.terms(0, second.count), first, { count: 2, spacing: half });
    yield copy(this.workspace, sum.terms(second.count), first.terms(second.count));
    return sum;
  }

  *#multiplyBatch(size: number, a: Block, b: Block, c: Block): Generator<Launch, void> {
    const { workspace } = this;
    const batch = batchOf(this.kind, size, [a.count, b.count, c.count]);
    const [left, right, products] = this.#batch.map((room) => room.terms(0, batch.products));
    yield sumRows(workspace, left.termsAsRows(), a.termsAsRows(), batch.a);
    yield sumRows(workspace, right.termsAsRows(), b.termsAsRows(), batch.b);
    yield multiply(workspace, products, left, right);
    yield sumRows(workspace, c.termsAsRows(), products.termsAsRows(), batch.c, "accumulate");
    this.onProducts(batch.products);
  }
}

function mapOperands([a, b, c]: Operands, map: (block: Block, role: number) => Block): Operands {
  return [map(a, 0), map(b, 1), map(c, 2)];
}

/** Fresh pages are slow, so scratch memory up to this size is kept for the next product. */
const keptScratchWords = 2 ** 22;

export class PolynomialMultiplier {
  #scratch?: Block;

  /** `onWork` hears of the bit operations done, batch by batch. */
  constructor(
    private readonly workspace: Workspace,
    private readonly onWork: (work: number) => void,
  ) {}

  /** Adds the product of `a` and `b` to `c`. */
  async add(kind: ProductKind, [a, b, c]: Operands): Promise<void> {
    const size = kind === "convolution" ? Math.max(a.count, b.count) : a.count;
    const onProducts = (count: number): void => this.onWork(count * a.rows * b.rows * 64 * b.words);
    const rooms = this.#rooms(kind, size, [a, b, c]);
    const karatsuba = new Karatsuba(this.workspace, kind, rooms, onProducts);
    for (let first = 0; first < (kind === "convolution" ? 1 : c.count); first += size) {
      await this.workspace.run(karatsuba.multiply(size, [a, b.terms(first), c.terms(first)]));
    }
    if (this.#scratch !== undefined && this.#scratch.words > keptScratchWords) this.#release();
  }

  /** Room for the operands of a batch, and then for those of each level of the recursion. */
  #rooms(kind: ProductKind, size: number, shapes: Operands): Operands[] {
    const largestBatch = Math.min(size, batchSize(this.workspace.target));
    const products = pointsOfTerms(largestBatch).length;
    const counts: number[][] = [[products, products, products]];
    for (let half = size; half > largestBatch;) {
      half = ceilDiv(half, 2);
      counts.push(rolesOf(kind, half, 2 * half - 1));
    }
    const wordsOf = (count: number, role: number): number =>
      count * shapes[role].rows * shapes[role].words;
    const sizes = counts.flatMap((level) => level.map(wordsOf));
    const { place } = this.#reserve(sum(sizes));
    let end = 0;
    return counts.map((level) =>
      mapOperands(shapes, ({ rows, words }, role) => {
        const room = new Block(place, rows, words, level[role]).with({ offset: end });
        end += room.size;
        return room;
      }),
    );
  }

  #reserve(words: number): Block {
    if (this.#scratch !== undefined && this.#scratch.words >= words) return this.#scratch;
    this.#release();
    return (this.#scratch = this.workspace.block(1, words));
  }

  #release(): void {
    if (this.#scratch !== undefined) this.workspace.free(this.#scratch);
    this.#scratch = undefined;
  }
}
