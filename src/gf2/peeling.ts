/**
 * Shrinks a sparse system before it is eliminated. An equation that has one unknown left gives that
 * unknown in terms of earlier ones, and adds 1 to the rank with no fill-in. When there is no such
 * equation, an unknown is set aside as inactive, as in Richardson and Urbanke's encoder. The
 * equations that are left over, written in the inactive unknowns, are the remainder. That of an LDPC code
 * has a few percent of the unknowns, and that of a surface code has one.
 */
import { roundUp } from "../array/arithmetic.ts";
import { slot, type Launch } from "../device/index.ts";
import { BitRows } from "./bit-rows.ts";
import { Block } from "./dense/block.ts";
import { paddedWords, stripsOf, stripWords } from "./dense/echelon.ts";
import { scatterBits } from "./dense/scatter-bits.ts";
import { clear, identityLists, listsAt, sumRows } from "./dense/sum-rows.ts";
import { checkRoom } from "./elimination.ts";
import type { IndexLists, Page } from "./index-lists.ts";
import { zeroVectors } from "./kernel-vectors.ts";
import type { Workspace } from "./workspace.ts";

export interface Peeled {
  /** Unknowns that an equation gave. The system's rank is this plus that of the remainder. */
  readonly solved: number;
  /** None if it has no rows or no columns. */
  readonly remainder?: BitRows;
}

/** The fewer of the matrix's rows and columns serve as the unknowns, which leaves the narrower remainder. */
export async function peel(workspace: Workspace, lists: IndexLists): Promise<Peeled> {
  const both = [lists.asOnePage(), lists.transposed().asOnePage()];
  const [equations, unknowns] = lists.count >= lists.width ? both : both.toReversed();
  const order = new Peeler(equations, unknowns).run();
  const [solved, width, count] = [order.solving.length, order.inactive, order.left.length];
  if (width === 0 || count === 0) return { solved };

  // Each unknown gets a row of bits, which says what it is in terms of the inactive ones.
  const words = paddedWords(width);
  const [first, steps, rows] = [64 * words, roundUp(solved, 64), roundUp(count, 64)];
  const scratchBytes = 8 * words * (first + steps);
  // The remainder is held twice: here, and by its elimination.
  checkRoom(workspace, scratchBytes + 16 * words * rows, { equations: count, unknowns: width });
  const rowOf = order.places.map((place) => (place < 0 ? ~place : first + place));
  const halves = zeroVectors(rows, words, workspace.device);
  const bindings = [
    encodeLists(equations, order.solving, steps, rowOf),
    encodeLists(equations, order.left, rows, rowOf),
    halves,
  ];
  const launches = (): Launch[] => {
    const across = Math.min(words, stripWords);
    const values = Block.temporary(first + steps, across, words / across);
    return [
      clear(workspace, values),
      scatterBits(workspace, values.rowRange(0, first), identityLists(first)),
      sumRows(workspace, values.rowRange(first), values, listsAt(solving), "in order"),
      sumRows(workspace, stripsOf(new Block(remainder, rows, words)), values, listsAt(left)),
    ];
  };
  const kept = { key: [peel, words, steps, rows], slots: [solving, left, remainder], launches };
  await workspace.runKept(kept, bindings, scratchBytes);
  return { solved, remainder: new BitRows(halves, count, width) };
}

const [solving, left, remainder] = [slot("read"), slot("read"), slot("write")];

/** The `chosen` equations with their unknowns renamed, and then empty lists, up to `count`. */
function encodeLists(
  { starts, indices }: Page,
  chosen: readonly number[],
  count: number,
  names: Int32Array,
): Uint32Array {
  const entries = chosen.reduce((sum, list) => sum + starts[list + 1] - starts[list], 0);
  const encoded = new Uint32Array(count + 1 + entries);
  let end = (encoded[0] = count + 1);
  for (let i = 0; i < chosen.length; i++) {
    const last = starts[chosen[i] + 1];
    for (let entry = starts[chosen[i]]; entry < last; entry++)
      encoded[end++] = names[indices[entry]];
    encoded[i + 1] = end;
  }
  return encoded.fill(end, chosen.length + 1, count + 1);
}

