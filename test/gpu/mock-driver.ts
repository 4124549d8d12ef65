/**
 * A stand-in for libcuda, reached through real foreign calls. It does queued work as late as CUDA
 * allows, so that a missing wait gives a wrong answer, and throws at any use that CUDA forbids.
 */
import { ok } from "node:assert";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { constants as c, structures } from "../../src/device/cuda/api.ts";
import { KernelCache } from "../../src/device/host/kernel-cache.ts";
import { koffi as loadKoffi } from "../../src/device/host/koffi.ts";

const koffi = loadKoffi();

const h100 = {
  [c.CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK]: 1024,
  [c.CU_DEVICE_ATTRIBUTE_WARP_SIZE]: 32,
  [c.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT]: 132,
  [c.CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE]: 50 * 2 ** 20,
  [c.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR]: 9,
  [c.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR]: 0,
  [c.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN]: 227 * 1024,
};

const errors = {
  2: ["CUDA_ERROR_OUT_OF_MEMORY", "out of memory"],
  100: ["CUDA_ERROR_NO_DEVICE", "no CUDA-capable device is detected"],
  700: ["CUDA_ERROR_ILLEGAL_ADDRESS", "an illegal memory access was encountered"],
};
const texts = new Map(
  Object.values(errors)
    .flat()
    .map((text) => [text, Buffer.from(`${text}\0`)]),
);

const needsNoContext = /^cu(Init|Driver|GetError|Device|CtxSetCurrent)/;
const put = (address, value, type = "uint64_t") => void koffi.encode(address, type, value);
const bytesAt = (address, length) => new Uint8Array(koffi.view(address, Number(length)));

