import { OutOfMemoryError } from "../array/errors.ts";
import type { Device } from "./device.ts";
import type { DeviceMemory } from "./memory.ts";

export interface Loan {
  readonly memory: DeviceMemory;
  /** Whether the memory holds the `content` asked for. Whoever fills it sets this, for later loans. */
  isFilled: boolean;
  readonly release: () => void;
}

interface LoanTerms {
  /** The stream that will use the memory. Work queued there may outlast the loan. */
  readonly stream?: number;
  readonly place?: "device" | "pinned";
  /** Names constant data, which a later loan finds in place unless it was evicted. */
  readonly content?: object;
}

interface Idle extends LoanTerms {
  readonly memory: DeviceMemory;
}

const idleMilliseconds = 5000;
const maxIdleCount = 256;

/**
 * Lends a device's memory, so that calls need no clean-up: finalizers never run inside a
 * synchronous loop. Idle memory is bounded, and is freed when it is not asked for again soon.
 */
class MemoryPool {
  /** Oldest first. */
  readonly #idle: Idle[] = [];
  readonly #idleLimit: number;
  #idleBytes = 0;
  #wasUsed = false;
  #isWatching = false;

  constructor(private readonly device: Device) {
    this.#idleLimit = device.freeBytes() / 2;
  }

  /** Bytes that could be had now, by freeing idle memory if need be. */
  availableBytes(): number {
    return this.device.freeBytes() + this.#idleBytes;
  }

  /** Memory that the caller owns, and frees with `memory.allocation.free()`. */
  allocate(byteLength: number, place: "device" | "pinned" = "device"): DeviceMemory {
    try {
      return this.device.allocate(byteLength, place);
    } catch (error) {
      if (!(error instanceof OutOfMemoryError) || this.#idle.length === 0) throw error;
      this.trim();
      return this.device.allocate(byteLength, place);
    }
  }

  borrow(byteLength: number, { stream = 0, place = "device", content }: LoanTerms = {}): Loan {
    const position = this.#idle.findLastIndex(
      (idle) =>
        idle.content === content &&
        idle.memory.allocation.failure === undefined &&
        idle.stream === stream &&
        idle.place === place &&
        idle.memory.byteLength >= byteLength &&
        idle.memory.byteLength <= 1.25 * byteLength + 4096,
    );
    const whole = position >= 0 ? this.#take(position) : this.#allocateAnew(byteLength, place);
    const loan: Loan = {
      memory: whole.slice(0, byteLength),
      isFilled: position >= 0 && content !== undefined,
      release: () => {
        this.#keep({ memory: whole, stream, place, content: loan.isFilled ? content : undefined });
      },
    };
    return loan;
  }

  /** Frees idle memory, oldest first, until at most `keepBytes` of it is left. */
  trim(keepBytes = 0): void {
    while (this.#idleBytes > keepBytes || this.#idle.length > maxIdleCount) {
      this.#take(0).allocation.free();
    }
  }

  /** Idle memory of other sizes goes first, so that a run of growing jobs does not pile it up. */
  #allocateAnew(byteLength: number, place: "device" | "pinned"): DeviceMemory {
    this.trim(Math.max(2 ** 26, 4 * byteLength));
    return this.allocate(byteLength, place);
  }

  #take(position: number): DeviceMemory {
    const [{ memory }] = this.#idle.splice(position, 1);
    this.#idleBytes -= memory.byteLength;
    return memory;
  }

  #keep(idle: Idle): void {
    this.#idle.push(idle);
    this.#idleBytes += idle.memory.byteLength;
    this.trim(this.#idleLimit);
    this.#wasUsed = true;
    // An AudioWorklet has no timers.
    if (!this.#isWatching && typeof setTimeout === "function") this.#watch();
  }

  #watch(): void {
    this.#isWatching = true;
    this.#wasUsed = false;
    const timer = setTimeout(() => {
      this.#isWatching = false;
      if (this.#wasUsed) this.#watch();
      else this.trim();
    }, idleMilliseconds);
    // A browser's timer is a number, and keeps nothing alive.
    if (typeof timer === "object") timer.unref();
  }
}

const pools = new WeakMap<Device, MemoryPool>();

export function poolOf(device: Device): MemoryPool {
  let pool = pools.get(device);
  if (pool === undefined) pools.set(device, (pool = new MemoryPool(device)));
  return pool;
}

/** Loans that are given back together. */
export class Arena {
  readonly #loans: Loan[] = [];

  constructor(readonly device: Device) {}

  /** Memory of undefined content, until `release`. */
  borrow(byteLength: number, terms?: Omit<LoanTerms, "content">): DeviceMemory {
    return this.loan(byteLength, terms).memory;
  }

  /** The same on any terms. The arena gives it back. */
  loan(byteLength: number, terms?: LoanTerms): Omit<Loan, "release"> {
    const loan = poolOf(this.device).borrow(byteLength, terms);
    this.#loans.push(loan);
    return loan;
  }

  release(): void {
    for (const loan of this.#loans.splice(0)) loan.release();
  }
}
