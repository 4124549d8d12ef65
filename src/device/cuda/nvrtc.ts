import { DeviceError, messageOf } from "../../array/errors.ts";
import { bind, cString, type Bound, type Handle, type Library } from "../gpu/binding.ts";
import type { Parameter } from "../gpu/binding.ts";
import { findLibrary, loadWith } from "./libraries.ts";

/** A test holds these against nvrtc.h. */
export const signatures = {
  nvrtcVersion: ["pointer", "pointer"],
  nvrtcGetNumSupportedArchs: ["int*"],
  nvrtcGetSupportedArchs: ["pointer"],
  nvrtcCreateProgram: ["handle*", "string", "string", "int", "pointer", "pointer"],
  nvrtcCompileProgram: ["pointer", "int", "strings"],
  nvrtcGetProgramLogSize: ["pointer", "size*"],
  nvrtcGetProgramLog: ["pointer", "pointer"],
  nvrtcGetCUBINSize: ["pointer", "size*"],
  nvrtcGetCUBIN: ["pointer", "pointer"],
  nvrtcGetPTXSize: ["pointer", "size*"],
  nvrtcGetPTX: ["pointer", "pointer"],
  nvrtcDestroyProgram: ["pointer"],
} as const satisfies Record<string, readonly Parameter[]>;

export const constants = { NVRTC_SUCCESS: 0, NVRTC_ERROR_COMPILATION: 6 } as const;

/** Fusing is the kernel's choice, and arithmetic follows IEEE 754. */
const arithmetic = ["--fmad=false", "--prec-div=true", "--prec-sqrt=true", "--ftz=false"];

/** NVRTC 11 starts from an older C++, and 11.2 takes the assembler's option only as a word apart. */
const dialect = ["--std=c++17", "-Xptxas", "-v"];

/** Each major version, with the oldest architecture that it knows. */
const releases = [
  { major: 13, oldest: 75, conda: "cuda-nvrtc=13", pip: "nvidia-cuda-nvrtc==13.*" },
  { major: 12, oldest: 50, conda: "cuda-nvrtc=12", pip: "nvidia-cuda-nvrtc-cu12" },
  { major: 11, oldest: 35, conda: "cudatoolkit=11", pip: "nvidia-cuda-nvrtc-cu11" },
];

/** NVIDIA's run-time compiler, set for one architecture, such as 90 for compute capability 9.0. */
export class Nvrtc {
  readonly version: readonly [major: number, minor: number];
  readonly options: readonly string[];
  readonly #api: Bound<typeof signatures>;
  /** A GPU newer than the compiler gets PTX, which its driver finishes. */
  readonly #output: "CUBIN" | "PTX";

  constructor(library: Library, architecture: number) {
    const nameOf = library.func("nvrtcGetErrorString", "const char *", ["int32_t"]);
    this.#api = bind(library, signatures, (status, symbol) => {
      if (status === constants.NVRTC_ERROR_COMPILATION) return;
      throw new DeviceError(`${symbol} failed with ${nameOf(status)}`);
    });
    const version = new Int32Array(2);
    this.#api.nvrtcVersion(version, version.subarray(1));
    this.version = [version[0], version[1]];

    const known = new Int32Array(this.#api.nvrtcGetNumSupportedArchs());
    this.#api.nvrtcGetSupportedArchs(known);
    const nearest = Math.max(...known.filter((each) => each <= architecture));
    if (nearest < 0) throw new DeviceError(`${this.name} is too new for an sm_${architecture} GPU`);
    this.#output = nearest === architecture ? "CUBIN" : "PTX";
    const kind = this.#output === "CUBIN" ? "sm" : "compute";
    // A kernel from NVRTC's own cache, which it has since 12.9, comes with no report of spills.
    const fresh = 100 * version[0] + version[1] >= 1209 ? ["--no-cache"] : [];
    this.options = [`--gpu-architecture=${kind}_${nearest}`, ...arithmetic, ...dialect, ...fresh];
  }

  get name(): string {
    return `NVRTC ${this.version.join(".")}`;
  }

  /**
   * The image that the driver loads, and what the compiler had to say. The assembler may spill
   * registers to fit more workgroups on a multiprocessor; it is then told that one will do. Telling
   * it so always would double the registers of kernels that need no more.
   */
  compile(source: string): { image: Buffer; log: string } {
    const first = this.#compileOnce(source);
    if (!/\b[1-9]\d* bytes spill stores/.test(first.log)) return first;
    return this.#compileOnce(source.replace(/(?<=__launch_bounds__\(\d+)\)/, ", 1)"));
  }

  #compileOnce(source: string): { image: Buffer; log: string } {
    const program = this.#api.nvrtcCreateProgram(source, "kernel.cu", 0, null, null);
    try {
      const { options } = this;
      const status = this.#api.nvrtcCompileProgram(program, options.length, options);
      const log = cString(this.#read(program, "ProgramLog"));
      if (status === constants.NVRTC_SUCCESS)
        return { image: this.#read(program, this.#output), log };
      throw new DeviceError(`${this.name} could not compile a kernel: ${log.slice(0, 2000)}`);
    } finally {
      this.#api.nvrtcDestroyProgram(BigUint64Array.of(program));
    }
  }

  #read(program: Handle, what: "ProgramLog" | "CUBIN" | "PTX"): Buffer {
    const bytes = Buffer.alloc(this.#api[`nvrtcGet${what}Size`](program));
    this.#api[`nvrtcGet${what}`](program, bytes);
    return bytes;
  }
}

/** The NVRTC in MANYCORE_NVRTC, or else the first one found that suits the GPU and its driver. */
export function findNvrtc(architecture: number, driverMajor = Infinity, env = process.env): Nvrtc {
  const setting = env.MANYCORE_NVRTC ?? "";
  const refusals = new Set<string>();
  for (const path of setting === "" ? findLibrary("nvrtc", env) : [setting]) {
    try {
      const nvrtc = new Nvrtc(loadWith(path, ["nvrtc-builtins"]), architecture);
      if (nvrtc.version[0] <= driverMajor) return nvrtc;
      refusals.add(`${path} is ${nvrtc.name}, but the driver runs CUDA ${driverMajor} at most`);
    } catch (error) {
      refusals.add(messageOf(error));
    }
  }
  const reason = refusals.size === 0 ? "NVRTC was not found" : [...refusals].join("; ");
  throw new DeviceError(`${reason}; ${adviceFor(architecture, driverMajor)}`);
}

function adviceFor(architecture: number, driverMajor: number): string {
  const known = releases.filter(({ oldest }) => oldest <= architecture);
  if (known.length === 0) return "this GPU is too old for CUDA 11; try the opencl device";
  const release = known.find(({ major }) => major <= driverMajor);
  if (release === undefined) return "update NVIDIA's driver to one for CUDA 11.2 or later";
  const packages = `the CUDA ${release.major} toolkit, conda's ${release.conda} or pip's ${release.pip}`;
  return `install ${packages}, or name the library in MANYCORE_NVRTC`;
}