export function mockDriver({ gpus = 1, memoryBytes = 2 ** 28 } = {}) {
  const objects = new Map();
  const [allocations, pins] = [new Map(), new Map()];
  let nextHandle = 2n ** 60n;
  const create = (out, object) => {
    objects.set(++nextHandle, object);
    put(out, nextHandle);
  };
  const get = (handle, kind) => {
    ok(objects.get(handle)?.kind === kind, `not a live ${kind}`);
    return objects.get(handle);
  };
  const freeBytes = () => [...allocations.values()].reduce((n, a) => n - a.length, memoryBytes);
  const within = (blocks, what) => (address, length) => {
    const start = BigInt(address);
    const holds = ([base, block]) =>
      start >= base && start + BigInt(length) <= base + BigInt(block.length);
    ok([...blocks].some(holds), `not ${what} memory`);
    return bytesAt(start, length);
  };
  const [device, pinned] = [within(allocations, "device"), within(pins, "pinned")];
  const enqueue = (stream, work) => void get(stream, "stream").queue.push(work);
  const reach = ({ stream, position }) => {
    while (stream.done < position) stream.queue[stream.done++]();
  };
  const putText = (which) => (status, out) =>
    status in errors ? put(out, koffi.address(texts.get(errors[status][which]))) : 1;

  const functions = {
    cuInit: () => (gpus === 0 ? 100 : 0),
    cuDriverGetVersion: (out) => put(out, 13000, "int"),
    cuGetErrorName: putText(0),
    cuGetErrorString: putText(1),
    cuDeviceGetCount: (out) => put(out, gpus, "int"),
    cuDeviceGet: (out, ordinal) => put(out, 40 + ordinal, "int"),
    cuDeviceGetName: (out, room, gpu) => bytesAt(out, room).set(Buffer.from(`Mock ${gpu}\0`)),
    cuDeviceGetAttribute: (out, attribute) => put(out, h100[attribute], "int"),
    cuDevicePrimaryCtxRetain: (out) => create(out, { kind: "context" }),
    cuCtxSetCurrent: (context) => void (mock.context = get(context, "context")),

    cuMemGetInfo_v2(free, total) {
      put(free, freeBytes());
      put(total, memoryBytes);
    },
    cuMemAlloc_v2(out, length) {
      ok(length > 0, "an empty allocation");
      if (length > freeBytes()) return c.CUDA_ERROR_OUT_OF_MEMORY;
      const bytes = new Uint8Array(new ArrayBuffer(length)).fill(0xff);
      allocations.set(koffi.address(bytes), bytes);
      return put(out, koffi.address(bytes));
    },
    cuMemFree_v2: (address) => ok(allocations.delete(BigInt(address)), "not allocated"),
    cuMemHostRegister_v2(address, length) {
      ok(address % 4096n === 0n && length % 4096 === 0, "not whole pages");
      pins.set(address, { length });
    },
    cuMemHostUnregister: (address) => ok(pins.delete(address), "not pinned"),
    cuMemcpyHtoDAsync_v2: (to, from, n, s) => enqueue(s, () => device(to, n).set(pinned(from, n))),
    cuMemcpyDtoHAsync_v2: (to, from, n, s) => enqueue(s, () => pinned(to, n).set(device(from, n))),
    cuMemcpyDtoDAsync_v2: (to, from, n, s) => enqueue(s, () => device(to, n).set(device(from, n))),
    cuMemcpy2DAsync_v2(description, stream) {
      const words = new BigUint64Array(koffi.view(description, 128)).slice();
      const copy = Object.fromEntries(structures.CUDA_MEMCPY2D.map((name, i) => [name, words[i]]));
      const row = (side, y) => {
        const isHost = Number(copy[`${side}MemoryType`]) === c.CU_MEMORYTYPE_HOST;
        const start = copy[`${side}${isHost ? "Host" : "Device"}`] + y * copy[`${side}Pitch`];
        return (isHost ? pinned : device)(start, copy.WidthInBytes);
      };
      for (let y = 0n; y < copy.Height; y++)
        enqueue(stream, () => row("dst", y).set(row("src", y)));
    },
    cuMemsetD8Async: (to, value, n, s) => enqueue(s, () => device(to, n).fill(value)),

    cuModuleLoadData(out, image) {
      ok(image % 8n === 0n, "a misaligned image");
      const library = new KernelCache().inWorkFolder((folder) => {
        writeFileSync(join(folder, "kernel.so"), bytesAt(image + 4n, koffi.decode.uint32(image)));
        return koffi.load(join(folder, "kernel.so"));
      });
      create(out, { kind: "module", library });
    },
    cuModuleUnload: (module) => void (get(module, "module") && objects.delete(module)),
    cuModuleGetFunction(out, module, name) {
      const { library } = get(module, "module");
      library.symbol(name);
      const launch = library.func("void launch(uint32_t, uint32_t, void *)");
      const arity = library.func("int parameter_count()")();
      create(out, { kind: "function", launch, arity, sharedLimit: 48 * 1024 });
    },
    cuFuncSetAttribute: (kernel, _, limit) => void (get(kernel, "function").sharedLimit = limit),
    cuLaunchKernel(kernel, groups, gy, gz, size, y, z, shared, stream, pointers, extra) {
      const { launch, arity, sharedLimit } = get(kernel, "function");
      ok(groups > 0 && gy * gz * y * z === 1 && shared <= sharedLimit && extra === null);
      const addresses = new BigUint64Array(koffi.view(pointers, 8 * arity));
      const words = addresses.map((address) => BigInt(koffi.decode.uint64(address)));
      enqueue(stream, () => launch(groups, size, words));
    },

    cuStreamCreate: (out) => create(out, { kind: "stream", queue: [], done: 0 }),
    cuStreamWaitEvent(stream, event) {
      const { point } = get(event, "event");
      enqueue(stream, () => reach(point));
    },
    cuEventCreate: (out) => create(out, { kind: "event", polls: 0 }),
    cuEventRecord(event, handle) {
      const stream = get(handle, "stream");
      get(event, "event").point = { stream, position: stream.queue.length };
    },
    cuEventQuery(handle) {
      const event = get(handle, "event");
      const isDone = event.point.stream.done >= event.point.position;
      return isDone || ++event.polls > 3 ? reach(event.point) : c.CUDA_ERROR_NOT_READY;
    },
    cuEventSynchronize: (event) => reach(get(event, "event").point),
    cuEventDestroy_v2: (event) => void (get(event, "event") && objects.delete(event)),
  };

  const mock = {
    context: undefined,
    calls: [],
    /** Statuses that functions return in place of working, by symbol. */
    faults: {},
    allocations,
    pins,
    liveEvents: () => [...objects.values()].filter(({ kind }) => kind === "event").length,
    func(symbol, result, parameters) {
      const body = (...args) => {
        mock.calls.push(symbol);
        if (!needsNoContext.test(symbol)) {
          ok(mock.context !== undefined, `${symbol} without a context`);
          // As if another library changed the current context after every call.
          mock.context = undefined;
        }
        return mock.faults[symbol] ?? functions[symbol](...args) ?? 0;
      };
      const prototype = koffi.proto(result, parameters);
      const address = koffi.register(body, koffi.pointer(prototype));
      return (...args) => koffi.call(address, prototype, ...args);
    },
  };
  return mock;
}
