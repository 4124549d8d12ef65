/** What every GPU runtime promises of its commands. */
import { describe, expect, it } from "vitest";
import { DeviceError, OutOfMemoryError } from "../../src/array/errors.ts";
import { download, launch, Program, runJob, runJobAsync, slot } from "../../src/device/index.ts";
import { toDevice } from "../../src/call/index.ts";
import { upload, withArena } from "../../src/device/index.ts";
import { buffer, defineKernel, f32, f64, i32, index, u32 } from "../../src/kernel/index.ts";

const counting = (length, start = 0) => new Uint32Array(length).map((_, i) => start + i);
const expectSame = (a, b) => expect(Buffer.from(a.buffer).equals(Buffer.from(b.buffer))).toBe(true);

const parameters = { out: buffer(f32), a: index, b: i32, c: u32, d: f32, e: f64 };
const echo = defineKernel({ name: "echo", parameters }, (k, { out, ...scalars }) => {
  // The last bytes of the largest scratch must be there too.
  const last = k.scratch(f32).at(k.target.localBytes / 4 - 1);
  Object.values(scalars).forEach((scalar, i) => {
    last.store(0, scalar.to(f32));
    out.store(i, last.load(0));
  });
});

/** More than all the staging blocks hold, and no whole number of them. */
const longLength = 9 * 2 ** 20 + 3;

export function obeysCommands(device) {
  const walkers = { blocking: runJob, polling: runJobAsync };
  describe.each(Object.keys(walkers))("%s", (name) => {
    const walk = (work) => walkers[name](device, withArena(device, work));

    it.each([0, 1, 1000, longLength])("moves %i words there and back", async (length) => {
      const source = counting(length + 1).subarray(1);
      const result = await walk(function* (arena) {
        const memory = arena.borrow(source.byteLength + 4).slice(4);
        yield* upload(source, memory);
        return yield* download(memory, new Uint32Array(length));
      });
      expectSame(result, source.slice());
    });

    it("orders one stream after another", async () => {
      const [source, result] = [counting(1000), new Uint32Array(1000)];
      await walk(function* (arena) {
        const [first, second] = [arena.borrow(4000), arena.borrow(4000)];
        yield { kind: "copy", from: source, to: first, stream: 1 };
        yield { kind: "order", stream: 2, after: 1 };
        yield { kind: "copy", from: first, to: second, stream: 2 };
        yield { kind: "clear", memory: second.slice(5, 3), stream: 2 };
        yield { kind: "copy", from: second, to: result, stream: 2 };
        yield { kind: "wait", stream: 2 };
      });
      expectSame(result, source.fill(1, 1, 2));
    });

    it("keeps a stream's order through pageable and pinned memory", async () => {
      const [source, relay] = [counting(1000, 7), new Uint32Array(1001).fill(9)];
      const result = await walk(function* (arena) {
        const [first, second] = [arena.borrow(4000), arena.borrow(4004)];
        const [inbound, outbound] = [4000, 4004].map((n) => arena.borrow(n, { place: "pinned" }));
        yield { kind: "copy", from: source, to: inbound };
        yield { kind: "copy", from: inbound, to: first };
        yield { kind: "clear", memory: inbound };
        yield { kind: "copy", from: first, to: relay };
        yield { kind: "copy", from: relay, to: second };
        yield { kind: "copy", from: second, to: outbound.view(Uint32Array) };
        return yield* download(outbound, new Uint32Array(1001));
      });
      expectSame(result, Uint32Array.of(...source, 9));
    });
  });

  it("gathers rows from pinned memory, and scatters them at another pitch", () => {
    const [pinned, memory] = ["pinned", "device"].map((place) => device.allocate(80, place));
    const [words, packed] = [pinned.view(Uint32Array), memory.slice(52, 24)];
    const copy = (from, to, pitch) =>
      device.perform({ kind: "copy", from, to, rows: { count: 3, byteLength: 8, pitch } });
    words.set(counting(20));
    copy(words.subarray(1), packed, 16);
    copy(packed, words.subarray(12), 12);
    device.perform({ kind: "wait" });
    expect([...words.subarray(11)]).toEqual([11, 1, 2, 14, 5, 6, 17, 9, 10]);
    expect(() => copy(words, packed, 40)).toThrow(RangeError);
    expect(() => copy(words.slice(), packed, 16)).toThrow(DeviceError);
    for (const each of [pinned, memory]) each.allocation.free();
  });

  it("serves asynchronous jobs side by side, and a synchronous one between them", async () => {
    const sources = [0, 1, 2].map((job) => counting(longLength, job * 1e8));
    const roundTrip = (stream) =>
      withArena(device, function* (arena) {
        const memory = arena.borrow(4 * longLength, { stream });
        yield* upload(sources[stream], memory, stream);
        return yield* download(memory, new Uint32Array(longLength), stream);
      });
    const pending = [0, 1].map((stream) => runJobAsync(device, roundTrip(stream)));
    await new Promise((resume) => setImmediate(resume));
    const between = runJob(device, roundTrip(2));
    [...(await Promise.all(pending)), between].forEach((each, i) => expectSame(each, sources[i]));
  });

  it("passes each kind of scalar, and grants all the local memory that it offers", () => {
    const scalars = { a: -(2 ** 40), b: -7, c: 2 ** 32 - 256, d: 0.25, e: -1.5 };
    const [out, result] = [slot("write"), new Float32Array(5)];
    const grid = { groups: 1, scratchBytes: device.target.localBytes };
    new Program(device, [out], [launch(echo, grid, { out, ...scalars })]).run([result]);
    expect([...result]).toEqual(Object.values(scalars));
  });

  it.each(["device", "pinned"])("says how much %s memory is missing, and goes on", (place) => {
    expect(() => device.allocate(2 ** 45, place)).toThrow(OutOfMemoryError);
    expect(() => device.allocate(2 ** 45, place)).toThrow(/needs 33554432 MiB more.*MiB is free/);
    using array = toDevice([1, 2, 3], device);
    expect([...array.read().data]).toEqual([1, 2, 3]);
  });

  it("refuses freed memory and a copy that does not fit", () => {
    const memory = device.allocate(16, "device");
    const copy = (length) => device.perform({ kind: "copy", from: counting(length), to: memory });
    expect(() => copy(5)).toThrow(RangeError);
    memory.allocation.free();
    memory.allocation.free();
    expect(() => copy(4)).toThrow(DeviceError);
  });
}
