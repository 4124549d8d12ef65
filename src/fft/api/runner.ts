/** Runs one recipe on callers' arrays, however they are laid out. */
import { bytesOf, isComplex, partsOf, realOf, type FloatArray } from "../../array/dtype.ts";
import {
  checkKind,
  isPacked,
  mayShareBytes,
  sameShape,
  type NdArray,
} from "../../array/ndarray.ts";
import { bindingOf, checkInput, copyLaunch, DeviceArray, deviceFor } from "../../device/index.ts";
import { freshArray, overlaps, resultFor, runJobAsync, slot } from "../../device/index.ts";
import type {
  AnyArray,
  Checked,
  Device,
  Memory,
  Program,
  StridedPlace,
} from "../../device/index.ts";
import {
  layoutOf,
  outputSlot,
  PackedKind,
  packedLayout,
  placeIn,
  type Layout,
} from "./operands.ts";
import { fftPasses } from "../plan/passes.ts";
import { inputLength, temporaryArray, type FftProblem, type Pass } from "../plan/problem.ts";
import { cachedProgram, type Draft } from "./programs.ts";
import type { Recipe } from "../plan/recipe.ts";

/** How the output lies against the input. One that overlaps it otherwise needs the input copied. */
type Placing = "apart" | "inPlace" | "overlapping";

/** A runner keeps no larger arrays alive. */
const rememberedBytes = 2 ** 18;

interface Call {
  readonly program: Program;
  readonly bindings: Memory[];
  readonly result: NdArray | DeviceArray;
}

export class Runner {
  /** The programs for packed arrays, which are wanted too often to be looked up by key. */
  #apart?: Program;
  #inPlace?: Program;
  readonly #packedInput: PackedKind;
  readonly #packedOutput: PackedKind;
  /** The last small arrays that were found apart. Asking for their buffers is slow. */
  #lastApart: readonly FloatArray[] = [];

  constructor(
    readonly device: Device,
    readonly threads: number,
    readonly recipe: Recipe,
  ) {
    this.#packedInput = new PackedKind(recipe.input);
    this.#packedOutput = new PackedKind(recipe.output);
  }

  run(x: AnyArray, out?: AnyArray): NdArray | DeviceArray {
    if (this.#packedInput.matches(x)) {
      if (out === undefined) {
        const result = freshArray(this.device, this.recipe.output.dtype, this.recipe.output.shape);
        this.packedProgram("apart").run([x.data, result.data]);
        return result;
      }
      if (this.#packedOutput.matches(out) && this.#runPacked(x.data, out.data)) return out;
    }
    const { program, bindings, result } = this.#prepare(x, out);
    program.run(bindings);
    return result;
  }

  async runAsync(
    x: AnyArray,
    out?: AnyArray,
    signal?: AbortSignal,
  ): Promise<NdArray | DeviceArray> {
    const { program, bindings, result } = this.#prepare(x, out);
    await runJobAsync(this.device, program.job(bindings), signal);
    return result;
  }

  packedProgram(placing: "apart" | "inPlace"): Program {
    return placing === "apart"
      ? (this.#apart ??= this.#program(...this.#packedLayouts(), placing))
      : (this.#inPlace ??= this.#program(...this.#packedLayouts(), placing));
  }

  /** The passes from one packed array to another. */
  passes(): Pass[] {
    const [input, output] = this.#packedLayouts();
    return this.#passes(placeIn(slot("read"), input), placeIn(slot("write"), output), false);
  }

  /** Does nothing, and returns false, if the arrays may overlap in part. */
  #runPacked(from: FloatArray, to: FloatArray): boolean {
    if (from === this.#lastApart[0] && to === this.#lastApart[1]) {
      this.packedProgram("apart").run(this.#lastApart);
    } else if (from === to && sameShape(this.recipe.input.shape, this.recipe.output.shape)) {
      this.packedProgram("inPlace").run([to]);
    } else {
      const [source, target] = [from.buffer, to.buffer];
      if (mayShareBytes(source, target)) return false;
      const bindings = [from, to];
      if (source.byteLength + target.byteLength <= rememberedBytes) this.#lastApart = bindings;
      this.packedProgram("apart").run(bindings);
    }
    return true;
  }

  #packedLayouts(): [Layout, Layout] {
    return [packedLayout(this.recipe.input), packedLayout(this.recipe.output)];
  }

  #prepare(x: AnyArray, out?: AnyArray): Call {
    const { device, recipe } = this;
    deviceFor(device, x, out);
    const input = checkInput(x, "x");
    checkKind(input, "x", recipe.input.dtype, recipe.input.shape);
    const source = bindingOf(input);
    const [result, output] = resultFor(device, recipe.output, out, x instanceof DeviceArray);
    const placing = !overlaps(input, output)
      ? "apart"
      : this.#coincide(input, output)
        ? "inPlace"
        : "overlapping";
    const [from, to] = [layoutOf(input), layoutOf(output)];
    const isUsual = placing === "apart" && isPacked(from) && isPacked(to);
    const program = isUsual ? this.packedProgram(placing) : this.#program(from, to, placing);
    const both = [source, bindingOf(output)];
    const larger = both[0].byteLength > both[1].byteLength ? both[0] : both[1];
    return { program, result, bindings: placing === "inPlace" ? [larger] : both };
  }

  /** Whether each line of the output lies over its own input. */
  #coincide(input: Checked, output: Checked): boolean {
    if (input instanceof DeviceArray || output instanceof DeviceArray) return true;
    const [inputStart, outputStart] = [input, output].map(
      ({ data, offset, dtype }) => data.byteOffset + offset * bytesOf(dtype),
    );
    if (input.data.buffer !== output.data.buffer || inputStart !== outputStart) return false;
    const isSameAlong = (axis: number): boolean =>
      input.shape[axis] === output.shape[axis] &&
      input.stride[axis] * partsOf(input.dtype) === output.stride[axis] * partsOf(output.dtype);
    const axes = [...input.shape.keys()];
    if (input.dtype === output.dtype) return axes.every(isSameAlong);
    // A real array whose rows are padded to hold their spectra.
    const last = axes.length - 1;
    const [real, complex] = isComplex(input.dtype) ? [output, input] : [input, output];
    const isHalved = this.recipe.transforms.some(
      ({ axis, kind }) => axis === last && kind !== "complex",
    );
    const holdsRow = real.stride[last] === 1 && real.shape[last] <= 2 * complex.shape[last];
    return isHalved && holdsRow && isPacked(complex) && axes.slice(0, -1).every(isSameAlong);
  }

