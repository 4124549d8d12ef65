/** One system split over two ranks, beside ScaLAPACK's `pddtsv`. */
import koffi from "koffi";
import type { Communicator } from "../../src/array/communicator.ts";
import type { FloatArray } from "../../src/array/dtype.ts";
import type { Device } from "../../src/device/index.ts";
import { solveTridiagonal } from "../../src/index.ts";
import type { Case, Contender, Missing } from "../case.ts";
import { integer } from "./peers.ts";
import { errorOf, makeSystems } from "./systems.ts";

const [rows, ranks] = [2 ** 25, 2];
const libraryName = "libscalapack-openmpi.so.2.2";

function errorOverRanks(cluster: Communicator, arrays: FloatArray[], x: FloatArray): number {
  const ends = cluster.allGather(Float64Array.of(x[0], x[x.length - 1]));
  return errorOf(arrays, x, [ends[2 * cluster.rank - 1] ?? 0, ends[2 * cluster.rank + 2] ?? 0]);
}

function pddtsv(cluster: Communicator, arrays: FloatArray[]): Contender | Missing {
  let library;
  try {
    library = koffi.load(libraryName);
  } catch {
    return { name: "ScaLAPACK", missing: `install ScaLAPACK for Open MPI (${libraryName})` };
  }
  const context = integer(0);
  library.func("void Cblacs_get(int, int, void*)")(-1, 0, context);
  library.func("void Cblacs_gridinit(void*, const char*, int, int)")(context, "R", 1, ranks);
  const own = rows / ranks;
  // The descriptors of a matrix on a 1 × P grid, and of right sides on a P × 1 grid.
  const [matrix, sides] = [501, 502].map((type) =>
    Int32Array.of(type, context[0], rows, own, 0, own, 0),
  );
  const work = new Float64Array(3 * own + 32 * ranks + 4);
  const copies = arrays.map((array) => array.slice());
  const [lower, diagonal, upper, x] = copies;
  const solve = library.func("pddtsv_", "void", Array(13).fill("void*"));
  const [n, one] = [integer(rows), integer(1)];
  return {
    name: "pddtsv",
    run: () =>
      void solve(
        n,
        one,
        lower,
        diagonal,
        upper,
        one,
        matrix,
        x,
        one,
        sides,
        work,
        integer(work.length),
        integer(0),
      ),
    reset: () => copies.forEach((copy, which) => copy.set(arrays[which])),
    error: () => errorOverRanks(cluster, arrays, x),
  };
}

export function clusterCase(device: Device): Case {
  return {
    name: `tridiagonal 2^25 dominant float64 on ${ranks} ranks`,
    ranks,
    threads: 1,
    setUp(threads, cluster) {
      const arrays = makeSystems("float64", "dominant", rows / ranks, 1);
      const [lower, diagonal, upper, rhs] = arrays;
      if (cluster.rank > 0) lower[0] = 0.5;
      if (cluster.rank < ranks - 1) upper[upper.length - 1] = -0.5;
      const options = { device, threads, cluster, out: rhs.slice() };
      const ours = {
        name: "manycore",
        run: () => void solveTridiagonal({ lower, diagonal, upper }, rhs, options),
        error: () => errorOverRanks(cluster, arrays, options.out),
      };
      return { ours, peers: [pddtsv(cluster, arrays)], tolerance: 30 };
    },
  };
}
