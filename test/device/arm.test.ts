/** Runs the C printed for 64-bit Arm under an emulator, against the interpreter. */
import { execFileSync, spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { Compiler } from "../../src/device/native/compiler.ts";
import { entryName } from "../../src/device/native/printer.ts";
import { instructionSetOf, nativeTarget, printNative } from "../../src/device/native/target.ts";
import { scratchFolder } from "../support/cli.ts";
import { conformanceCases, runCase } from "../support/conformance.ts";
import { reportMissing } from "../support/devices.ts";
import { bareTarget, referenceDevice } from "../support/reference-device.ts";

const [crossCompiler, emulator] = ["aarch64-linux-gnu-gcc", "qemu-aarch64"];

/** Reads the input and the output from standard input, runs the grid, and prints the output. */
const harness = (inputBytes, outputBytes, groups) => `
#include <unistd.h>
static _Alignas(64) char data[${inputBytes + outputBytes}], local[4096];
int main(void) {
  for (long got = 0; got < sizeof data;) got += read(0, data + got, sizeof data - got);
  double args[] = { (long)data, (long)data + ${inputBytes}, 3 };
  for (long group = 0; group < ${groups}; group++) ${entryName}(args, group, ${groups}, local);
  return write(1, data + ${inputBytes}, ${outputBytes}) != ${outputBytes};
}`;

describe("the native device's C on Arm", () => {
  const absent = [crossCompiler, emulator].find(
    (program) => spawnSync(program, ["--version"]).error,
  );
  if (absent !== undefined) return reportMissing(absent, "it is not on the PATH");
  const { macros } = new Compiler([crossCompiler]);
  const target = nativeTarget(instructionSetOf(macros), bareTarget);

  const emulated = referenceDevice(target);
  const copy = emulated.perform;
  emulated.perform = (command) => {
    if (command.kind !== "run") return copy(command);
    const [{ procedure, groups }] = command.prepared;
    const [input, output] = command.operands.map((memory) => memory.view(Uint8Array));
    const path = join(scratchFolder(), "kernel");
    writeFileSync(
      `${path}.c`,
      printNative(procedure, macros) + harness(input.length, output.length, groups),
    );
    const flags = ["-O2", "-w", "-static", "-ffp-contract=off", "-fno-strict-aliasing"];
    execFileSync(crossCompiler, [...flags, `${path}.c`, "-o", path, "-lm"]);
    output.set(execFileSync(emulator, [path], { input: Buffer.concat([input, output]) }));
  };

  // The harness passes no rest arguments.
  const cases = conformanceCases(target).filter(({ kernel }) => kernel.name !== "calling");

  it.each(cases)("runs $kernel.name as the interpreter does", (each) => {
    expect(target.features).toContain("fma");
    expect(runCase(emulated, each)).toEqual(runCase(referenceDevice(target), each));
  });
});
