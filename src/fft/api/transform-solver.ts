/** What every transform gives `call/`: from a recipe to launches, or to a stream of tiles. */
import { isComplex, partsOf, realOf } from "../../array/dtype.ts";
import { sameLayout, type Layout } from "../../array/layout.ts";
import { bytesIn, isPacked } from "../../array/ndarray.ts";
import type { Plan, Planner, Problem, Site } from "../../call/index.ts";
import type { StridedPlace } from "../../device/index.ts";
import { hasThreadGroups } from "../../kernel/index.ts";
import { fftPasses } from "../plan/passes.ts";
import { inputLength, isTrigonometric, type FftProblem } from "../plan/problem.ts";
import type { Recipe } from "../plan/recipe.ts";
import { checkMemory, footprintOf, spareBytes } from "../stream/footprint.ts";
import type { Workplace } from "../stream/planning.ts";
import { StreamPlan } from "../stream/stream-plan.ts";

/** No device is asked how much it has free for a transform this small. */
const smallBytes = 2 ** 24;
/** From this size on, a GPU gains more by overlapping a batch's transfers than tiles cost it. */
const overlappedBytes = 2 ** 27;

export interface TransformProblem extends Problem {
  readonly recipe: Recipe;
  /** Where the tiles go, if the transform streams. */
  readonly streaming?: Workplace;
}

export function transformProblem(recipe: Recipe, site: Site, memory: unknown): TransformProblem {
  const streaming = workplaceIfStreamed(recipe, site, checkMemory(memory));
  return { outputs: [recipe.output], recipe, streaming };
}

/** Arrays that are on the device already are transformed whole. */
function workplaceIfStreamed(recipe: Recipe, site: Site, memory?: number): Workplace | undefined {
  const { device, threads, isOnHost } = site;
  const footprint = footprintOf(recipe);
  const isSettled = memory === undefined && (device.sharesHostMemory || footprint < smallBytes);
  const hasWork = recipe.transforms.length > 0 && bytesIn(recipe.output) > 0;
  if (isSettled || !isOnHost || !hasWork) return undefined;
  const place = { device, threads, memory: memory ?? spareBytes(device) };
  if (footprint > place.memory) return place;
  if (!hasThreadGroups(device.target) || footprint < overlappedBytes) return undefined;
  const { passes } = new StreamPlan(recipe, place);
  return passes.length === 1 && passes[0].tiling.rounds > 2 ? place : undefined;
}

/** The part of a solver that all transforms share. */
export const transforming = { inputs: ["x"], worksInPlace, plan };

/** Whether each line of the output lies over its own input. */
function worksInPlace(
  { recipe, streaming }: TransformProblem,
  _: number,
  from: Layout,
  to: Layout,
): boolean {
  if (from.dtype === to.dtype || streaming !== undefined) return sameLayout(from, to);
  // A real array whose rows are padded to hold their spectra.
  const last = from.shape.length - 1;
  const [real, complex] = isComplex(from.dtype) ? [to, from] : [from, to];
  const isHalved = recipe.transforms.some(({ axis, kind }) => axis === last && kind !== "complex");
  const holdsRow = real.stride[last] === 1 && real.shape[last] <= 2 * complex.shape[last];
  const isSameAlong = (length: number, axis: number): boolean =>
    length === complex.shape[axis] &&
    real.stride[axis] === partsOf(complex.dtype) * complex.stride[axis];
  return isHalved && holdsRow && isPacked(complex) && real.shape.slice(0, -1).every(isSameAlong);
}

function plan({ recipe, streaming }: TransformProblem, planner: Planner): Plan {
  const [[input], [output]] = [planner.inputs, planner.outputs];
  const isInPlace = input.slot === output.slot;
  if (streaming !== undefined) {
    const stream = new StreamPlan(recipe, streaming, {
      input: isInPlace ? "inPlace" : input,
      output,
    });
    planner.charge(stream.hostBytes);
    return {
      streams: true,
      *finish(run) {
        const [from, to] = [yield* run.read(0), yield* run.read(1)];
        yield* stream.job(from.data, to.data);
      },
      describe: () => stream.describe(),
    };
  }
  const problem = { ...problemBetween(recipe, input, output), overwritesInput: isInPlace };
  return planOf(fftPasses(planner.device.target, planner.threads, problem), planner);
}

/** Apart from `plan`, so that the description does not keep the launches and their tables alive. */
function planOf(passes: ReturnType<typeof fftPasses>, { compile }: Planner): Plan {
  const described = passes.map(({ description, bytes }) => ({ description, bytes }));
  return { program: compile(passes.map(({ launch }) => launch)), describe: () => described };
}

/** The recipe between two places. An extra last axis holds what no transform names. */
function problemBetween(recipe: Recipe, input: StridedPlace, output: StridedPlace): FftProblem {
  const { shape, transforms, scale, orthogonalize } = recipe;
  const read = [...recipe.input.shape];
  for (const { axis, kind } of transforms)
    read[axis] = Math.min(read[axis], inputLength(kind, shape[axis]));
  const isRealToReal = transforms.every(({ kind }) => isTrigonometric(kind));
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
    shape: [...shape, parts],
    transforms: parts === 2 ? transforms : [copy],
    scale,
    orthogonalize,
    input: { ...withParts(input), shape: [...read, parts] },
    output: withParts(output),
  };
}
