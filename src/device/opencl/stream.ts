import type { Rows } from "../device.ts";
import type { Handle } from "../gpu/binding.ts";
import type { Event, KernelArgument, KernelCall, Location, Stream } from "../gpu/driver.ts";
import { checkStatus, constants as c, type OpenCl } from "./api.ts";

const noEvents = [0, null, null] as const;
const nonBlocking = 0;

/** An in-order command queue. */
export class OpenClStream implements Stream {
  readonly #word = new BigInt64Array(1);

  constructor(
    private readonly cl: OpenCl,
    private readonly queue: Handle,
  ) {}

  launch(
    { kernel, groups, groupSize, localBytes }: KernelCall,
    args: readonly KernelArgument[],
  ): void {
    const { cl } = this;
    let position = 0;
    const pass = (bits: bigint, byteLength = 8): void => {
      cl.clSetKernelArg(kernel, position++, byteLength, this.#word.fill(bits));
    };
    for (const arg of args) {
      if ("bits" in arg) pass(arg.bits, arg.byteLength);
      else for (const bits of [arg.handle, BigInt(arg.byteOffset)]) pass(bits);
    }
    // OpenCL allows no empty block.
    cl.clSetKernelArg(kernel, position, Math.max(16, localBytes), null);
    const [all, group] = [groups * groupSize, groupSize].map((n) => BigUint64Array.of(BigInt(n)));
    cl.clEnqueueNDRangeKernel(this.queue, kernel, 1, null, all, group, ...noEvents);
  }

  upload(from: Handle, { handle, byteOffset }: Location, byteLength: number): void {
    const { cl, queue } = this;
    cl.clEnqueueWriteBuffer(queue, handle, nonBlocking, byteOffset, byteLength, from, ...noEvents);
  }

  download({ handle, byteOffset }: Location, to: Handle, byteLength: number): void {
    const { cl, queue } = this;
    cl.clEnqueueReadBuffer(queue, handle, nonBlocking, byteOffset, byteLength, to, ...noEvents);
  }

  copyRows(direction: "upload" | "download", host: Handle, device: Location, rows: Rows): void {
    const { count, byteLength, pitch } = rows;
    const triple = (...numbers: number[]): BigUint64Array => BigUint64Array.from(numbers, BigInt);
    const region = [
      triple(device.byteOffset, 0, 0),
      triple(0, 0, 0),
      triple(byteLength, count, 1),
    ] as const;
    const pitches = [byteLength, 0, pitch, 0] as const;
    const enqueue = this.cl[`clEnqueue${direction === "upload" ? "Write" : "Read"}BufferRect`];
    enqueue(this.queue, device.handle, nonBlocking, ...region, ...pitches, host, ...noEvents);
  }

  copy(from: Location, to: Location, byteLength: number): void {
    const range = [from.byteOffset, to.byteOffset, byteLength] as const;
    this.cl.clEnqueueCopyBuffer(this.queue, from.handle, to.handle, ...range, ...noEvents);
  }

  clear({ handle, byteOffset }: Location, byteLength: number): void {
    const width = byteOffset % 4 === 0 && byteLength % 4 === 0 ? 4 : 1;
    const zeros = new Uint8Array(width);
    this.cl.clEnqueueFillBuffer(
      this.queue,
      handle,
      zeros,
      width,
      byteOffset,
      byteLength,
      ...noEvents,
    );
  }

  /** A driver may hold commands back until it is told to start, and polling does not tell it. */
  flush(): void {
    this.cl.clFlush(this.queue);
  }

  record(): Event {
    const { cl } = this;
    const handle = cl.clEnqueueMarkerWithWaitList(this.queue, 0, null);
    this.flush();
    return {
      handle,
      hasHappened() {
        const state = new Int32Array(1);
        cl.clGetEventInfo(handle, c.CL_EVENT_COMMAND_EXECUTION_STATUS, state.byteLength, state);
        if (state[0] < 0) checkStatus(state[0], "queue");
        return state[0] === c.CL_COMPLETE;
      },
      wait: () => cl.clWaitForEvents(1, BigUint64Array.of(handle)),
      release: () => cl.clReleaseEvent(handle),
    };
  }

  follow({ handle }: Event): void {
    this.cl.clEnqueueBarrierWithWaitList(this.queue, 1, BigUint64Array.of(handle), null);
  }
}
