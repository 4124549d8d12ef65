/** The native device's threads. */
import { execFileSync, spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, it } from "vitest";
import { getDevice } from "../../src/device/index.ts";
import { dispatcherSource } from "../../src/device/native/dispatcher.ts";
import { scratchFolder } from "../support/cli.ts";
import { reportMissing } from "../support/devices.ts";
import { haveMet, rendezvousOn, rendezvousWords } from "../wasm/kernels.ts";

it("two threads run a dispatch's groups at once", () => {
  const words = rendezvousWords();
  rendezvousOn(getDevice("native")).run([words]);
  expect(haveMet(words)).toBe(true);
});

/**
 * Three threads lead scripts of two dispatches at once, with pauses in which helpers fall asleep.
 * Each group counts its runs by way of its local memory. Every fifth helper fails to start.
 */
const stress = `
#define pthread_create unreliable_create
${dispatcherSource}
#undef pthread_create
int pthread_create(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*);
int unreliable_create(pthread_t* thread, const pthread_attr_t* options, void* (*start)(void*), void* argument) {
  static atomic_int calls;
  return ++calls % 5 == 0 ? 11 : pthread_create(thread, options, start, argument);
}

static void count(const double* args, int64_t group, int64_t groups, char* local) {
  *(volatile int64_t*)local = group;
  if (group % 16 == 0) sched_yield();
  ((int*)(uintptr_t)args[0])[*(volatile int64_t*)local]++;
}

static void* lead(void* unused) {
  int64_t scratch[70 * 16];
  for (int round = 0; round < 140; round++) {
    int counts[200] = {0}, threads = 1 + round % 70, groups = threads + round * 7 % 100;
    double entry = (uintptr_t)count, data = (uintptr_t)counts;
    double script[] = {2, (uintptr_t)scratch,
      7, entry, groups, threads, 0, 128, data,
      7, entry, groups, threads, 1, 128, data};
    manycore_run((uintptr_t)script);
    for (int group = 0; group < 200; group++) if (counts[group] != 2 * (group < groups)) abort();
    if (round % 10 == 0) usleep(1000);
  }
  return NULL;
}

int main(void) {
  pthread_t leaders[3];
  for (int i = 0; i < 3; i++) pthread_create(&leaders[i], NULL, lead, NULL);
  for (int i = 0; i < 3; i++) pthread_join(leaders[i], NULL);
}`;

describe.each([
  ["under ThreadSanitizer", ["gcc", "-fsanitize=thread"], ["setarch", "-R"]],
  ["on Arm", ["aarch64-linux-gnu-gcc", "-static"], ["qemu-aarch64"]],
])("teams of up to 70 threads, %s,", (_, [compiler, ...flags], [runner, ...args]) => {
  const absent = [compiler, runner].find((program) => spawnSync(program, ["--version"]).error);
  if (absent !== undefined) return reportMissing(absent, "it is not on the PATH");

  it("run each group once", () => {
    const path = join(scratchFolder(), "stress");
    writeFileSync(`${path}.c`, stress);
    execFileSync(compiler, [...flags, "-O1", "-pthread", `${path}.c`, "-o", path]);
    const options = { encoding: "utf8", timeout: 200_000 };
    expect(spawnSync(runner, [...args, path], options)).toMatchObject({ status: 0, stderr: "" });
  });
});

describe.runIf(process.platform === "linux")("helpers", () => {
  const script = fileURLToPath(new URL("team-life.mjs", import.meta.url));
  it.each(["sleep, and block signals", "end with their worker", "let a busy process exit"])(
    "%s",
    (name) => {
      const options = { encoding: "utf8", timeout: 200_000 };
      const result = spawnSync(process.execPath, [script, name], options);
      expect(result).toMatchObject({ status: 0, stderr: "" });
    },
  );
});
