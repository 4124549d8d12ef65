/** The functions that make arrays, and move elements between layouts, dtypes and devices. */
import { tabulate } from "../array/arithmetic.ts";
import { checkChoice, checkNoOptions } from "../array/checks.ts";
import { bytesOf, complexOf, dtypes, isComplex, realOf, type DType } from "../array/dtype.ts";
import type { FloatArray } from "../array/dtype.ts";
import { ArgumentError } from "../array/errors.ts";
import type { Layout } from "../array/layout.ts";
import {
  checkArray,
  checkOutput,
  checkShape,
  isPacked,
  realArray,
  sameShape,
  spannedData,
} from "../array/ndarray.ts";
import type { ArrayInput, ArrayKind, CheckedArray, DTypeOf, NdArray } from "../array/ndarray.ts";
import { broadcastStride, partOf } from "../array/views.ts";
import {
  backlogs,
  copyLaunch,
  DeviceArray,
  freshArray,
  getDevice,
  queueJob,
  runJob,
  threadLimit,
  upload,
} from "../device/index.ts";
import type { Device, DeviceOptions, Job } from "../device/index.ts";
import { copyOf, operandIn, packedData, suitsEngine } from "./copy-span.ts";
import {
  convertedArray,
  type IntegerArray,
  type IntegerNdArray,
  type NestedList,
} from "./host-values.ts";
import { inputLayout, type AnyArray, type Result } from "./operands.ts";
import { Operation } from "./operation.ts";
import { checkOptions, deviceOptions } from "./options.ts";
import { deviceFor } from "./residency.ts";
import type { Problem, Solver } from "./solver.ts";

type DeviceChoice = DeviceOptions["device"];

/** A packed array of zeros: on the host or, with `device`, on that device. */
export function zeros<D extends DType, P extends DeviceChoice = undefined>(
  dtype: D,
  shape: readonly number[],
  options?: { device?: P },
): P extends undefined ? NdArray<D, ArrayBuffer> : DeviceArray<D>;
export function zeros(
  dtype: DType,
  shape: readonly number[],
  options: { device?: DeviceChoice } = {},
): AnyArray {
  const { device } = checkOptions(options, { device: true });
  const kind = [
    getDevice(device),
    checkChoice(dtype, "dtype", dtypes),
    checkShape(shape, "shape"),
  ] as const;
  if (device === undefined) return freshArray(...kind, "zeros");
  const array = new DeviceArray(...kind);
  queueJob(array.device, clear(array));
  return array;
}

function* clear({ memory }: DeviceArray): Job {
  yield { kind: "clear", memory };
}

/** Copies an array to a device, where calls that are given it run and leave their results. */
export function toDevice<X extends ArrayInput>(
  x: X,
  device?: DeviceChoice,
): DeviceArray<DTypeOf<X>> {
  checkNoOptions(arguments, 2);
  return copy(checkArray(x, "x"), { device: getDevice(device) }) as never;
}

/** Real arrays for the two parts of complex values. */
export interface SplitOutput {
  re: AnyArray;
  im: AnyArray;
}

export interface CopyOptions<Out, D, P> extends Pick<DeviceOptions, "threads"> {
  /** Takes the elements, and may overlap `x`. If `x` has fewer axes, or lengths of 1, it repeats. */
  out?: Out;
  /** That of `out`, or else of `x`, unless given. Lists and integers are float64. */
  dtype?: D;
  /** Makes the result a device array there. Without it or `out`, the result lies where `x` does. */
  device?: P;
}

type Source = AnyArray | NestedList | IntegerArray | IntegerNdArray;
type SourceDType<X> = X extends readonly (infer Item)[] ? SourceDType<Item> : DTypeOf<X>;

type Copied<X, Out, D, P> = Out extends SplitOutput
  ? Out
  : Out extends AnyArray
    ? Result<X, Out, DTypeOf<Out>>
    : Result<
        P extends undefined ? X : DeviceArray,
        undefined,
        D extends DType ? D : SourceDType<X>
      >;

/**
 * Copies elements between any layouts, dtypes and devices. Values are rounded to the result's dtype
 * and never scaled. Complex values need a complex result, or `out: { re, im }`.
 *
 * ```ts
 * copy({ data: pixels, shape: [height, width, 4] }, { dtype: "float32" });
 * ```
 */
export function copy<
  X extends Source,
  Out extends AnyArray | SplitOutput | undefined = undefined,
  D extends DType | undefined = undefined,
  P extends DeviceChoice = undefined,
