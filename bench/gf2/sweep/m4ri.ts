/** M4RI, from Debian's `libm4ri-dev`. Its side starts from a matrix that is already packed as bits. */
import koffi from "koffi";
import type { Contender, Missing } from "../../case.ts";

type Library = ReturnType<typeof load>;

/** From mzd.h, io.h, solve.h and strassen.h. */
function load() {
  const library = koffi.load("libm4ri.so");
  return {
    fromText: library.func("void* mzd_from_str(int, int, const uint8_t*)"),
    copy: library.func("void* mzd_copy(void*, void*)"),
    transpose: library.func("void* mzd_transpose(void*, void*)"),
    free: library.func("void mzd_free(void*)"),
    kernel: library.func("void* mzd_kernel_left_pluq(void*, int)"),
    solve: library.func("int mzd_solve_left(void*, void*, int, int)"),
    multiply: library.func("void* mzd_mul(void*, void*, void*, int)"),
    isZero: library.func("int mzd_is_zero(void*)"),
  };
}

let loaded: Library | undefined;

export function missingM4ri(): Missing | undefined {
  try {
    loaded ??= load();
    return undefined;
  } catch {
    return { name: "M4RI", missing: "install libm4ri-dev" };
  }
}

export class M4riMatrix {
  readonly #m4ri = loaded!;
  readonly #owned: unknown[] = [];
  readonly #bits: unknown;

  constructor(
    private readonly rows: number[][],
    private readonly columnCount: number,
  ) {
    this.#bits = this.#pack(rows, columnCount);
  }

  /** The whole kernel. Despite its name, M4RI's function finds the X with A·X = 0. */
  kernel(side: "left" | "right"): Contender {
    const m4ri = this.#m4ri;
    const equations = (): unknown =>
      (side === "left" ? m4ri.transpose : m4ri.copy)(null, this.#bits);
    const find = (): unknown => {
      const work = equations();
      const kernel = m4ri.kernel(work, 0);
      m4ri.free(work);
      return kernel;
    };
    return {
      name: "M4RI",
      run() {
        const kernel = find();
        if (kernel !== null) m4ri.free(kernel);
      },
      error: () => {
        const kernel = find();
        if (kernel === null) return 0;
        const image = m4ri.multiply(null, this.#own(equations()), this.#own(kernel), 0);
        return Number(m4ri.isZero(this.#own(image)) === 0);
      },
    };
  }

  /** One x with A·x = b, which is checked to exist. */
  solution(b: readonly number[]): Contender {
    const m4ri = this.#m4ri;
    const length = Math.max(this.rows.length, this.columnCount);
    const column = Array.from({ length }, (): number[] => []);
    for (const row of b) column[row].push(0);
    const rightSide = this.#pack(column, 1);
    const solve = (): number => {
      const [work, x] = [this.#bits, rightSide].map((matrix) => m4ri.copy(null, matrix));
      const status = m4ri.solve(work, x, 0, 1);
      m4ri.free(work);
      m4ri.free(x);
      return Math.abs(status);
    };
    return { name: "M4RI", run: () => void solve(), error: solve };
  }

  dispose(): void {
    for (const matrix of this.#owned.splice(0)) this.#m4ri.free(matrix);
  }

  #pack(rows: number[][], columnCount: number): unknown {
    const text = Buffer.alloc(rows.length * columnCount, "0");
    rows.forEach((row, i) => row.forEach((column) => (text[i * columnCount + column] ^= 1)));
    return this.#own(this.#m4ri.fromText(rows.length, columnCount, text));
  }

  #own(matrix: unknown): unknown {
    this.#owned.push(matrix);
    return matrix;
  }
}
