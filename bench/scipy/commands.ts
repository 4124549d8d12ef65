/** Whole processes, from start to exit. */
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { partOf, readArrayPart } from "../../src/io/array-file.ts";
import { writeNpy } from "../../src/io/index.ts";
import type { Case, Contender, Settings } from "../case.ts";
import { relativeError } from "../error.ts";
import { alignedArray, fillWithNoise } from "../fft/arrays.ts";
import { fftn } from "../../src/index.ts";
import { missingScipy, python } from "../peers/scipy.ts";

const root = fileURLToPath(new URL("../..", import.meta.url));

export function commandCases({ device }: Settings): Case[] {
  const files: [name: string, shape: number[]][] = [
    ["1 MiB", [256, 256]],
    ["1 GiB", [256, 512, 512]],
  ];
  return [importCase, ...files.map(([name, shape]) => fileCase(name, shape, device.name))];
}

const importCase: Case = {
  name: 'command import "manycore"',
  setUp() {
    const script =
      'const t = performance.now(); await import("manycore"); console.log(performance.now() - t)';
    const run = (): number =>
      Number(execFileSync(process.execPath, ["--input-type=module", "-e", script], { cwd: root })) /
      1000;
    return { ours: { name: "manycore", run, reset() {}, error: () => 0 }, peers: [], tolerance: 0 };
  },
};

function fileCase(size: string, shape: number[], device: string): Case {
  return {
    name: `command fft of a ${size} file`,
    isLong: size.endsWith("GiB"),
    async setUp(threads) {
      const cwd = mkdtempSync(join(tmpdir(), "manycore-bench-"));
      const x = alignedArray("complex128", shape);
      fillWithNoise(x.data);
      await writeNpy(join(cwd, "in.npy"), x);
      const box = { start: shape.with(0, 1).fill(0, 1), shape: shape.with(0, 1) };
      const expected = partOf(fftn(x, { out: x }), box).array.data.slice();

      const side = (name: string, program: string, args: string[]): Contender => ({
        name,
        reset: () => rmSync(join(cwd, "out.npy"), { force: true }),
        run: () => void execFileSync(program, args, { cwd }),
        error: async () =>
          relativeError(
            (await readArrayPart(join(cwd, "out.npy"), () => box)).array.data,
            expected,
          ),
      });
      const flags = ["--device", device, "--threads", `${threads}`, "--quiet"];
      const command = [join(root, "dist/cli/main.js"), "fft", "in.npy", "-o", "out.npy", ...flags];
      const script = `import numpy, scipy.fft
numpy.save("out.npy", scipy.fft.fftn(numpy.load("in.npy"), workers=${threads}, overwrite_x=True))`;
      return {
        ours: side("manycore", process.execPath, command),
        peers: [missingScipy() ?? side("NumPy and SciPy", python, ["-c", script])],
        ...{ tolerance: 1e-14, rounds: 5 },
        dispose: () => rmSync(cwd, { recursive: true }),
      };
    },
  };
}
