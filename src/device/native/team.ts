/**
 * The native dispatcher's threads, on POSIX threads alone. The thread that runs a script leads a
 * team, whose members form a tree:
 *
 *     0 (the leader) ─┬─ 1 ─┬─ 5       A member offers a dispatch to its children, runs its own
 *                     ├─ 2  ├─ 6       share, and waits for theirs. It takes back any offer that
 *                     ├─ 3  ├─ 7       is still open, and runs that share too.
 *                     └─ 4  └─ 8
 *
 * So a member's cache line is written by two threads, 64 threads are three hops deep, and no run
 * waits for a helper that is asleep, has no core or could not be started. Scripts that run at once
 * have a team each.
 */

const children = 4;

/** About twice what waking a thread takes, and longer than most gaps between calls in a loop. */
const spinNanoseconds = 100_000;

/** C that defines `take_team`, `share_out` and `release_team`, given `Task` and `run_share`. */
export const teamSource = `
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum State { IDLE, OFFERED, WORKING, DISMISSED };

typedef struct Member {
  _Alignas(128) atomic_int state;
  atomic_bool has_sleeper;
  Task task;
  _Alignas(128) struct Member* children[${children}];
  int64_t number;
  bool has_thread;
  pthread_t thread;
  pthread_mutex_t lock;
  pthread_cond_t bell;
} Member;

typedef struct Team {
  Member leader;
  _Alignas(128) atomic_bool is_taken;
  struct Team* _Atomic next;
} Team;

static Team first_team;

static void* zeroed(size_t bytes) {
  void* memory;
  return posix_memalign(&memory, 128, bytes) == 0 ? memset(memory, 0, bytes) : NULL;
}

static int64_t nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static bool changes_soon(Member* member, int state) {
  for (int64_t deadline = 0;;) {
    for (int spins = 0; spins < 128; spins++) {
      if (member->state != state) return true;
#if defined __x86_64__
      __builtin_ia32_pause();
#elif defined __aarch64__
      __asm__ volatile("isb");
#endif
    }
    if (deadline == 0) deadline = nanoseconds() + ${spinNanoseconds};
    else if (nanoseconds() > deadline) return false;
    // Nobody waits for an idle helper, so any other thread has a better use for its core.
    if (state == IDLE) sched_yield();
  }
}

static void await_change(Member* member, int state) {
  while (!changes_soon(member, state)) {
    pthread_mutex_lock(&member->lock);
    member->has_sleeper = true;
    if (member->state == state) pthread_cond_wait(&member->bell, &member->lock);
    pthread_mutex_unlock(&member->lock);
  }
}

static void announce(Member* member, int state) {
  member->state = state;
  if (!member->has_sleeper || !atomic_exchange(&member->has_sleeper, false)) return;
  // A sleeper that has seen the old state holds the lock until it is listening.
  pthread_mutex_lock(&member->lock);
  pthread_mutex_unlock(&member->lock);
  pthread_cond_broadcast(&member->bell);
}

/** A helper accepts its offer, or its parent takes it back; only one of them succeeds. */
static bool close_offer(Member* member, int state) {
  return member->state == OFFERED && atomic_compare_exchange_strong(&member->state, &(int){OFFERED}, state);
}

static void* serve(void* member);

static Member* new_helper(int64_t number) {
  Member* helper = zeroed(sizeof(Member));
  if (helper == NULL) return NULL;
  helper->number = number;
  pthread_mutex_init(&helper->lock, NULL);
  pthread_cond_init(&helper->bell, NULL);
  // A thread starts with its maker's mask. Signals are for the host's threads, but for faults.
  sigset_t blocked, before;
  sigfillset(&blocked);
  int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
  for (int i = 0; i < 4; i++) sigdelset(&blocked, faults[i]);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  helper->has_thread = pthread_create(&helper->thread, NULL, serve, helper) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return helper;
}

/** Sees to share \`number\` and all below it. With no \`member\`, this thread runs them all. */
static void share_out(Member* member, int64_t number, Task task, char* local) {
  int64_t first = ${children} * number + 1, count = threads_of(task) - first;
  if (count > ${children}) count = ${children};
  Member* helpers[${children}] = {0};
  for (int i = 0; i < count && member != NULL; i++) {
    if (member->children[i] == NULL) member->children[i] = new_helper(first + i);
    if ((helpers[i] = member->children[i]) == NULL) continue;
    helpers[i]->task = task;
    announce(helpers[i], OFFERED);
  }
  run_share(task, number, local);
  for (int i = 0; i < count; i++) {
    if (helpers[i] == NULL || close_offer(helpers[i], IDLE)) share_out(helpers[i], first + i, task, local);
  }
  for (int i = 0; i < count; i++) if (helpers[i] != NULL) await_change(helpers[i], WORKING);
}

static void* serve(void* member) {
  Member* self = member;
  while (self->state != DISMISSED) {
    if (close_offer(self, WORKING)) {
      share_out(self, self->number, self->task, local_of(self->task, self->number));
      announce(self, IDLE);
    }
    await_change(self, IDLE);
  }
  return NULL;
}

/** The first team that is free, or a new one, or none if there is no memory for that. */
static Team* take_team(void) {
  Team* team = &first_team;
  while (team != NULL && atomic_exchange(&team->is_taken, true)) {
    if (team->next == NULL) {
      Team* fresh = zeroed(sizeof(Team));
      if (!atomic_compare_exchange_strong(&team->next, &(Team*){NULL}, fresh)) free(fresh);
    }
    team = team->next;
  }
  return team;
}

static void release_team(Team* team) {
  if (team != NULL) atomic_store_explicit(&team->is_taken, false, memory_order_release);
}

static void dismiss_below(Member* member) {
  Member** helpers = member->children;
  for (int i = 0; i < ${children}; i++) if (helpers[i] != NULL) announce(helpers[i], DISMISSED);
  for (int i = 0; i < ${children}; i++) {
    if (helpers[i] == NULL) continue;
    dismiss_below(helpers[i]);
    if (helpers[i]->has_thread) pthread_join(helpers[i]->thread, NULL);
    free(helpers[i]);
    helpers[i] = NULL;
  }
}

/**
 * koffi unloads the library when its worker thread or the process ends, and no helper may outlive
 * its code. A team is still at work only if the process is exiting, which ends its threads anyway.
 */
__attribute__((destructor)) static void dismiss_teams(void) {
  for (Team* team = &first_team; team != NULL; team = team->next) {
    if (!atomic_exchange(&team->is_taken, true)) dismiss_below(&team->leader);
  }
}
`;
