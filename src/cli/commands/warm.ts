import { statSync } from "node:fs";
import { Argument, Option, type Command } from "commander";
import type { RealDType } from "../../array/dtype.ts";
import { DeviceError } from "../../array/errors.ts";
import { KernelCache, sharedMode } from "../../device/host/kernel-cache.ts";
import { newCommand, perform, type CommonFlags, type Context } from "../command.ts";
import { solveBands, solveBitMatrices, solveGrids, solveSystems } from "../warm/solves.ts";
import { dispatchesOf, transformMany } from "../warm/transforms.ts";
import { describeFolders } from "./devices.ts";

type Warm = (dtype: RealDType, options: Omit<Context["options"], "cluster">) => unknown;

const solvers = {
  fft(dtype, { device, threads }) {
    device.prepare(
      dispatchesOf(device, (noting) => transformMany(dtype, { device: noting, threads })),
    );
  },
  tridiagonal: solveSystems,
  banded: solveBands,
  poisson: solveGrids,
  nullspace: (_, options) => solveBitMatrices(options),
} satisfies Record<string, Warm>;

type SolverName = keyof typeof solvers;

const dtypes = ["float32", "float64"] as const;

export function warmCommand(): Command {
  const names = Object.keys(solvers) as SolverName[];
  return newCommand(
    "warm",
    "compile kernels into the cache ahead of time, as for an image or a cluster",
  )
    .addArgument(new Argument("[solvers...]", "which solvers (default: all)").choices(names))
    .addOption(new Option("--dtype <name>", "one precision only, real and complex").choices(dtypes))
    .action((named: SolverName[], flags: CommonFlags & { dtype?: RealDType }) => {
      const { folders } = new KernelCache(undefined, { mode: sharedMode });
      if (folders[0].access !== "writable") {
        throw new DeviceError(
          `cannot fill the kernel cache: ${describeFolders(folders.slice(0, 1))}; name another folder in MANYCORE_CACHE`,
        );
      }
      return perform(flags, async ({ options: { device, threads }, progress }) => {
        if (["wasm", "webgpu"].includes(device.name)) {
          return {
            summary: "nothing to compile ahead: this device keeps no kernels on disk",
            details: { solvers: [] },
          };
        }
        const chosen = named.length > 0 ? named : names;
        const precisions = dtypes.filter(
          (dtype) =>
            (flags.dtype ?? dtype) === dtype &&
            (dtype === "float32" || device.target.features.has("float64")),
        );
        for (const [done, name] of chosen.entries()) {
          progress.update(name, done / chosen.length);
          for (const dtype of precisions) await solvers[name](dtype, { device, threads });
        }
        const cache = folders[0].path;
        const isShared = (statSync(cache).mode & sharedMode) === sharedMode;
        const readers = isShared ? "" : ", which other users cannot read";
        return {
          summary: `compiled ${chosen.join(", ")} into ${cache}${readers}`,
          details: { solvers: chosen, cache },
        };
      });
    });
}
