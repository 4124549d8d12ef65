import { spawnSync, type SpawnSyncReturns } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DeviceError } from "../../array/errors.ts";

/** The compiler's predefined macros, which name its version and the processor's extensions. */
export type Macros = ReadonlyMap<string, string>;

/** Fusing is the kernel's choice, and `-ffast-math` would flush JavaScript's own subnormals. */
const commonFlags = wordsOf(`-std=gnu11 -O2 -w -pipe -shared -fPIC -ffp-contract=off
  -fno-math-errno -fno-trapping-math -fno-strict-aliasing -fno-stack-protector
  -fno-tree-vectorize -fno-tree-slp-vectorize`);

const processorFlags: Partial<Record<NodeJS.Architecture, string[]>> = {
  x64: ["-march=native", "-mprefer-vector-width=512"],
  arm64: ["-mcpu=native"],
};

/** The machine's C compiler, GCC or Clang, set for the processor that this process runs on. */
export class Compiler {
  readonly macros: Macros;
  /** Everything but the source that decides what the compiler produces. */
  readonly identity: string;
  readonly #command: string[];

  /** `command` is the program and any flags of the user's, which come last and so prevail. */
  constructor(command = wordsOf(process.env.MANYCORE_CC)) {
    const [program = "cc", ...userFlags] = command;
    const choosesProcessor = userFlags.some((flag) => /^-m(arch|cpu)=/.test(flag));
    const tuned = choosesProcessor ? [] : (processorFlags[process.arch] ?? []);
    const probe = (flags: string[]): [string[], SpawnSyncReturns<string>] => {
      const args = [...commonFlags, ...flags, ...userFlags];
      const options = { input: "", encoding: "utf8" } as const;
      return [[program, ...args], spawnSync(program, [...args, "-dM", "-E", "-xc", "-"], options)];
    };
    let [chosen, result] = probe(tuned);
    if (result.status !== 0) [chosen, result] = probe([]);
    const definitions = [...(result.stdout ?? "").matchAll(/^#define (\S+) (.*)$/gm)];
    this.macros = new Map(definitions.map(([, name, value]) => [name, value]));
    if (result.status !== 0 || !this.macros.has("__GNUC__")) {
      const reason = result.error === undefined ? "is not a working GCC or Clang" : "was not found";
      const remedy = "install GCC or Clang, or name one in MANYCORE_CC";
      throw new DeviceError(`the C compiler "${program}" ${reason}; ${remedy}`);
    }
    this.#command = isMistuned(this.macros) ? [...chosen, "-mtune=icelake-server"] : chosen;
    this.identity = [...this.#command, ...definitions.map(([line]) => line).sort()].join("\n");
  }

  get description(): string {
    const [name, major, minor] = this.macros.has("__clang__")
      ? ["Clang", "__clang_major__", "__clang_minor__"]
      : ["GCC", "__GNUC__", "__GNUC_MINOR__"];
    return `${name} ${this.macros.get(major)}.${this.macros.get(minor)}`;
  }

  /** Compiles each source to a shared library in `folder`, `jobs` at a time, and returns the bytes. */
  compile(sources: readonly string[], flags: string[], folder: string, jobs: number): Buffer[] {
    const paths = sources.map((_, position) => join(folder, `${position}`));
    sources.forEach((source, position) => writeFileSync(`${paths[position]}.c`, source));
    // Node cannot wait for several children synchronously; xargs can.
    const command = [...this.#command, "{}.c", "-o", "{}.so", ...flags];
    const result = spawnSync("xargs", ["-0", `-P${jobs}`, "-I{}", ...command], {
      input: paths.join("\0"),
      encoding: "utf8",
    });
    if (result.status !== 0) {
      const reason = result.error?.message ?? result.stderr.trim().slice(0, 2000);
      throw new DeviceError(`${this.description} could not compile a kernel: ${reason}`);
    }
    return paths.map((path) => readFileSync(`${path}.so`));
  }
}

/**
 * A GCC that is older than the processor tunes for Zen 3, which had no 512-bit registers. It then
 * spills them needlessly, and butterflies take about 13% longer.
 */
function isMistuned(macros: Macros): boolean {
  return macros.has("__AVX512F__") && macros.has("__tune_znver3__");
}

function wordsOf(setting = ""): string[] {
  return setting.split(/\s+/).filter((word) => word !== "");
}
