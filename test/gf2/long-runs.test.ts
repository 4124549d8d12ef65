/** Checkpoints and the online check. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, cpSync, mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { getDevice } from "../../src/device/index.ts";
import { nullSpace, sieveLikeMatrix, SolveError } from "../../src/index.ts";
import { FileError, OpenFile } from "../../src/io/files.ts";
import { scratchFolder } from "../support/cli.ts";
import { onEveryDevice } from "../support/devices.ts";
import { expectKernel, smallMatrix } from "./support.ts";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const matrix = sieveLikeMatrix({ rows: 9000, weight: 30 });
const method = "wiedemann";

/** Runs with a checkpoint at every check, and aborts when `stage` is half done. */
async function interrupt(stage, options, subject = matrix) {
  const controller = new AbortController();
  const onProgress = (now) => now.stage === stage && now.fraction >= 0.5 && controller.abort();
  const { signal } = controller;
  const running = nullSpace(subject, { checkpointEvery: 0, onProgress, signal, ...options });
  await expect(running).rejects.toThrow("aborted");
}

async function finish(options, subject = matrix) {
  const [notices, reports] = [[], []];
  const listeners = {
    onNotice: (text) => notices.push(text),
    onProgress: (now) => reports.push(now),
  };
  const basis = await nullSpace(subject, { ...listeners, ...options });
  expectKernel(subject, basis, 64);
  return { basis, notices: notices.join("\n"), first: reports[0] };
}

onEveryDevice("a checkpoint", (device) => {
  it.each([
    ["krylov", 1],
    ["mksol", 1],
    ["krylov", 2],
    ["lingen", 2],
    ["mksol", 2],
  ])("of %s from version %i resumes", async (stage, version) => {
    const checkpoint = scratchFolder();
    cpSync(here(`fixtures/version-${version}-${stage}`), checkpoint, { recursive: true });
    const { notices, first } = await finish({ device, checkpoint, threads: 1 }, smallMatrix());
    expect(notices).toMatch(/^resuming from a checkpoint at (step [1-9]\d*|[1-9]\d*%) of \w+$/);
    expect(first.stage).toBe(stage);
    expect(readdirSync(checkpoint)).toEqual([]);
  });
});

