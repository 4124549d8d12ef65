import type { TypedArray, TypedArrayClass } from "../array/dtype.ts";
import type { Device, Memory, OperandPlace, Prepared, Shortcut, Dispatch } from "./device.ts";
import { runJob, withArena, type Job } from "./job.ts";
import { byteOffsetOf, placeOf, slot } from "./launch.ts";
import type { Launch, Place, Reference, Slot, Table, Temporary } from "./launch.ts";
import { DeviceMemory } from "./memory.ts";
import type { Arena } from "./pool.ts";
import { constantCopy, withinReach } from "./reach.ts";
import { openedDevice } from "./select.ts";

/** Aligned copies of tables, on devices whose memory the garbage collector frees. */
const residentTables = new WeakMap<TypedArray, DeviceMemory>();

/**
 * Zeros to fill in for a table. Fresh pages cost more than most tables take to compute, so these lie
 * where the native device will read them, if it is open, and need no copy.
 */
export function blankTable<A extends TypedArray>(type: TypedArrayClass<A>, length: number): A {
  const device = openedDevice("native");
  const byteLength = length * type.BYTES_PER_ELEMENT;
  if (device === undefined) return new type(new ArrayBuffer(byteLength), 0, length);
  const memory = device.allocate(byteLength, "device");
  const data = memory.view(type);
  residentTables.set(data, memory);
  return data;
}

/**
 * A list of launches, compiled for one device. It holds no device memory between runs, so it needs
 * no clean-up. Typed arrays given for slots are copied in and out where the device needs that; one
 * array given for two slots is one piece of memory, which is how a run works in place.
 */
export class Program {
  /** The host memory that it holds: its tables, and a generous share for its script and kernels. */
  readonly hostBytes: number;
  /** The slots first. The order is that of a run command's operands. */
  readonly #places: Place[];
  /** As they are used: one that is given to a scalar parameter holds a number. */
  readonly #slots: Slot[];
  readonly #prepared: Prepared;
  readonly #shortcut?: Shortcut;

  constructor(
    readonly device: Device,
    slots: readonly Slot[],
    launches: readonly Launch[],
  ) {
    this.#places = [...slots];
    this.#slots = [...slots];
    const dispatches = launches
      .filter(({ grid }) => grid.groups > 0)
      .map((each) => this.#resolve(each));
    this.#prepared = device.prepare(dispatches);
    this.hostBytes = this.#places
      .filter(isTable)
      .reduce((sum, { data }) => sum + data.byteLength, 2 ** 16 + 2 ** 12 * dispatches.length);
    if (device.sharesHostMemory) {
      this.#places = this.#places.map((place) => (isTable(place) ? this.#resident(place) : place));
    }
    this.#shortcut = device.shortcut?.(this.#prepared, this.#places);
  }

  /** Runs to the end on this thread, with one binding for each slot. */
  run(bindings: readonly Memory[] = []): void {
    if (!this.runByShortcut(bindings)) runJob(this.device, this.job(bindings));
  }

  /** The same if the device has a shortcut for it. Otherwise it does nothing, and returns false. */
  runByShortcut(bindings: readonly Memory[]): boolean {
    return this.#shortcut?.(bindings) === true;
  }

  /** The same work as a job. It waits for the device only if it has typed arrays to copy. */
  job(bindings: readonly Memory[] = [], stream = 0): Job {
    return withArena(this.device, (arena) =>
      withinReach(
        arena,
        this.#slots,
        bindings,
        (given) => this.#launch(arena, given, stream),
        stream,
      ),
    );
  }

  *#launch(arena: Arena, operands: Memory[], stream: number): Job {
    for (const place of this.#places.slice(this.#slots.length)) {
      if (place instanceof DeviceMemory) operands.push(place);
      else if (isTable(place)) operands.push(yield* constantCopy(arena, place.data, stream));
      else operands.push(arena.borrow((place as Temporary).byteLength, { stream }));
    }
    yield { kind: "run", prepared: this.#prepared, operands, stream };
  }

  #resident(content: Table): DeviceMemory {
    let memory = residentTables.get(content.data);
    if (memory?.device !== this.device) {
      memory = this.device.allocate(content.data.byteLength, "device");
      this.device.perform({ kind: "copy", from: content.data, to: memory });
      residentTables.set(content.data, memory);
    }
    return memory;
  }

  #resolve({ kernel, grid, args, rest }: Launch): Dispatch {
    const operandOf = (arg: Reference): OperandPlace => {
      const [place, byteOffset] = [placeOf(arg), byteOffsetOf(arg)];
      if (!this.#places.includes(place)) {
        if ("access" in place) throw new TypeError(`${kernel.name} is given an unlisted slot`);
        this.#places.push(place);
      }
      return { operand: this.#places.indexOf(place), byteOffset };
    };
    const resolved = Object.entries(kernel.parameters).map(([name, parameter]) => {
      if (typeof args[name] === "number") return args[name];
      const place = operandOf(args[name]);
      if (!("element" in parameter)) this.#slots[place.operand] = slot("number");
      return place;
    });
    return {
      kernel,
      args: resolved,
      rest: rest.map((arg) => ("role" in arg ? arg : operandOf(arg))),
      // V8 takes microseconds to add a property to an object that starts with a spread.
      ...grid,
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
