/**
 * The quadratic base of lingen, which raises the order of an approximant basis one term at a time.
 * Rows are taken in order of degree. Those whose discrepancy depends on earlier ones cancel it. The
 * others, the pivots, are multiplied by X, so their next discrepancy is the one that they have.
 *
 * Multiplying a row by X moves nothing: the row's constant term is then one slab further back.
 */
import { ceilDiv, roundUp, tabulate } from "../../array/arithmetic.ts";
import { offsetBy, Program, type Launch, type Reference } from "../../device/index.ts";
import type { Block } from "../dense/block.ts";
import { paddedWords, reduce, roomWords, stripsOf } from "../dense/echelon.ts";
import { multiply } from "../dense/multiply.ts";
import {
  choiceLists,
  clear,
  copy,
  encodeChoices,
  listsAt,
  sumRows,
  sumTerms,
} from "../dense/sum-rows.ts";
import { transpose } from "../dense/transpose.ts";
import { busyGroups } from "../machine.ts";
import type { Workspace } from "../workspace.ts";
import type { Hypercube } from "./hypercube.ts";
import { byDegree, highest } from "./degrees.ts";

/** Rows of zeros in each slab, which fill a list of rows up to a multiple of 64. */
const spareRows = 64;

/** The outcome of one elimination, as places in the order of degree. */
interface Roles {
  readonly cancelling: number[];
  /** For each bit of a factor, the pivot that it stands for, or −1. */
  readonly pivots: Int32Array;
}

export class QuadraticBasis {
  /** Terms that any row may have. */
  length = 1;
  readonly #rows: number;
  readonly #lowest: number;
  readonly #slabs: Block;
  /** For each row, the slab that has its constant term. */
  readonly #firstSlabs: Int32Array;
  /** Slabs are cleared as rows reach them, so that the rest take no memory. */
  #cleared: { start: number; end: number };
  /** Two copies of the discrepancies, each followed by room for new ones; and where each row's is. */
  readonly #discrepancies: Block[];
  readonly #sources: Int32Array;
  /** For each place in the order of degree, which pivots' discrepancies add up to its own. */
  readonly #histories: Block;
  /** Works those out, from either copy of the discrepancies. */
  readonly #eliminations: Program[];
  readonly #factors: Block;
  readonly #partialSums: Block;
  readonly #pivotBits: Block;
  readonly #lists: Block;

