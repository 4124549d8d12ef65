import type { TypedArray } from "../array/dtype.ts";
import type { Device, Memory, OperandPlace, Prepared, Shortcut, Dispatch } from "./device.ts";
import { runJob, upload, withArena, type Job } from "./job.ts";
import type { Launch, Place, Reference, Slot, Table } from "./launch.ts";
import { DeviceMemory } from "./memory.ts";
import { poolOf, type Arena, type Loan } from "./pool.ts";

/** Aligned copies of tables, on devices whose memory the garbage collector frees. */
const residentTables = new WeakMap<Table, DeviceMemory>();

/**
 * A list of launches, compiled for one device. It holds no device memory between runs, so it needs
 * no clean-up. Typed arrays given for slots are copied in and out where the device needs that; one
 * array given for two slots is one piece of memory, which is how a run works in place.
 */
export class Program {
  /** The slots first. The order is that of a run command's operands. */
  readonly #places: Place[];
  readonly #prepared: Prepared;
  readonly #shortcut?: Shortcut;

  constructor(
    readonly device: Device,
    private readonly slots: readonly Slot[],
    launches: readonly Launch[],
  ) {
    this.#places = [...slots];
    const dispatches = launches
      .filter(({ grid }) => grid.groups > 0)
      .map((each) => this.#resolve(each));
    this.#prepared = device.prepare(dispatches);
    if (device.sharesHostMemory) {
      this.#places = this.#places.map((place) => (isTable(place) ? this.#resident(place) : place));
    }
    this.#shortcut = device.shortcut?.(this.#prepared, this.#places);
  }

  /** Runs to the end on this thread, with one binding for each slot. */
  run(bindings: readonly Memory[] = []): void {
    if (this.#shortcut?.(bindings) !== true) runJob(this.device, this.job(bindings));
  }

  /** The same work as a job. It waits for the device only if it has typed arrays to copy. */
  job(bindings: readonly Memory[] = [], stream = 0): Job {
    return withArena(this.device, (arena) => this.#commands(arena, bindings, stream));
  }

  *#commands(arena: Arena, bindings: readonly Memory[], stream: number): Job {
    const copies = new Map<TypedArray, DeviceMemory>();
    const tables: Loan[] = [];
    const isUsed = (array: TypedArray, unless: Slot["access"]): boolean =>
      this.slots.some(({ access }, i) => bindings[i] === array && access !== unless);
    try {
      const operands: Memory[] = [];
      for (const [position, place] of this.#places.entries()) {
        if (place instanceof DeviceMemory) {
          operands.push(place);
        } else if (place.kind === "temporary") {
          operands.push(arena.borrow(place.byteLength, { stream }));
        } else if (place.kind === "table") {
          tables.push(yield* this.#borrowTable(place, stream));
          operands.push(tables[tables.length - 1].memory);
        } else {
          const given = bindings[position];
          const staysPut = given instanceof DeviceMemory || this.device.sharesHostMemory;
          if (!staysPut && !copies.has(given)) {
            copies.set(given, arena.borrow(given.byteLength, { stream }));
          }
          operands.push(copies.get(given as TypedArray) ?? given);
        }
      }
      for (const [array, memory] of copies) {
        if (isUsed(array, "write")) yield { kind: "copy", from: array, to: memory, stream };
      }
      yield { kind: "run", prepared: this.#prepared, operands, stream };
      for (const [array, memory] of copies) {
        if (isUsed(array, "read")) yield { kind: "copy", from: memory, to: array, stream };
      }
      if (copies.size > 0) yield { kind: "wait", stream };
    } finally {
      for (const loan of tables) loan.release(true);
    }
  }

  *#borrowTable(content: Table, stream: number): Job<Loan> {
    const loan = poolOf(this.device).borrow(content.data.byteLength, { stream, content });
    try {
      if (!loan.isFilled) yield* upload(content.data, loan.memory, stream);
    } catch (error) {
      loan.release(false);
      throw error;
    }
    return loan;
  }

  #resident(content: Table): DeviceMemory {
    let memory = residentTables.get(content);
    if (memory?.device !== this.device) {
      memory = this.device.allocate(content.data.byteLength, "device");
      this.device.perform({ kind: "copy", from: content.data, to: memory });
      residentTables.set(content, memory);
    }
    return memory;
  }

  #resolve({ kernel, grid, args, rest }: Launch): Dispatch {
    const operandOf = (arg: Reference): OperandPlace => {
      const { place, byteOffset } = "place" in arg ? arg : { place: arg, byteOffset: 0 };
      if (!this.#places.includes(place)) {
        if ("access" in place) throw new TypeError(`${kernel.name} is given an unlisted slot`);
        this.#places.push(place);
      }
      return { operand: this.#places.indexOf(place), byteOffset };
    };
    const listed = Object.keys(kernel.parameters).map((parameter) => args[parameter]);
    return {
      ...grid,
      kernel,
      args: listed.map((arg) => (typeof arg === "number" ? arg : operandOf(arg))),
      rest: rest.map((arg) => ("role" in arg ? arg : operandOf(arg))),
    };
  }
}

function isTable(place: Place): place is Table {
  return "kind" in place && place.kind === "table";
}

/** Runs launches once, on memory that is already on the device. */
export function execute(device: Device, launches: readonly Launch[], stream = 0): Job {
  return new Program(device, [], launches).job([], stream);
}
