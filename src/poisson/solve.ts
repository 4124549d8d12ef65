/** The one-shot call, over a cache of plans. */
import { BoundedCache } from "../array/bounded-cache.ts";
import type { FloatArray } from "../array/dtype.ts";
import { checkInput, deviceFor, threadLimit } from "../device/index.ts";
import type { AnyArray, Device, Result } from "../device/index.ts";
import type { Output } from "../tridiagonal/operands.ts";
import { PoissonPlan, type PoissonResult, type PoissonRunOptions } from "./plan.ts";
import { checkOptionsExist, checkSettings, isStretched } from "./settings.ts";
import type { PoissonOptions, Settings } from "./settings.ts";

/**
 * Solves ∇²u − shift·u = rhs by second-order differences in one to three dimensions. The arrays
 * hold the unknowns only, so a vertex grid leaves out its Dirichlet faces. A singular problem
 * yields the solution of zero mean. With `cluster`, each rank gives a slab along the stretched
 * axis, or else along axis 0.
 */
export function solvePoisson<Rhs extends AnyArray, Out extends Output | undefined = undefined>(
  rhs: Rhs,
  options: PoissonOptions & PoissonRunOptions<Out>,
): PoissonResult<Result<Rhs, Out>> {
  checkOptionsExist(options);
  const { cluster } = options;
  const device = deviceFor(options.device, rhs, options.out);
  const given = checkInput(rhs, "rhs");
  const settings = checkSettings(options, given.shape, given.dtype);
  const threads = threadLimit(device, options.threads);
  // Planning over ranks is collective, so it cannot depend on one rank's cache.
  const plan =
    cluster === undefined
      ? cachedPlan(device, settings, threads)
      : new PoissonPlan(device, settings, { threads, cluster });
  return plan.run(given as Rhs, options);
}

/** Lists of widths are too long for a key, so each key has the plans for the last few lists. */
const plans = new WeakMap<
  Device,
  BoundedCache<string, { widths: FloatArray; plan: PoissonPlan }[]>
>();
const listsPerKey = 4;
const noWidths = new Float64Array(0);

function cachedPlan(device: Device, settings: Settings, threads: number): PoissonPlan {
  const { dtype, shape, boundary, spacing, grid, shift } = settings;
  let key = `${dtype} ${grid} ${shift} ${threads}`;
  shape.forEach((length, axis) => {
    const each = spacing[axis];
    key += ` ${length} ${boundary[axis]} ${isStretched(each) ? "stretched" : each}`;
  });
  if (!plans.has(device)) plans.set(device, new BoundedCache(8));
  const entries = plans.get(device)!.obtain(key, () => []);
  const widths = spacing.find(isStretched) ?? noWidths;
  const known = entries.find((entry) => haveSameValues(entry.widths, widths));
  if (known !== undefined) return known.plan;
  const plan = new PoissonPlan(device, settings, { threads });
  if (entries.push({ widths: widths.slice(), plan }) > listsPerKey) entries.shift();
  return plan;
}

function haveSameValues(a: FloatArray, b: FloatArray): boolean {
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return a.length === b.length;
}