interface Order {
  /** The equations that give an unknown each, in turn. */
  readonly solving: number[];
  /** The other equations that have any entries. */
  readonly left: number[];
  readonly inactive: number;
  /** For each unknown, its turn among the solved ones, or ~ its number among the inactive ones. */
  readonly places: Int32Array;
}

const open = 2 ** 31 - 1;
const none = -1;

class Peeler {
  readonly #places: Int32Array;
  /** For each equation, its entries whose unknowns are still open. */
  readonly #degrees: Int32Array;
  /** The equations of each degree but 0 form a doubly linked list. */
  readonly #heads: Int32Array;
  readonly #next: Int32Array;
  readonly #previous: Int32Array;
  /** No equation has a degree between 0 and this. */
  #least = 1;
  readonly #left: number[] = [];

  /** Each equation's unknowns, and each unknown's equations. */
  constructor(
    private readonly equations: Page,
    private readonly unknowns: Page,
  ) {
    const { starts } = equations;
    const count = starts.length - 1;
    this.#places = new Int32Array(unknowns.starts.length - 1).fill(open);
    this.#degrees = new Int32Array(count);
    [this.#next, this.#previous] = [new Int32Array(count), new Int32Array(count)];
    let most = 0;
    for (let i = 0; i < count; i++) most = Math.max(most, starts[i + 1] - starts[i]);
    this.#heads = new Int32Array(most + 1).fill(none);
    for (let i = 0; i < count; i++) this.#link(i, starts[i + 1] - starts[i]);
  }

  run(): Order {
    const solving: number[] = [];
    let inactive = 0;
    while (this.#least < this.#heads.length) {
      const equation = this.#heads[this.#least];
      if (equation === none) {
        this.#least++;
        continue;
      }
      const [unknown, solves] = [this.#heaviestOpen(equation), this.#least === 1];
      this.#places[unknown] = solves ? solving.push(equation) - 1 : ~inactive++;
      this.#close(unknown, solves ? equation : none);
    }
    return { solving, left: this.#left, inactive, places: this.#places };
  }

  /** Setting aside the unknown that most equations have brings most of them nearer to being solved. */
  #heaviestOpen(equation: number): number {
    const { starts, indices } = this.equations;
    const bounds = this.unknowns.starts;
    let heaviest = none;
    for (let entry = starts[equation], most = 0; entry < starts[equation + 1]; entry++) {
      const unknown = indices[entry];
      const weight = bounds[unknown + 1] - bounds[unknown];
      if (this.#places[unknown] !== open || weight <= most) continue;
      heaviest = unknown;
      most = weight;
    }
    return heaviest;
  }

  #close(unknown: number, solvedBy: number): void {
    const { starts, indices } = this.unknowns;
    for (let entry = starts[unknown]; entry < starts[unknown + 1]; entry++) {
      const equation = indices[entry];
      const degree = this.#degrees[equation];
      this.#unlink(equation, degree);
      this.#link(equation, degree - 1);
      if (degree === 1 && equation !== solvedBy) this.#left.push(equation);
    }
  }

  #link(equation: number, degree: number): void {
    this.#degrees[equation] = degree;
    if (degree === 0) return;
    const head = this.#heads[degree];
    this.#next[equation] = head;
    this.#previous[equation] = none;
    if (head !== none) this.#previous[head] = equation;
    this.#heads[degree] = equation;
    this.#least = Math.min(this.#least, degree);
  }

  #unlink(equation: number, degree: number): void {
    const next = this.#next[equation];
    const previous = this.#previous[equation];
    if (previous === none) this.#heads[degree] = next;
    else this.#next[previous] = next;
    if (next !== none) this.#previous[next] = previous;
  }
}
