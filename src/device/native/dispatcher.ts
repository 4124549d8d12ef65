/**
 * The one library that creates threads. It walks a script of doubles, in which every address and
 * count is exact, so a whole list of dispatches costs one foreign call:
 *
 *     dispatch count, scratch address, then for each dispatch:
 *       length, entry, groups, threads, is dynamic, local bytes, arguments…, routine entries…
 */
import type { KoffiFunc, LibraryHandle } from "koffi";
import type { Libraries } from "./libraries.ts";
import { teamSource } from "./team.ts";

const scriptHeaderLength = 2;
export const dispatchHeaderLength = 6;

export const dispatcherSource = `
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>
typedef void Entry(const double* args, int64_t group, int64_t groups, char* local);

typedef struct {
  double length, entry, groups, threads, is_dynamic, local_bytes, args[];
} Dispatch;

typedef struct {
  const Dispatch* dispatch;
  char* scratch;
  /** Of a dynamic dispatch: the groups that threads have claimed. */
  _Atomic int64_t* claimed;
} Task;

static int64_t threads_of(Task task) { return task.dispatch->threads; }

static char* local_of(Task task, int64_t thread) {
  return task.scratch + thread * (int64_t)task.dispatch->local_bytes;
}

static void run_groups(const Dispatch* dispatch, int64_t first, int64_t end, char* local) {
  Entry* entry = (Entry*)(uintptr_t)dispatch->entry;
  int64_t groups = dispatch->groups;
  for (int64_t group = first; group < end; group++) entry(dispatch->args, group, groups, local);
}

static void run_share(Task task, int64_t share, char* local) {
  int64_t groups = task.dispatch->groups, shares = threads_of(task), group;
  if (!task.dispatch->is_dynamic) {
    run_groups(task.dispatch, groups * share / shares, groups * (share + 1) / shares, local);
  } else {
    while ((group = (*task.claimed)++) < groups) run_groups(task.dispatch, group, group + 1, local);
  }
}
${teamSource}
void manycore_run(uintptr_t address) {
  const double* script = (const double*)address;
  char* scratch = (char*)(uintptr_t)script[1];
  const double* next = script + ${scriptHeaderLength};
  Team* team = NULL;
  for (int left = script[0]; left > 0; left--, next += (int)next[0]) {
    const Dispatch* dispatch = (const Dispatch*)next;
    if (dispatch->threads <= 1) {
      run_groups(dispatch, 0, dispatch->groups, scratch);
      continue;
    }
    if (team == NULL) team = take_team();
    struct { _Alignas(128) _Atomic int64_t claimed; } line = {0};
    share_out(team == NULL ? NULL : &team->leader, 0, (Task){dispatch, scratch, &line.claimed}, scratch);
  }
  release_team(team);
}

double manycore_address(void* pointer) { return (uintptr_t)pointer; }

void manycore_discard(uintptr_t start, uintptr_t length) {
  uintptr_t mask = sysconf(_SC_PAGESIZE) - 1, first = (start + mask) & ~mask;
  uintptr_t end = (start + length) & ~mask;
  if (first < end) madvise((void*)first, end - first, MADV_DONTNEED);
}
`;

export interface Dispatcher {
  /** Holding it keeps it loaded. */
  readonly library: LibraryHandle;
  readonly run: KoffiFunc<(scriptAddress: number) => void>;
  readonly addressOf: (data: ArrayBufferView | ArrayBuffer) => number;
  /** Returns the whole pages of a range to the system. */
  readonly discard: (address: number, byteLength: number) => void;
}

export function loadDispatcher(libraries: Libraries): Dispatcher {
  const [library] = libraries.load([dispatcherSource], ["-pthread"]);
  return {
    library,
    run: library.func("void manycore_run(uintptr_t)"),
    addressOf: library.func("double manycore_address(void*)"),
    discard: library.func("void manycore_discard(uintptr_t, uintptr_t)"),
  };
}
