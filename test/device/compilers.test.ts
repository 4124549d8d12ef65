import { describe } from "vitest";
import { KernelCache } from "../../src/device/host/kernel-cache.ts";
import { Compiler } from "../../src/device/native/compiler.ts";
import { NativeDevice } from "../../src/device/native/runtime.ts";
import { conformsToInterpreter } from "../support/conformance.ts";
import { reportMissing } from "../support/devices.ts";

const processors = process.arch === "x64" ? ["", "-march=haswell", "-march=x86-64"] : [""];
const commands = ["gcc", "clang"].flatMap((cc) => processors.map((flag) => `${cc} ${flag}`.trim()));

describe.each(commands)("the native device under %s", (command) => {
  let device;
  try {
    device = new NativeDevice(new Compiler(command.split(" ")), new KernelCache());
  } catch (error) {
    return reportMissing(command, error.message);
  }
  conformsToInterpreter(device);
});
