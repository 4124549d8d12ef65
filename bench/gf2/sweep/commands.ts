/** The two commands, from the start of the process to its end. */
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { getDevice } from "../../../src/device/index.ts";
import { writeSieveLike } from "../../../src/io/gf2/write-sieve-like.ts";
import { readBitMatrix } from "../../../src/io/index.ts";
import type { Contender } from "../../case.ts";
import { missingScipy, python } from "../../peers/scipy.ts";
import { commandPath } from "../../process.ts";
import { nullspaceCommand } from "../command.ts";
import { msieve } from "../peers.ts";
import type { Drawer } from "./call.ts";

const solving: Drawer = {
  sizes: [12_000, 35_000],
  draw(draw, size) {
    const [rows, weight] = [draw.near(size), draw.near(50)];
    return {
      title: `${rows} sieve-like rows of ${weight}`,
      async sides({ device, threads }, folder) {
        const path = join(folder, "m.mat");
        await writeSieveLike(path, "msieve", { rows, weight });
        const job = { folder, path, matrix: await readBitMatrix(path) };
        const flags = ["--device", getDevice(device).name, "--threads", String(threads)];
        const peers = [msieve(folder, job.matrix, { threads, matPath: path })];
        return { ours: nullspaceCommand(job, flags), peers, rounds: 1 };
      },
    };
  },
};

/** SciPy draws uniform entries, which is less work than a sieve's law. */
const generating: Drawer = {
  sizes: [500, 40_000],
  draw(draw, size) {
    const [rows, weight] = [draw.near(size), draw.near(50)];
    const script = `import scipy.io, scipy.sparse
matrix = scipy.sparse.random_array((${rows}, ${rows}), density=${weight / rows}, rng=1)
scipy.io.mmwrite("m.mtx", matrix, field="pattern")`;
    const args = [
      "generate",
      "-o",
      "m.mtx",
      "--rows",
      `${rows}`,
      "--weight",
      `${weight}`,
      "--quiet",
    ];
    return {
      title: `${rows} rows of ${weight}`,
      async sides(_, cwd) {
        const side = (name: string, program: string, args: string[]): Contender => ({
          name,
          isBatch: true,
          run: () => void execFileSync(program, args, { cwd }),
          async error() {
            const { entryCount } = await readBitMatrix(join(cwd, "m.mtx"));
            return Number(Math.abs(entryCount / (rows * weight) - 1) > 0.1);
          },
        });
        return {
          ours: side("manycore", process.execPath, [commandPath, ...args]),
          peers: [missingScipy() ?? side("SciPy", python, ["-c", script])],
          rounds: 2,
        };
      },
    };
  },
};

export const commandDrawers: Record<string, Drawer> = {
  "command nullspace": solving,
  "command generate": generating,
};
