/** Stands in for NVRTC and a GPU: the printed CUDA is compiled as C++, with a thread for each thread. */
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { KernelCache } from "../../src/device/host/kernel-cache.ts";

/** CUDA's builtins, as its programming guide defines them. */
const builtins = `
#include <math.h>
#include <pthread.h>
#include <string.h>
#include <utility>
#define __global__
#define __device__
#define __shared__
#define __forceinline__ inline
#define __launch_bounds__(n)
#define __align__(n) __attribute__((aligned(n)))
#define __builtin_assume(condition) if (!(condition)) __builtin_trap()
#define __ffs __builtin_ffs
#define __ffsll __builtin_ffsll
struct Place { unsigned x; };
static thread_local Place threadIdx, blockIdx;
static Place gridDim;
static pthread_barrier_t meeting;
extern "C" { __align__(64) char local_memory[1 << 18]; }
static void __syncthreads() { pthread_barrier_wait(&meeting); }
template <class T> T atomicXor(T* p, T b) { return __atomic_fetch_xor(p, b, __ATOMIC_RELAXED); }`;

const launcher = (entry) => `
static unsigned long long* words;
template <class... P> constexpr int arity(void (*)(P...)) { return sizeof...(P); }
template <class... P, size_t... i> void invoke(void (*kernel)(P...), std::index_sequence<i...>) {
  kernel(*(P*)&words[i]...);
}
static void* work(void* thread) {
  threadIdx.x = (size_t)thread;
  for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++, __syncthreads())
    invoke(${entry}, std::make_index_sequence<arity(${entry})>());
  return 0;
}
extern "C" int parameter_count() { return arity(${entry}); }
extern "C" void launch(unsigned groups, unsigned size, unsigned long long* args) {
  pthread_t threads[1024];
  words = args, gridDim.x = groups;
  pthread_barrier_init(&meeting, 0, size);
  for (size_t i = 0; i < size; i++) pthread_create(&threads[i], 0, work, (void*)i);
  for (size_t i = 0; i < size; i++) pthread_join(threads[i], 0);
}`;

const flags = ["-std=c++17", "-w", "-shared", "-fPIC", "-pthread", "-Wl,-Bsymbolic", "-xc++", "-"];

/** An image is the length of a shared library, and then the library. */
export function hostCompiler() {
  const compiler = {
    name: "the host's C++",
    options: [builtins, launcher(""), process.arch, ...flags],
    compilations: 0,
    compile(source) {
      compiler.compilations++;
      const input = [builtins, source, launcher(/^manycore_\w+/m.exec(source)[0])].join("\n");
      const library = new KernelCache().inWorkFolder((folder) => {
        execFileSync("c++", [...flags, "-o", join(folder, "kernel.so")], { input });
        return readFileSync(join(folder, "kernel.so"));
      });
      return {
        image: Buffer.concat([Buffer.from(Uint32Array.of(library.length).buffer), library]),
      };
    },
  };
  return compiler;
}
