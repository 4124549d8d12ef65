/**
 * The one library that creates threads. It walks a script of doubles, in which every address and
 * count is exact, so a whole list of dispatches costs one foreign call:
 *
 *     dispatch count, scratch address, then for each dispatch:
 *       length, entry, groups, threads, is dynamic, local bytes, arguments…, routine entries…
 */
import type { KoffiFunc } from "koffi";
import type { Libraries } from "./libraries.ts";

const scriptHeaderLength = 2;
export const dispatchHeaderLength = 6;

const source = `
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>
int omp_get_thread_num(void);
typedef void Entry(const double* args, int64_t group, int64_t groups, char* local);

void manycore_run(uintptr_t address) {
  const double* script = (const double*)address;
  char* scratch = (char*)(uintptr_t)script[1];
  const double* dispatch = script + ${scriptHeaderLength};
  for (int left = script[0]; left > 0; left--, dispatch += (int)dispatch[0]) {
    Entry* entry = (Entry*)(uintptr_t)dispatch[1];
    const double* args = dispatch + ${dispatchHeaderLength};
    int64_t groups = dispatch[2], threads = dispatch[3], local = dispatch[5];
#ifdef _OPENMP
    if (threads > 1) {
      #pragma omp parallel num_threads(threads)
      {
        char* mine = scratch + local * omp_get_thread_num();
        if (dispatch[4]) {
          #pragma omp for schedule(dynamic) nowait
          for (int64_t group = 0; group < groups; group++) entry(args, group, groups, mine);
        } else {
          #pragma omp for schedule(static) nowait
          for (int64_t group = 0; group < groups; group++) entry(args, group, groups, mine);
        }
      }
      continue;
    }
#endif
    for (int64_t group = 0; group < groups; group++) entry(args, group, groups, scratch);
  }
}

double manycore_address(void* pointer) { return (uintptr_t)pointer; }

static void advise(uintptr_t start, uintptr_t length, int advice) {
  uintptr_t mask = sysconf(_SC_PAGESIZE) - 1, first = (start + mask) & ~mask;
  uintptr_t end = (start + length) & ~mask;
  if (first < end) madvise((void*)first, end - first, advice);
}

void manycore_discard(uintptr_t start, uintptr_t length) { advise(start, length, MADV_DONTNEED); }

void manycore_use_huge_pages(uintptr_t start, uintptr_t length) {
#ifdef MADV_HUGEPAGE
  advise(start, length, MADV_HUGEPAGE);
#endif
}
`;

export interface Dispatcher {
  readonly hasThreads: boolean;
  readonly run: KoffiFunc<(scriptAddress: number) => void>;
  readonly addressOf: (data: ArrayBufferView | ArrayBuffer) => number;
  /** Returns the whole pages of a range to the system. */
  readonly discard: (address: number, byteLength: number) => void;
  readonly useHugePages: (address: number, byteLength: number) => void;
}

/** Unloading an OpenMP runtime under its sleeping threads crashes the process at exit. */
const openMpFlags = process.platform === "darwin" ? ["-fopenmp"] : ["-fopenmp", "-Wl,-z,nodelete"];

export function loadDispatcher(libraries: Libraries): Dispatcher {
  try {
    return withShortSpins(() => bind(libraries, openMpFlags));
  } catch {
    // OpenMP's library may be missing when linking or when loading. One core still works.
    return bind(libraries, []);
  }
}

/**
 * GCC's OpenMP spins for milliseconds at a barrier. When other work takes a core, each dispatch then
 * lasts a whole time slice, a hundred times as long as a small one needs. It reads this as it loads.
 */
function withShortSpins(load: () => Dispatcher): Dispatcher {
  const { env } = process;
  if ("GOMP_SPINCOUNT" in env || "OMP_WAIT_POLICY" in env) return load();
  env.GOMP_SPINCOUNT = "3000";
  try {
    return load();
  } finally {
    delete env.GOMP_SPINCOUNT;
  }
}

function bind(libraries: Libraries, flags: string[]): Dispatcher {
  const [library] = libraries.load([source], flags);
  return {
    hasThreads: flags.length > 0,
    run: library.func("void manycore_run(uintptr_t)"),
    addressOf: library.func("double manycore_address(void*)"),
    discard: library.func("void manycore_discard(uintptr_t, uintptr_t)"),
    useHugePages: library.func("void manycore_use_huge_pages(uintptr_t, uintptr_t)"),
  };
}
