import { openCuda } from "./cuda/runtime.ts";
import { openNative } from "./native/runtime.ts";
import { openOpenCl } from "./opencl/runtime.ts";
import type { Openers } from "./device.ts";
import { openWasm } from "./wasm/node.ts";

export { resultBuffer } from "./host/result-memory.ts";

export const openers: Openers = {
  native: openNative,
  wasm: openWasm,
  cuda: openCuda,
  opencl: openOpenCl,
};