  #program(input: Layout, output: Layout, placing: Placing): Program {
    const { device, threads, recipe } = this;
    return cachedProgram(device, [threads, recipe, input, output, placing], (): Draft => {
      const slots = placing === "inPlace" ? [slot("update")] : [slot("read"), outputSlot(output)];
      const [from, to] = [placeIn(slots[0], input), placeIn(slots[slots.length - 1], output)];
      if (placing !== "overlapping") {
        return {
          slots,
          launches: this.#passes(from, to, placing === "inPlace").map(({ launch }) => launch),
        };
      }
      const copy = temporaryArray(input.dtype, input.shape);
      const launches = this.#passes(copy, to, true).map(({ launch }) => launch);
      return {
        slots,
        launches: [copyLaunch(device.target, input.shape, from, copy, threads), ...launches],
      };
    });
  }

  #passes(input: StridedPlace, output: StridedPlace, overwritesInput: boolean): Pass[] {
    const problem = { ...problemOf(this.recipe, input, output), overwritesInput };
    return fftPasses(this.device.target, this.threads, problem);
  }
}

/** The recipe between two places. An extra last axis holds what no transform names. */
export function problemOf(recipe: Recipe, input: StridedPlace, output: StridedPlace): FftProblem {
  const { shape, transforms, scale, orthogonalize } = recipe;
  const read = [...recipe.input.shape];
  for (const { axis, kind } of transforms)
    read[axis] = Math.min(read[axis], inputLength(kind, shape[axis]));
  const isRealToReal = transforms.every(({ kind }) => kind.startsWith("d"));
  if (transforms.length > 0 && !(isRealToReal && isComplex(input.dtype))) {
    return { shape, transforms, scale, orthogonalize, input: { ...input, shape: read }, output };
  }
  // Real-to-real transforms take the two parts of complex values as two lines. With no axes, the
  // result is a copy: a transform of length 1.
  const parts = transforms.length > 0 ? 2 : 1;
  const withParts = ({ start, dtype, stride }: StridedPlace): StridedPlace => ({
    start,
    dtype: parts === 2 ? realOf(dtype) : dtype,
    stride: [...stride.map((elements) => elements * parts), 1],
  });
  const copy = {
    axis: shape.length,
    kind: isComplex(output.dtype) ? "complex" : "hartley",
  } as const;
  return {
    ...{
      shape: [...shape, parts],
      transforms: parts === 2 ? transforms : [copy],
      scale,
      orthogonalize,
    },
    input: { ...withParts(input), shape: [...read, parts] },
    output: withParts(output),
  };
}
