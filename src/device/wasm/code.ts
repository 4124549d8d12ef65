import type { Procedure } from "../../kernel/ir.ts";
import type { Heap } from "./heap.ts";
import { entryCountAddress, dispatcherText, type Dispatcher } from "./dispatcher.ts";
import type { Platform } from "./platform.ts";
import { printModule } from "./printer.ts";

/** A kernel or a routine, ready to link: its code, and the entries that it calls. */
export interface Entry {
  readonly module: WebAssembly.Module;
  readonly routines: readonly number[];
}

/**
 * Compiled code. Each procedure is a module of its own, so a routine is printed, compiled and
 * optimized once, whichever kernels call it and on whichever thread.
 */
export class Code {
  readonly dispatcherModule: WebAssembly.Module;
  /** This thread's instance. */
  readonly dispatcher: Dispatcher;
  /** Every thread links these in order, so an entry has the same number in all their tables. */
  readonly entries: Entry[] = [];
  readonly #numbers = new WeakMap<Procedure, number>();
  /** By text: the module, and its entries by the routines that they call. */
  readonly #compiled = new Map<string, { module: WebAssembly.Module; uses: Map<string, number> }>();

  constructor(
    private readonly platform: Platform,
    private readonly heap: Heap,
  ) {
    this.dispatcherModule = this.#compile(dispatcherText(heap.memoryImport));
    this.dispatcher = this.#instantiate(this.dispatcherModule, []) as unknown as Dispatcher;
  }

  /** The procedure's place in the dispatcher's table, where it is put if it is new. */
  entryOf(procedure: Procedure): number {
    let number = this.#numbers.get(procedure);
    if (number === undefined) this.#numbers.set(procedure, (number = this.#load(procedure)));
    return number;
  }

  #load(procedure: Procedure): number {
    const routines = procedure.routines.map((routine) => this.entryOf(routine));
    const text = printModule(procedure, this.heap.memoryImport, this.platform.needsFences);
    let compiled = this.#compiled.get(text);
    compiled ??= { module: this.#compile(text), uses: new Map() };
    this.#compiled.set(text, compiled);
    const number = compiled.uses.get(routines.join()) ?? this.#link(compiled.module, routines);
    compiled.uses.set(routines.join(), number);
    return number;
  }

  #link(module: WebAssembly.Module, routines: readonly number[]): number {
    const number = this.dispatcher.entries.grow(1, this.#instantiate(module, routines).entry);
    Atomics.store(this.heap.words, entryCountAddress / 4, this.entries.push({ module, routines }));
    return number;
  }

  #compile(text: string): WebAssembly.Module {
    return new WebAssembly.Module(this.platform.assemble(text) as BufferSource);
  }

  #instantiate(module: WebAssembly.Module, routines: readonly number[]): WebAssembly.Exports {
    const callees = routines.map((number) => this.dispatcher.entries.get(number) as () => void);
    const imports = { device: { memory: this.heap.memory }, routines: { ...callees } };
    return new WebAssembly.Instance(module, imports).exports;
  }
}
