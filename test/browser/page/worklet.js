/* global AudioWorkletProcessor, registerProcessor */
import { irfft, planFft, rfft } from "manycore";
import { tridiagonal } from "./solvers.js";

class Solver extends AudioWorkletProcessor {
  process() {
    const samples = Float32Array.from({ length: 128 }, (_, i) => Math.sin(i));
    const back = irfft(rfft(samples)).data;
    const plan = planFft({ shape: [128], dtype: "complex64" });
    const ones = { ...plan.input, data: new Float32Array(256).fill(1) };
    const errors = [
      Math.max(...samples.map((value, i) => Math.abs(value - back[i]))),
      Math.abs(plan.run(ones).data[0] - 128),
      tridiagonal(),
    ];
    this.port.postMessage({ hasTextEncoder: "TextEncoder" in globalThis, errors });
    return false;
  }
}

registerProcessor("solver", Solver);
