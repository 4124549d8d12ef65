/** Whole processes, from start to exit, beside a Python script that does the same. */
import { execFileSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { tabulate } from "../../src/array/arithmetic.ts";
import { copy, slice, type NdArray } from "../../src/index.ts";
import { writeNpy, writeNpz } from "../../src/io/index.ts";
import { randomSource } from "../../test/support/random.ts";
import type { Case, Contender, Settings } from "../case.ts";
import { python, requireScipy } from "../peers/scipy.ts";
import { commandPath, runModule } from "../process.ts";
import { scratchFolder } from "../scratch.ts";
import { Draw, type View } from "./draw.ts";

interface Task {
  readonly title: string;
  /** By file name. */
  readonly inputs: Record<string, View>;
  /** Ours, without the output and the common options. */
  readonly args: string;
  /** The modules that Python needs beside NumPy, and its expression for the result. */
  readonly script: readonly [modules: string, result: string];
}

export function commandCases({ device, seed }: Settings): Case[] {
  const draw = new Draw(randomSource(seed));
  const drawn = [1e3, 1e5, 1e7].flatMap((size) =>
    [realFft, tridiagonal, tridiagonalCsv, poisson(false)].map((task) => task(draw, size)),
  );
  const later = [1e3, 1e5, 1e7].flatMap((size) =>
    [banded, poisson(true), archivedFft].map((task) => task(draw, size)),
  );
  const large = [fft(draw, "1 MiB", [256, 256]), fft(draw, "1 GiB", [256, 512, 512])];
  return [importCase, ...[...large, ...drawn, ...later].map((task) => taskCase(task, device.name))];
}

const importCase: Case = {
  name: 'command import "manycore"',
  setUp() {
    const script =
      'const t = performance.now(); await import("manycore"); console.log(`${performance.now() - t}`)';
    const run = (): number => runModule<number>(script) / 1000;
    return { ours: { name: "manycore", run, reset() {}, error: () => 0 }, peers: [], tolerance: 0 };
  },
};

function fft(draw: Draw, size: string, shape: number[]): Task {
  return {
    title: `fft of a ${size} file`,
    inputs: { "x.npy": draw.view("complex128", shape, 0, "packed") },
    args: "fft x.npy",
    script: ["scipy.fft", 'scipy.fft.fftn(np.load("x.npy"), workers=threads, overwrite_x=True)'],
  };
}

function realFft(draw: Draw, size: number): Task {
  const x = draw.view("float64", draw.shape(size, draw.pick([1, 2, 3])), 0, "packed");
  return {
    title: `fft --real ${x.title}`,
    inputs: { "x.npy": x },
    args: "fft x.npy --real",
    script: ["scipy.fft", 'scipy.fft.rfftn(np.load("x.npy"), workers=threads)'],
  };
}

function tridiagonal(draw: Draw, size: number): Task {
  const shape = draw.shape(size, draw.pick([1, 2]));
  const band = (length: number, shift = 0): View => draw.view("float64", [length], shift, "packed");
  const [n, b] = [shape[0], draw.view("float64", shape, 0, "packed")];
  return {
    title: `tridiagonal ${b.title}`,
    inputs: { "l.npy": band(n - 1), "d.npy": band(n, 4), "u.npy": band(n - 1), "b.npy": b },
    args: "tridiagonal --lower l.npy --diagonal d.npy --upper u.npy --rhs b.npy --axis 0",
    script: [
      "scipy.linalg",
      'scipy.linalg.lapack.dgtsv(*[np.load(f + ".npy") for f in "ldub"])[3]',
    ],
  };
}

/** Text is slow on both sides, so this gets a tenth of the usual size. */
function tridiagonalCsv(draw: Draw, size: number): Task {
  const rows = Math.ceil(size / 10);
  const solve = "(lambda l, d, u, b: scipy.linalg.lapack.dgtsv(l[1:], d, u[:-1], b)[3])";
  return {
    title: `tridiagonal of ${rows} rows of CSV`,
    inputs: { "system.csv": draw.view("float64", [rows, 4], 0, "packed") },
    args: "tridiagonal system.csv",
    script: ["scipy.linalg", `${solve}(*np.loadtxt("system.csv", delimiter=",").T)`],
  };
}

function poisson(isBatch: boolean): (draw: Draw, size: number) => Task {
  return (draw, size) => {
    const shape = draw.shape(size, draw.pick([2, 3]));
    const rhs = draw.view("float64", shape, 0, "packed");
    const axes = [...shape.keys()].slice(Number(isBatch));
    const along = `axes=[${axes}], workers=threads`;
    const modes = `[2 * np.cos(np.pi * np.arange(1, n + 1) / n) - 2 for n in f.shape[${axes[0]}:]]`;
    const solve = `(lambda f: scipy.fft.idstn(scipy.fft.dstn(f, ${along}) / sum(np.ix_(*${modes})), ${along}))`;
    const batch = isBatch ? ` --axes ${axes}` : "";
    return {
      title: `poisson${batch} ${rhs.title}`,
      inputs: { "f.npy": rhs },
      args: `poisson f.npy --boundary dirichlet${batch}`,
      script: ["scipy.fft", `${solve}(np.load("f.npy"))`],
    };
  };
}

function banded(draw: Draw, size: number): Task {
  const side = draw.pick([2, 3, 4]);
  const shape = draw.shape(size / side, draw.pick([1, 2]));
  const [noise, b] = [[2 * side + 1, shape[0]], shape].map((each) =>
    draw.view("float64", each, 0, "packed"),
  );
  const dominant = (): NdArray => {
    const band = noise.make();
    copy(4 * side, { out: slice(band, side) });
    return band;
  };
  const arrays = 'np.load("a.npy"), np.load("b.npy"), True, True, False';
  return {
    title: `banded ${b.title}, ${2 * side + 1} diagonals`,
    inputs: { "a.npy": { ...noise, make: dominant }, "b.npy": b },
    args: `banded a.npy --rhs b.npy --bands ${side},${side}`,
    script: ["scipy.linalg", `scipy.linalg.solve_banded((${side}, ${side}), ${arrays})`],
  };
}

function archivedFft(draw: Draw, size: number): Task {
  const x = draw.view("complex128", draw.shape(size, draw.pick([1, 2, 3])), 0, "packed");
  return {
    title: `fft of .npz ${x.title}`,
    inputs: { "x.npz": x },
    args: "fft x.npz",
    script: [
      "scipy.fft",
      'scipy.fft.fftn(np.load("x.npz")["x"], workers=threads, overwrite_x=True)',
    ],
  };
}

function taskCase({ title, inputs, args, script }: Task, device: string): Case {
  return {
    name: `command ${title}`,
    group: "commands",
    isLong: !title.includes("MiB"),
    async setUp(threads) {
      requireScipy();
      const { folder: cwd, dispose } = scratchFolder();
      for (const [name, view] of Object.entries(inputs)) await writeInput(join(cwd, name), view);
      const runPython = (modules: string, code: string): Buffer =>
        execFileSync(python, ["-c", `import ${modules}\nthreads = ${threads}\n${code}`], { cwd });
      const flags = ["-o", "ours.npy", "--device", device, "--threads", `${threads}`, "--quiet"];
      const command = [commandPath, ...args.split(" "), ...flags];
      const theirs: Contender = {
        name: "NumPy and SciPy",
        reset: () => rmSync(join(cwd, "theirs.npy"), { force: true }),
        run: () => runPython(`numpy as np, ${script[0]}`, `np.save("theirs.npy", ${script[1]})`),
        error: () => 0,
      };
      const ours: Contender = {
        name: "manycore",
        reset: () => rmSync(join(cwd, "ours.npy"), { force: true }),
        run: () => execFileSync(process.execPath, command, { cwd }),
        error: () => Number(runPython("numpy as np", printError)),
      };
      theirs.run();
      const tolerance = args.startsWith("fft") ? 1e-14 : 1e-9;
      return { ours, peers: [theirs], tolerance, rounds: 5, dispose };
    },
  };
}

const printError = `ours, theirs = np.load("ours.npy"), np.load("theirs.npy")
print(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs))`;

/** A CSV file gets no header, so that its four columns are a system's. */
async function writeInput(path: string, view: View): Promise<void> {
  const array = view.make();
  if (path.endsWith(".npz")) return writeNpz(path, { x: array });
  if (!path.endsWith(".csv")) return writeNpy(path, array);
  const lines = tabulate(array.shape[0], (row) => array.data.subarray(4 * row, 4 * row + 4).join());
  writeFileSync(path, lines.join("\n"));
}