describe("a checkpoint", () => {
  it.each([
    ["krylov", 0.5, "krylov", 0.5],
    ["lingen", 0, "krylov", 1],
    ["mksol", 0, "lingen", 0.5],
    ["mksol", 0.5, "mksol", 0.5],
  ])("resumes a process that was killed in %s at %f", async (stage, at, resumedStage, least) => {
    const checkpoint = scratchFolder();
    const child = spawn(process.execPath, [here("die-in-stage.mjs"), checkpoint, stage, at]);
    expect(await once(child, "exit")).toEqual([null, "SIGKILL"]);
    const { basis, first } = await finish({ checkpoint });
    expect(first.stage).toBe(resumedStage);
    expect(first.fraction).toBeGreaterThanOrEqual(least);
    expect(basis.words()).toEqual((await nullSpace(matrix, { method })).words());
  });

  it.each([
    [
      "a flipped bit",
      (path) =>
        writeFileSync(
          path,
          readFileSync(path).map((byte, i) => byte ^ (i === 9999)),
        ),
    ],
    ["a changed header", (path) => writeFileSync(path, readFileSync(path).fill("9", 24, 25))],
    ["a lost end", (path) => truncateSync(path, 5000)],
    ["nothing in it", (path) => truncateSync(path)],
  ])("with %s gives way to the one before", async (_, damage) => {
    const checkpoint = scratchFolder();
    await interrupt("krylov", { checkpoint });
    damage(
      join(
        checkpoint,
        readdirSync(checkpoint).find((name) => !name.includes("previous")),
      ),
    );
    const { notices } = await finish({ checkpoint, checkpointEvery: 0 });
    expect(notices).toMatch(/is damaged, and is passed over\nresuming/);
    expect(readdirSync(checkpoint)).toEqual([]);
  });

  it("of another matrix or seed is left alone, as is every other file", async () => {
    const checkpoint = scratchFolder();
    await interrupt("krylov", { checkpoint }, smallMatrix(2));
    await interrupt("krylov", { checkpoint, seed: 2 }, smallMatrix());
    writeFileSync(join(checkpoint, "nullspace-notes.checkpoint"), "mine");
    mkdirSync(join(checkpoint, "folder"));
    const before = readdirSync(checkpoint);
    expect((await finish({ checkpoint, checkpointEvery: 0 }, smallMatrix())).notices).toBe("");
    expect(readdirSync(checkpoint)).toEqual(before);
  });

  it("that was half written is removed by the next run, on any host", async () => {
    const checkpoint = scratchFolder();
    const child = spawn(process.execPath, [here("die-in-stage.mjs"), checkpoint, "saving"]);
    expect(await once(child, "exit")).toEqual([null, "SIGKILL"]);
    const [draft] = readdirSync(checkpoint);
    expect(draft).toMatch(/\.partial$/);
    const onHost = (digit) => draft.replace(/-\w{16}_/, `-${digit.repeat(16)}_`);
    const [ofAnotherHost, foreign] = [onHost("0"), onHost("1")];
    copyFileSync(join(checkpoint, draft), join(checkpoint, ofAnotherHost));
    writeFileSync(join(checkpoint, foreign), "the output of another command");
    await finish({ checkpoint });
    expect(readdirSync(checkpoint)).toEqual([foreign]);
  });

  it("that release 0.1.0 left half written is removed too", async () => {
    const checkpoint = scratchFolder();
    const whole = readFileSync(
      here("fixtures/version-1-krylov/nullspace-b6e6322b0ca9eb0c.checkpoint"),
    );
    const [draft, foreign] = ["0", "1"].map((digit) => `.manycore-${digit.repeat(16)}.partial`);
    writeFileSync(join(checkpoint, draft), whole.subarray(0, whole.length / 2));
    writeFileSync(join(checkpoint, foreign), "the output of another command");
    await finish({ checkpoint }, smallMatrix());
    expect(readdirSync(checkpoint)).toEqual([foreign]);
  });

  it("that meets a full disk is a notice, and leaves the last one to resume from", async () => {
    const checkpoint = scratchFolder();
    await interrupt("krylov", { checkpoint });
    const contents = () =>
      readdirSync(checkpoint).map((name) => statSync(join(checkpoint, name)).ino);
    const before = contents();
    const { write } = OpenFile.prototype;
    const full = vi.spyOn(OpenFile.prototype, "write").mockImplementation(function (at, bytes) {
      if (at === 0) return write.call(this, at, bytes);
      throw new FileError("write", this.path, new Error("ENOSPC: no space left on device, write"));
    });
    onTestFinished(() => full.mockRestore());

    await interrupt("mksol", { checkpoint });
    expect(contents()).toEqual(before);
    const { notices } = await finish({ checkpoint, checkpointEvery: 0 });
    expect(notices).toMatch(
      /^resuming .* krylov\ncannot write .*: no space left on device; the run goes on/,
    );
  });

  it("that could not be written is refused before the work", async () => {
    const file = join(scratchFolder(), "file");
    writeFileSync(file, "");
    await expect(nullSpace(matrix, { checkpoint: file })).rejects.toThrow("cannot make the folder");
  });
});

/** The native device, except that it flips a bit of the vector after a sparse product when told to. */
function faultyDevice(shouldFlip) {
  const native = getDevice("cpu");
  const targets = new WeakMap();
  const flip = ({ kind, prepared, operands }) => {
    if (kind !== "run" || !targets.has(prepared) || !shouldFlip()) return;
    const { operand, byteOffset } = targets.get(prepared);
    operands[operand].view(Uint8Array)[byteOffset + 3] ^= 4;
  };
  const overrides = {
    prepare(steps) {
      const prepared = native.prepare(steps);
      const isProduct = steps.some(({ kernel }) => kernel.name === "multiplySlices");
      if (isProduct) targets.set(prepared, steps.at(-1).args[0]);
      return prepared;
    },
    shortcut: () => undefined,
    perform: (command) => (native.perform(command), flip(command)),
    performAsync: async (command) => overrides.perform(command),
  };
  const get = (_, name) => overrides[name] ?? (native[name]?.bind?.(native) || native[name]);
  return new Proxy(native, { get });
}

describe("the online check", () => {
  it.each(["krylov", "mksol"])("catches a flipped bit in %s, and goes back", async (stage) => {
    let [now, flips] = [undefined, 0];
    const device = faultyDevice(() => now?.stage === stage && now.fraction > 0.3 && flips++ === 3);
    const { basis, notices } = await finish({
      device,
      method,
      onProgress: (report) => (now = report),
    });
    expect(notices).toMatch(
      new RegExp(`^the check failed at step \\d+ of ${stage}; going back[^\\n]*$`),
    );
    expect(basis.words()).toEqual((await nullSpace(matrix, { method })).words());
  });

  it("gives up on a device that is always wrong", () =>
    expect(nullSpace(matrix, { device: faultyDevice(() => true), method })).rejects.toThrow(
      SolveError,
    ));
});
