import { describe } from "vitest";
import { cufft, cusparse } from "../../bench/gpu/libraries.ts";
import { cudaHeaders, matchesHeader } from "./headers.ts";

describe("the benchmark's bindings", () => {
  const remedy = "put its folder in MANYCORE_CUDA_INCLUDE (conda: libcufft-dev, libcusparse-dev)";
  const options = { mayBeMissingInCi: true };
  matchesHeader({ headers: ["cufft.h"], folders: cudaHeaders, ...cufft }, remedy, options);
  matchesHeader({ headers: ["cusparse.h"], folders: cudaHeaders, ...cusparse }, remedy, options);
});
