/**
 * Whether a launch may count in 32 bits. A GPU's registers are that wide, so a wider index takes two
 * of them, two instructions for each sum, and a subroutine for each division.
 *
 * A kernel's indices stay below twice the largest of its buffers, of its index arguments and of its
 * number of threads. A product that may not, such as a twiddle's exponent, is a u64.
 */
import type { BufferParameter } from "../../kernel/signature.ts";
import { index } from "../../kernel/types.ts";
import type { Dispatch, Memory, OperandPlace } from "../device.ts";

export type IndexBits = 32 | 64;

const mostNarrow = 2 ** 30;

export class IndexWidth {
  /** What the launch needs whatever its buffers are. */
  readonly leastBits: IndexBits;
  readonly #buffers: (OperandPlace & { mostBytes: number })[] = [];

  constructor({ kernel, groups, args }: Dispatch) {
    let largest = groups * kernel.groupSize;
    Object.values(kernel.parameters).forEach((parameter, position) => {
      const arg = args[position];
      if (typeof arg === "number") {
        if (parameter === index) largest = Math.max(largest, Math.abs(arg));
      } else if ("element" in parameter) {
        this.#buffers.push({ ...arg, mostBytes: mostBytesOf(parameter) });
      }
    });
    this.leastBits = largest <= mostNarrow ? 32 : 64;
  }

  /** A buffer may start before its operand, where a window hides that, or at its end, to run backwards. */
  bitsFor(operands: readonly Memory[]): IndexBits {
    const isNarrow = this.#buffers.every(
      ({ operand, byteOffset, mostBytes }) =>
        Math.max(byteOffset, operands[operand].byteLength - byteOffset) <= mostBytes,
    );
    return isNarrow ? this.leastBits : 64;
  }
}

/** Kernels may take wide elements as several words of 4 bytes. */
function mostBytesOf({ element }: BufferParameter): number {
  return mostNarrow * Math.min(4, element.bytes);
}