>(x: X, options?: CopyOptions<Out, D, P>): Copied<X, NoInfer<Out>, NoInfer<D>, NoInfer<P>>;
export function copy(
  x: Source,
  options: CopyOptions<AnyArray | SplitOutput, DType, DeviceChoice> = {},
): AnyArray | SplitOutput {
  const { out, dtype, device, threads } = checkOptions(options, {
    out: true,
    dtype: true,
    ...deviceOptions,
  });
  const isSplit = typeof out === "object" && out !== null && "re" in out;
  const outs = isSplit ? [out.re, out.im] : [out];
  if (isSplit) inputLayout(out.im, "out.im");
  const given = out === undefined ? undefined : inputLayout(outs[0]!, "out");
  const asked = dtype === undefined ? given?.dtype : checkChoice(dtype, "dtype", dtypes);
  const converted = convertedArray(x, asked === undefined ? asked : realOf(asked));
  let source = converted ?? (x instanceof DeviceArray ? x : checkArray(x as ArrayInput, "x"));
  const wanted = { dtype: asked ?? source.dtype, shape: given?.shape ?? source.shape, isSplit };
  checkParts(source.dtype, wanted);

  const home = homeOf(x, outs, device);
  if (home === undefined && !(source instanceof DeviceArray) && isPacked(source)) {
    threadLimit(getDevice(), threads);
    const data = spannedData(source);
    const isFresh = out === undefined && source.dtype === wanted.dtype;
    // Converted numbers are a copy already.
    if (isFresh && data === converted?.data) return realArray(data, source.shape);
    if (suitsEngine(data) && (isFresh || isPlainCopy(source, given, wanted))) {
      const target =
        (out as ArrayInput | undefined) ?? freshArray(getDevice(), source.dtype, source.shape);
      return filled(target, wanted, (elements) => elements.set(data));
    }
  }
  if (source instanceof DeviceArray && source.device !== home) {
    if (home === undefined && isPlainCopy(source, given, wanted)) {
      const from = source;
      return filled(out as ArrayInput, wanted, (data) => runJob(from.device, from.readInto(data)));
    }
    source = checkArray(source.read(), "x");
  }
  if (!(source instanceof DeviceArray) && home !== undefined) {
    source = packedIn(wanted.dtype, source);
    const target = (outs[0] ??= new DeviceArray(home, wanted.dtype, wanted.shape));
    const isInTurn = out === undefined || backlogs.get(home)?.isHolding !== true;
    if (isInTurn && target instanceof DeviceArray && isPlainCopy(source, target.layout, wanted)) {
      runJob(home, upload(source.data, target.memory.slice(target.lead * bytesOf(target.dtype))));
      return target;
    }
  }
  const all = { dtype: wanted.dtype, shape: wanted.shape, isSplit, device: home, threads };
  const [result] = copying.run([source], outs, all);
  return isSplit ? out : result;
}

/** The kind of the result, or of each of its two parts. */
interface Wanted extends ArrayKind {
  readonly isSplit: boolean;
}

function checkParts(from: DType, { dtype, isSplit }: Wanted): void {
  const losesParts = isComplex(from) && !isComplex(dtype);
  if (losesParts === isSplit) return;
  const expected = isSplit
    ? "complex values, and real arrays for their parts"
    : "a complex dtype, or realPart(x)";
  throw new ArgumentError(`x is ${from} and the result ${dtype}; expected ${expected}`);
}

/** The device on which the result lies, if it lies on one. */
function homeOf(
  x: Source,
  outs: readonly (AnyArray | undefined)[],
  device: DeviceChoice,
): Device | undefined {
  if (outs.some((out) => out instanceof DeviceArray)) return deviceFor(device, outs);
  if (outs[0] === undefined)
    return device === undefined && !(x instanceof DeviceArray)
      ? undefined
      : getDevice(device ?? (x as DeviceArray).device);
  if (device === undefined) return undefined;
  throw new ArgumentError(
    "out is on the host, but device asks for a device array; expected one of the two",
  );
}

/** Whether the bytes can go straight into a packed `out`, with no kernel. */
function isPlainCopy(
  source: ArrayKind,
  out: Layout | undefined,
  { dtype, isSplit }: Wanted,
): boolean {
  const isAlike =
    out?.dtype === dtype && source.dtype === dtype && sameShape(source.shape, out.shape);
  return isAlike && !isSplit && isPacked(out);
}

/** A packed `out` on the host, as a call returns it, once `fill` has written its elements. */
function filled(
  out: ArrayInput,
  { dtype, shape }: ArrayKind,
  fill: (data: FloatArray) => void,
): NdArray {
  const target = checkOutput(out, dtype, shape);
  fill(spannedData(target));
  return "shape" in out ? out : realArray(target.data);
}

/** Only an array's own elements cross the link, in the precision that the device is to hold. */
function packedIn(precision: DType, array: CheckedArray): CheckedArray {
  const dtype = (isComplex(array.dtype) ? complexOf : realOf)(precision);
  if (dtype !== array.dtype) return copyOf(array, dtype);
  return checkArray({ data: packedData(array), dtype, shape: array.shape }, "x");
}

const copier: Solver<Wanted & DeviceOptions, Problem> = {
  options: { dtype: true, shape: true, isSplit: true, ...deviceOptions },
  inputs: ["x"],
  problemOf: (_, { dtype, shape, isSplit }) => ({
    outputs: tabulate(isSplit ? 2 : 1, () => ({ dtype, shape: [...shape] })),
  }),
  plan(_, { device, threads, inputs: [x], outputs, compile }) {
    const launches = outputs.map((to, part) => {
      const view = outputs.length === 1 ? x : partOf(x, part as 0 | 1);
      const from = {
        ...operandIn(x.slot, { ...x, ...view }),
        stride: broadcastStride(view, to.shape, "x"),
      };
      return copyLaunch(device.target, to.shape, from, to, threads);
    });
    return { program: compile(launches) };
  },
};

const copying = new Operation(copier);
