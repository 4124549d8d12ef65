/**
 * The arrays that a shader declares: one for each binding and for each region of local memory.
 * An array has one type, so it is made of cells as wide as the narrowest access to it, and it is
 * atomic throughout if any access is.
 */
import { ceilDiv } from "../../../array/arithmetic.ts";
import { identifierOf, instructionsOf, type Procedure, type Value } from "../../../kernel/ir.ts";

/** What a launch settles that is part of a shader's text. */
export interface Variant {
  /** For each parameter that has an access, its binding. Parameters that may overlap share one. */
  readonly bindings: readonly (number | undefined)[];
  readonly scratchBytes: number;
}

/** What a kernel does through one buffer parameter or one region. */
export interface Use {
  /** What its pointers count: words, unless it has narrower elements. */
  unitBytes: number;
  narrowestBytes: number;
  isWritten: boolean;
  isAtomic: boolean;
}

export interface ShaderArray {
  readonly name: string;
  /** Words in a cell: 1, 2 or 4. */
  readonly cellWords: number;
  readonly isWritten: boolean;
  readonly isAtomic: boolean;
  /** A binding's number, or the cells of a region. */
  readonly place: { binding: number } | { cells: number };
}

/** The array behind a parameter or a region. */
export interface Root {
  readonly array: ShaderArray;
  readonly unitBytes: number;
}

/** The uses of the parameters and regions that the kernel touches. */
export function usesOf({ body }: Procedure): Map<Value, Use> {
  const uses = new Map<Value, Use>();
  for (const instruction of instructionsOf(body)) {
    const { kind, args } = instruction;
    if (kind !== "load" && kind !== "store" && kind !== "atomicXor") continue;
    const { scalar, lanes } = kind === "store" ? args[2].type : instruction.type;
    const bytes = scalar.bytes * lanes;
    let [pointer, unitBytes] = [args[0], Math.min(4, scalar.bytes)];
    for (; pointer.kind === "advance"; pointer = pointer.args[0]) {
      unitBytes = Math.min(unitBytes, pointer.element.bytes);
    }
    // Other threads may be storing the rest of a word, or raising the same flag.
    const isFlag = bytes === 4 && pointer === args[0] && args.slice(1).every(isConstant);
    const isAtomic = kind === "atomicXor" || (kind === "store" && (bytes < 4 || isFlag));
    const use = { unitBytes, narrowestBytes: bytes, isWritten: kind !== "load", isAtomic };
    uses.set(pointer, joined(use, uses.get(pointer) ?? use));
  }
  return uses;
}

export function arraysOf(procedure: Procedure, variant: Variant): Map<Value, Root> {
  const { parameters, locals, localBytes } = procedure;
  const uses = usesOf(procedure);
  const roots = new Map<Value, Root>();
  const declare = (
    pointers: Value[],
    placeOf: (cellBytes: number) => ShaderArray["place"],
  ): void => {
    const used = pointers.filter((pointer) => uses.has(pointer));
    if (used.length === 0) return;
    const { narrowestBytes, isWritten, isAtomic } = used.map((p) => uses.get(p)!).reduce(joined);
    const cellBytes = Math.max(4, narrowestBytes);
    const name = `${nameOf(used[0])}_cells`;
    const array = {
      name,
      cellWords: cellBytes / 4,
      isWritten,
      isAtomic,
      place: placeOf(cellBytes),
    };
    for (const pointer of used)
      roots.set(pointer, { array, unitBytes: uses.get(pointer)!.unitBytes });
  };
  for (const binding of new Set(variant.bindings)) {
    if (binding === undefined) continue;
    const sharing = parameters.filter((_, position) => variant.bindings[position] === binding);
    declare(sharing, () => ({ binding }));
  }
  locals.forEach(({ pointer, byteOffset }, i) => {
    const end = locals.at(i + 1)?.byteOffset ?? localBytes + variant.scratchBytes;
    declare([pointer], (cellBytes) => ({
      cells: Math.max(1, ceilDiv(end - byteOffset, cellBytes)),
    }));
  });
  return roots;
}

/** It starts with a letter, and its number keeps it apart from WGSL's reserved words. */
export function nameOf(value: Value): string {
  return identifierOf(value).replace(/^(?![a-z])/i, "v");
}

function isConstant({ kind }: Value): boolean {
  return kind === "constant";
}

function joined(a: Use, b: Use): Use {
  return {
    unitBytes: Math.min(a.unitBytes, b.unitBytes),
    narrowestBytes: Math.min(a.narrowestBytes, b.narrowestBytes),
    isWritten: a.isWritten || b.isWritten,
    isAtomic: a.isAtomic || b.isAtomic,
  };
}
