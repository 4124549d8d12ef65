import { DeviceError } from "../array/errors.ts";
import type { Openers } from "./device.ts";
import { openWasm } from "./wasm/browser.ts";

export function resultBuffer(byteLength: number): ArrayBuffer {
  return new ArrayBuffer(byteLength);
}

function needsNode(): never {
  throw new DeviceError('it needs Node.js; in a browser, use "wasm"');
}

export const openers: Openers = {
  native: needsNode,
  wasm: openWasm,
  cuda: needsNode,
  opencl: needsNode,
};
