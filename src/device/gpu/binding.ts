/** Binds the functions of a C library that reports by status codes, so that each call is checked. */
import type { LibraryHandle } from "koffi";

/** An opaque handle, or an address on either side. */
export type Handle = bigint;

interface Inputs {
  int: number;
  uint: number;
  byte: number;
  size: number;
  u64: bigint;
  string: string;
  strings: readonly string[];
  pointer: Handle | ArrayBufferView | null;
}

/** Parameters that the function fills in. The bound function returns the last of them. */
interface Outputs {
  "int*": number;
  "size*": number;
  "handle*": Handle;
  /** OpenCL's way to create an object: the status goes here, and the handle is the result. */
  "status*": Handle;
}

export type Parameter = keyof Inputs | keyof Outputs;

/** The parameters of each function, by its symbol. The tests hold them against the C headers. */
export type Signatures = Readonly<Record<string, readonly Parameter[]>>;

type ArgumentsOf<P> = P extends readonly [infer First, ...infer Rest]
  ? First extends keyof Inputs
    ? [Inputs[First], ...ArgumentsOf<Rest>]
    : ArgumentsOf<Rest>
  : [];

type ResultOf<P> = P extends readonly [...infer Rest, infer Last]
  ? Last extends keyof Outputs
    ? Outputs[Last]
    : ResultOf<Rest>
  : number;

export interface Foreign {
  /** The C function itself, as a pointer. */
  address(): unknown;
}

/** A function without outputs returns its status, which matters where the check lets one pass. */
export type Bound<S extends Signatures> = {
  readonly [Name in keyof S]: Foreign & ((...args: ArgumentsOf<S[Name]>) => ResultOf<S[Name]>);
};

export type Library = Pick<LibraryHandle, "func" | "symbol">;

/** Throws for a status that is a failure. It is not called for zero. */
export type Check = (status: number, symbol: string) => void;

const inputTypes: Record<keyof Inputs, string> = {
  int: "int32_t",
  uint: "uint32_t",
  byte: "uint8_t",
  size: "size_t",
  u64: "uint64_t",
  string: "const char *",
  strings: "const char **",
  pointer: "void *",
};

/** `enter` runs before each call. */
export function bind<S extends Signatures>(
  library: Library,
  table: S,
  check: Check,
  enter?: () => void,
): Bound<S> {
  const functions = Object.entries(table).map(([symbol, parameters]) => [
    symbol,
    Object.assign(bindOne(library, symbol, parameters, check, enter), {
      address: (): unknown => library.symbol(symbol),
    }),
  ]);
  return Object.fromEntries(functions) as Bound<S>;
}

function bindOne(
  library: Library,
  symbol: string,
  parameters: readonly Parameter[],
  check: Check,
  enter?: () => void,
): (...args: unknown[]) => unknown {
  const output = parameters.findLast((parameter) => !isInput(parameter));
  const types = parameters.map((parameter) =>
    isInput(parameter) ? inputTypes[parameter] : "void *",
  );
  const call = library.func(symbol, output === "status*" ? "void *" : "int32_t", types);
  const wide = new BigUint64Array(1);
  const narrow = new Int32Array(wide.buffer);
  const outputPositions = [...parameters.keys()].filter((each) => !isInput(parameters[each]));
  return (...args) => {
    enter?.();
    for (const position of outputPositions) args.splice(position, 0, wide);
    const result: unknown = call(...args);
    const status = output === "status*" ? narrow[0] : (result as number);
    if (status !== 0) check(status, symbol);
    if (output === "int*") return narrow[0];
    if (output === "size*") return Number(wide[0]);
    return output === "handle*" ? wide[0] : result;
  };
}

function isInput(parameter: Parameter): parameter is keyof Inputs {
  return parameter in inputTypes;
}

/** The text before the first zero byte. */
export function cString(bytes: Buffer): string {
  return bytes.toString().split("\0", 1)[0].trim();
}
