import { tabulate } from "../array/arithmetic.ts";
import { normalize } from "./literals.ts";
import { isPure, KernelError } from "./ir.ts";
import type { Block, Computation, Effect, Literal, Value } from "./ir.ts";
import { simplify } from "./rewrite.ts";
import type { Feature, Architecture } from "./target.ts";
import { typeName, type ScalarType, type ValueType } from "./types.ts";
import { checkInstruction } from "./verify.ts";

interface Scope {
  readonly block: Block;
  readonly visible: Set<Value>;
  readonly shared: Map<string, Value>;
}

/** Appends instructions to the block being built: checked, simplified, and shared when equal. */
export class Recorder {
  readonly #scopes: Scope[] = [];
  #nextId = 0;

  constructor(readonly target: Architecture) {}

  has(feature: Feature): boolean {
    return this.target.features.has(feature);
  }

  /** Records what `fill` builds as a new block, whose values are visible only inside it. */
  block(fill: () => void, bound: readonly Value[] = []): Block {
    const scope: Scope = { block: [], visible: new Set(bound), shared: new Map() };
    this.#scopes.push(scope);
    fill();
    this.#scopes.pop();
    return scope.block;
  }

  /** A value that no instruction computes. It is visible in the block that is given it. */
  bound(scalar: ScalarType, label?: string): Value {
    return { kind: "bound", id: this.#nextId++, type: { scalar, lanes: 1 }, args: [], label };
  }

  /** A bound value that is visible in the whole procedure. */
  boundEverywhere(scalar: ScalarType, label?: string): Value {
    const value = this.bound(scalar, label);
    this.#scopes[0].visible.add(value);
    return value;
  }

  value(computation: Computation, type: ValueType, args: readonly Value[]): Value {
    const value: Value = { ...computation, id: this.#nextId++, type, args };
    this.#checkVisible(args);
    checkInstruction(value, this.target);
    const simpler = simplify(value, this);
    if (simpler !== undefined) return simpler;
    const scope = this.#scopes[this.#scopes.length - 1];
    if (isPure(computation)) {
      const key = sharingKey(computation, type, args);
      const twin = this.#scopes.find(({ shared }) => shared.has(key))?.shared.get(key);
      if (twin !== undefined) return twin;
      scope.shared.set(key, value);
    }
    scope.visible.add(value);
    scope.block.push(value);
    return value;
  }

  constant(type: ValueType, literals: Literal | readonly Literal[]): Value {
    const given = typeof literals === "object" ? literals : tabulate(type.lanes, () => literals);
    const lanes = given.map((literal) => normalize(type.scalar, literal));
    return this.value({ kind: "constant", lanes }, type, []);
  }

  effect(effect: Effect, args: readonly Value[] = []): void {
    const statement = { ...effect, args };
    this.#checkVisible(args);
    checkInstruction(statement, this.target);
    this.#scopes[this.#scopes.length - 1].block.push(statement);
  }

  when(condition: Value, then: () => void, otherwise = (): void => {}): void {
    const branches = { then: this.block(then), otherwise: this.block(otherwise) };
    this.effect({ kind: "when", ...branches }, [condition]);
  }

  #checkVisible(args: readonly Value[]): void {
    for (const arg of args) {
      if (this.#scopes.some(({ visible }) => visible.has(arg))) continue;
      const name = arg.label ?? `a ${typeName(arg.type)} ${arg.kind}`;
      throw new KernelError(`${name} is used outside the block that computed it; use a variable`);
    }
  }
}

function sharingKey(computation: Computation, type: ValueType, args: readonly Value[]): string {
  let key = typeName(type);
  for (const { id } of args) key += ` ${id}`;
  if (computation.kind === "advance") return `${key} advance ${computation.element.name}`;
  if (computation.kind !== "constant") return `${key} ${Object.values(computation).join(" ")}`;
  return `${key} = ${computation.lanes.map((lane) => (Object.is(lane, -0) ? "-0" : lane)).join()}`;
}
