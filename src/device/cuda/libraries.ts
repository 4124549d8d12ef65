/** Finds the driver, and CUDA's libraries where the toolkit, conda, pip or the system put them. */
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { DeviceError, messageOf } from "../../array/errors.ts";
import type { Library } from "../gpu/binding.ts";
import { koffi } from "../host/koffi.ts";

const isWindows = process.platform === "win32";

/** The second place is where containers mount the host's driver, not always known to the loader. */
const driverPaths = isWindows
  ? ["nvcuda.dll"]
  : ["libcuda.so.1", "/usr/local/nvidia/lib64/libcuda.so.1"];

export function loadDriver(): Library {
  for (const path of driverPaths) {
    try {
      return koffi().load(path);
    } catch {
      continue;
    }
  }
  throw new DeviceError(`${driverPaths[0]} was not found; it needs an NVIDIA GPU and its driver`);
}

/** Files of the library `stem`, such as "nvrtc", likeliest first. Python is asked only at the end. */
export function* findLibrary(stem: string, env = process.env): Generator<string> {
  const roots = [env.CUDA_HOME, env.CUDA_PATH, env.CONDA_PREFIX, "/usr/local/cuda", "/opt/cuda"];
  const subfolders = isWindows ? ["bin", "bin/x64", "Library/bin"] : ["lib64", "lib"];
  const folders = [
    ...roots.flatMap((root) =>
      root === undefined ? [] : subfolders.map((sub) => join(root, sub)),
    ),
    ...(env.LD_LIBRARY_PATH?.split(":") ?? []),
    ...["/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64"],
  ];
  // A relative folder would load whatever lies in the working directory.
  for (const folder of folders.filter(isAbsolute)) yield* filesOf(stem, folder);
  for (const folder of pipFolders(env)) yield* filesOf(stem, folder);
}

/** Newest first: `libnvrtc.so.13`, or `nvrtc64_130_0.dll`. */
function filesOf(stem: string, folder: string): string[] {
  const name = isWindows ? `^${stem}64_[\\d_]+\\.dll$` : `^lib${stem}\\.so(\\.\\d+){1,2}$`;
  return entriesOf(folder)
    .filter((entry) => new RegExp(name).test(basename(entry)))
    .sort((a, b) => b.localeCompare(a, "en", { numeric: true }));
}

/** NVIDIA's wheels unpack to `nvidia/<package>/lib`. */
function pipFolders(env: NodeJS.ProcessEnv): string[] {
  const listPaths = ["-c", "import sys; print(*sys.path, sep='\\n')"];
  const options = { env, encoding: "utf8", timeout: 10_000 } as const;
  const { stdout } = spawnSync(isWindows ? "python" : "python3", listPaths, options);
  const sites = (stdout ?? "").split(/\r?\n/).filter(isAbsolute);
  const packages = sites.flatMap((site) => entriesOf(join(site, "nvidia")));
  return packages.map((folder) => join(folder, isWindows ? "bin" : "lib"));
}

function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder).map((entry) => join(folder, entry));
  } catch {
    return [];
  }
}

const companionsKeptLoaded: Library[] = [];

/** Loads a library after those beside it that it opens by bare name, which pip does not arrange. */
export function loadWith(path: string, companions: readonly string[]): Library {
  try {
    const beside = companions.flatMap((stem) => filesOf(stem, dirname(path)));
    if (isAbsolute(path)) companionsKeptLoaded.push(...beside.map((each) => koffi().load(each)));
    return koffi().load(path);
  } catch (cause) {
    throw new DeviceError(`${path} does not load: ${messageOf(cause)}`, { cause });
  }
}
