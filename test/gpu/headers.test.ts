import { describe, expect, it } from "vitest";
import * as cuda from "../../src/device/cuda/api.ts";
import * as nvrtc from "../../src/device/cuda/nvrtc.ts";
import * as opencl from "../../src/device/opencl/api.ts";
import { cudaHeaders, matchesHeader, objections } from "./headers.ts";

const folders = cudaHeaders;
const remedy = "name the folder of CUDA's headers in MANYCORE_CUDA_INCLUDE";

describe("the bindings", () => {
  const signatures = { ...cuda.setupSignatures, ...cuda.contextSignatures };
  matchesHeader({ headers: ["cuda.h"], folders, ...cuda, signatures }, remedy);
  matchesHeader({ headers: ["nvrtc.h"], folders, ...nvrtc }, remedy);
  matchesHeader(
    {
      headers: ["CL/cl.h", "CL/cl_ext.h"],
      flags: ["-DCL_TARGET_OPENCL_VERSION=120"],
      signatures: opencl.signatures,
      constants: { ...opencl.constants, ...opencl.statuses },
    },
    "install the OpenCL headers (Debian: opencl-c-headers)",
  );
});

describe.runIf(objections({ headers: ["cuda.h"], folders }) === "")("the check itself", () => {
  it.each([
    ["an outdated symbol", { signatures: { cuMemAlloc: ["handle*", "size"] } }],
    ["a narrow size", { signatures: { cuMemAlloc_v2: ["handle*", "uint"] } }],
    ["a narrow output", { signatures: { cuMemAlloc_v2: ["int*", "size"] } }],
    ["a missing parameter", { signatures: { cuStreamWaitEvent: ["pointer", "pointer"] } }],
    [
      "a wrong layout",
      { structures: { CUDA_MEMCPY2D: cuda.structures.CUDA_MEMCPY2D.toReversed() } },
    ],
    ["a wrong constant", { constants: { CUDA_ERROR_NOT_READY: 601 } }],
  ])("objects to %s", (_, tables) => {
    expect(objections({ headers: ["cuda.h"], folders, ...tables })).toContain("error");
  });
});
