import { DeviceError } from "../array/errors.ts";
import type { Openers } from "./select.ts";
import { openWasm } from "./wasm/browser.ts";

function needsNode(): never {
  throw new DeviceError('it needs Node.js; in a browser, use "wasm"');
}

export const openers: Openers = {
  native: needsNode,
  wasm: openWasm,
  cuda: needsNode,
  opencl: needsNode,
};