  /**
   * The basis has a row for each of `degrees`, which it keeps up to date. A series with fewer rows
   * stands on top of an identity, and the basis then lacks the columns for that. Every rank of the
   * hypercube takes the same steps on its own columns, and they add up their terms of each discrepancy.
   */
  constructor(
    private readonly workspace: Workspace,
    private readonly cube: Hypercube,
    private readonly series: Block,
    private readonly degrees: number[],
  ) {
    const [rows, { words, count }] = [(this.#rows = degrees.length), series];
    this.#lowest = Math.min(...degrees);
    this.#slabs = workspace.block(rows + spareRows, series.rows / 64, 2 * count + 2);
    this.#firstSlabs = new Int32Array(rows).fill(count);
    this.#cleared = { start: count, end: count };
    this.#discrepancies = tabulate(2, () => workspace.block(2 * rows, words));
    this.#sources = new Int32Array(rows).map((_, row) => row);
    this.#histories = workspace.block(rows, words);
    this.#factors = workspace.block(rows, words);
    this.#partialSums = workspace.block(rows, words, Math.min(count, busyGroups(workspace)));
    this.#pivotBits = workspace.block(rows / 2, 1);
    this.#lists = workspace.block(3 * rows, 1);
    this.#eliminations = this.#planEliminations();
  }

  /** Cancels all of the series, and tells `onWork` the bit operations of each step. */
  async build(onWork: (work: number) => void): Promise<void> {
    const { degrees, series } = this;
    await this.#start();
    for (let order = 1; order <= series.count; order++) {
      const sorted = byDegree(degrees);
      const roles = await this.#eliminate(sorted);
      await this.#cancel(sorted, roles, order);
      for (const place of roles.pivots) {
        if (place < 0) continue;
        degrees[sorted[place]]++;
        this.#firstSlabs[sorted[place]]--;
      }
      onWork(2 * roles.cancelling.length * roles.pivots.length * series.rows * this.length);
      this.length = Math.min(order, highest(degrees) - this.#lowest) + 1;
    }
  }

  /** Fills `target` with the given rows, each times X to the power of its `shift`. */
  async copyTo(
    target: Block,
    rows: readonly number[],
    shift: (row: number) => number,
  ): Promise<void> {
    const choices = new Int32Array(target.count * rows.length).fill(-1);
    rows.forEach((row, i) => {
      const end = Math.min(this.length, target.count - shift(row));
      for (let term = 0; term < end; term++) {
        choices[(term + shift(row)) * rows.length + i] =
          this.#placeOf(row) + term * this.#slabs.rows;
      }
    });
    const lists = choiceLists(choices);
    const gather = sumRows(this.workspace, target.stacked(), this.#slabs, lists);
    await this.workspace.run([...this.#clearReached(), gather]);
  }

  async #start(): Promise<void> {
    const { workspace, cube, series } = this;
    const columns = cube.size * series.rows;
    const first = this.#discrepancies[0].rowRange(0, columns);
    const constant = this.#slabs.terms(series.count, 1);
    const own = copy(workspace, cube.rowsOf(cube.rank, first), series);
    await workspace.run([...this.#clearReached(), clear(workspace, first), own]);
    await this.#sumOverRanks(first);
    await workspace.write(constant.rowRange(cube.rank * series.rows), identity(series.rows));
    await workspace.write(this.#discrepancies[0].rowRange(columns), identity(this.#rows - columns));
  }

  #sumOverRanks(discrepancies: Block): Promise<void> {
    const room = this.#partialSums.terms(0, 1).rowRange(0, discrepancies.rows);
    return this.cube.sum(discrepancies, room);
  }

  /** The discrepancies are the columns of a matrix, whose echelon form has their histories. */
  #planEliminations(): Program[] {
    const { workspace } = this;
    const [words, height] = [this.#rows / 64, 64 * this.series.words];
    const matrix = workspace.block(height, paddedWords(this.#rows));
    const strips = stripsOf(matrix);
    const room = workspace.block(1, roomWords(strips));
    const reduction = { strips, words, room, pivots: this.#pivotBits.start };
    return this.#discrepancies.map((present, i) => {
      const kept = this.#discrepancies[1 - i].rowRange(0, this.#rows);
      const launches = [
        sumRows(workspace, kept, present, listsAt(this.#lists.start)),
        transpose(workspace, matrix, kept),
        ...reduce(workspace, reduction),
        transpose(workspace, this.#histories, matrix.wordRange(0, words)),
      ];
      return new Program(workspace.device, [], launches);
    });
  }

  async #eliminate(sorted: number[]): Promise<Roles> {
    const { workspace } = this;
    await workspace.write(this.#lists, encodeChoices(sorted.map((row) => this.#sources[row])));
    await workspace.runProgram(this.#eliminations[0]);
    for (const pair of [this.#discrepancies, this.#eliminations]) pair.reverse();
    const bits = new Int32Array((await workspace.read(this.#pivotBits)).buffer);
    const pivots = new Int32Array(64 * this.series.words).fill(-1);
    const cancelling: number[] = [];
    sorted.forEach((row, place) => {
      const isPivot = bits[place] >= 0;
      this.#sources[row] = isPivot ? place : this.#rows + cancelling.length;
      if (isPivot) pivots[bits[place]] = place;
      else cancelling.push(place);
    });
    return { cancelling, pivots };
  }

  /** Adds pivots to the rows that cancel, and finds those rows' discrepancies at `order`. */
  async #cancel(sorted: number[], roles: Roles, order: number): Promise<void> {
    const { workspace, series, length } = this;
    const height = roundUp(roles.cancelling.length, 64);
    const lists = await this.#writeLists(sorted, roles, height);
    const factors = this.#factors.rowRange(0, height);
    const basis = this.#slabs.with({ rows: height, count: length });
    const launches = [
      ...this.#clearReached(),
      sumRows(workspace, factors, this.#histories, listsAt(this.#lists.start)),
      multiply(workspace, basis, factors.repeated(length), basis, {
        update: "accumulate",
        listed: { c: lists.cancelling, b: lists.pivots },
      }),
    ];
    if (order === series.count) return workspace.run(launches);
    const found = this.#discrepancies[0].rowRange(this.#rows, height);
    launches.push(...this.#findDiscrepancies(found, basis, lists.cancelling, order));
    await workspace.run(launches);
    await this.#sumOverRanks(found);
  }

  /** Writes which histories are the factors, and then where the two kinds of rows lie. */
  async #writeLists(
    sorted: number[],
    { cancelling, pivots }: Roles,
    height: number,
  ): Promise<Record<keyof Roles, Reference>> {
    const choices = encodeChoices(cancelling, height);
    const lists = new Uint32Array(choices.length + height + pivots.length);
    lists.set(choices);
    const [first, second] = [choices.length, choices.length + height];
    const firstSpare = this.#firstSlabs[0] * this.#slabs.rows + this.#rows - cancelling.length;
    for (let i = 0; i < height; i++) {
      lists[first + i] =
        i < cancelling.length ? this.#placeOf(sorted[cancelling[i]]) : firstSpare + i;
    }
    // A bit that stands for no pivot is zero in every factor, so any row serves.
    for (let i = 0; i < pivots.length; i++) {
      lists[second + i] = this.#placeOf(sorted[Math.max(0, pivots[i])]);
    }
    await this.workspace.write(this.#lists, lists);
    const at = (position: number): Reference => offsetBy(this.#lists.start, 4 * position);
    return { cancelling: at(first), pivots: at(second) };
  }

  #findDiscrepancies(target: Block, basis: Block, rows: Reference, order: number): Launch[] {
    const { workspace, series } = this;
    const productsPerTerm = ceilDiv(basis.count, this.#partialSums.count);
    const count = ceilDiv(basis.count, productsPerTerm);
    const partialSums = this.#partialSums.rowRange(0, basis.rows).terms(0, count);
    const window = series.terms(0, order + 1).reversed();
    return [
      multiply(workspace, partialSums, basis, window, { listed: { a: rows }, productsPerTerm }),
      sumTerms(workspace, target, partialSums, { count }),
    ];
  }

  #placeOf(row: number): number {
    return this.#firstSlabs[row] * this.#slabs.rows + row;
  }

  #clearReached(): Launch[] {
    const old = this.#cleared;
    let { start, end } = old;
    for (const first of this.#firstSlabs) {
      start = Math.min(start, first);
      end = Math.max(end, first + this.length);
    }
    this.#cleared = { start, end };
    const ranges = [
      this.#slabs.terms(start, old.start - start),
      this.#slabs.terms(old.end, end - old.end),
    ];
    return ranges.map((slabs) => clear(this.workspace, slabs));
  }
}

function identity(size: number): Uint32Array {
  const bits = new Uint32Array((size * size) / 32);
  for (let i = 0; i < size; i++) bits[(i * size + i) >>> 5] = 1 << i;
  return bits;
}
