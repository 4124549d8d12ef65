/** Finds the driver, and CUDA's libraries where the toolkit, conda, pip or the system put them. */
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { DeviceError, messageOf } from "../../array/errors.ts";
import type { Library } from "../gpu/binding.ts";
import { loadForGood } from "../host/foreign-library.ts";

const isWindows = process.platform === "win32";

/** The second place is where containers mount the host's driver, not always known to the loader. */
const driverPaths = isWindows
  ? ["nvcuda.dll"]
  : ["libcuda.so.1", "/usr/local/nvidia/lib64/libcuda.so.1"];

export function loadDriver(): Library {
  for (const path of driverPaths) {
    try {
      return loadForGood(path);
    } catch {
      continue;
    }
  }
  throw new DeviceError(`${driverPaths[0]} was not found; it needs an NVIDIA GPU and its driver`);
}

/** Files of the library `stem`, such as "nvrtc", likeliest first. Python is asked only at the end. */
export function* findLibrary(stem: string, env = process.env): Generator<string> {
  const roots = [env.CUDA_HOME, env.CUDA_PATH, env.CONDA_PREFIX, "/usr/local/cuda", "/opt/cuda"];
  const folders = [
    ...roots.filter((root) => root !== undefined).flatMap(foldersUnder),
    ...(env.LD_LIBRARY_PATH?.split(":") ?? []),
    ...["/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64"],
  ];
  // A relative folder would load whatever lies in the working directory.
  for (const folder of folders.filter(isAbsolute)) yield* filesOf(stem, folder);
  for (const folder of pipFolders(env)) yield* filesOf(stem, folder);
}

/** Since CUDA 13, Windows has a folder for each processor: `x86_64` in a wheel, and else `x64`. */
function foldersUnder(root: string): string[] {
  const windows = ["bin", "bin/x64", "bin/x86_64", "Library/bin", "Library/bin/x64"];
  return (isWindows ? windows : ["lib64", "lib"]).map((folder) => join(root, folder));
}

/** Newest first: `libnvrtc.so.13`, or `nvrtc64_130_0.dll`. */
function filesOf(stem: string, folder: string): string[] {
  const name = isWindows ? `^${stem}64_[\\d_]+\\.dll$` : `^lib${stem}\\.so(\\.\\d+){1,2}$`;
  return entriesOf(folder)
    .filter((entry) => new RegExp(name).test(basename(entry)))
    .sort((a, b) => b.localeCompare(a, "en", { numeric: true }));
}

/** NVIDIA's wheels unpack under `nvidia/<package>`. */
function pipFolders(env: NodeJS.ProcessEnv): string[] {
  const listPaths = ["-c", "import sys; print(*sys.path, sep='\\n')"];
  const options = { env, encoding: "utf8", timeout: 10_000 } as const;
  const { stdout } = spawnSync(isWindows ? "python" : "python3", listPaths, options);
  const sites = (stdout ?? "").split(/\r?\n/).filter(isAbsolute);
  const packages = sites.flatMap((site) => entriesOf(join(site, "nvidia")));
  return packages.flatMap(foldersUnder);
}

function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder).map((entry) => join(folder, entry));
  } catch {
    return [];
  }
}

/** Loads a library after those beside it that it opens by bare name, which pip does not arrange. */
export function loadWith(path: string, companions: readonly string[]): Library {
  try {
    const beside = companions.flatMap((stem) => filesOf(stem, dirname(path)));
    if (isAbsolute(path)) for (const each of beside) loadForGood(each);
    return loadForGood(path);
  } catch (cause) {
    throw new DeviceError(`${path} does not load: ${messageOf(cause)}`, { cause });
  }
}
