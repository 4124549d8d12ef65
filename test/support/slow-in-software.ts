/**
 * Tests that each take a software WebGPU driver seconds, for their size or their many kernels. Each
 * has a smaller neighbour that runs. A real GPU runs them all, and so does MANYCORE_TEST_SLOW=1.
 */
const slow = {
  "banded/accuracy": /./,
  "banded/scaled-columns": /accurately for (?!{"rows":40})|factorization|in place/,
  "banded/solve": /5003 rows, 2 at once, with periodic true|700 rows|block|3000 rows/,
  "banded/singular": /5003|periodic true/,
  "call/calls": /of (solve|solveTridiagonal|poisson) lets out|of solveTridiagonal/,
  "call/views": /process ends|by (convolve|tridiagonal|poisson)|queue their/,
  "device/tune": /./,
  "fft/accuracy": /length (44100|131072|9494|65537) |passes 2³²/,
  "fft/convolve": /two long/,
  "fft/interface": /prime 20011/,
  "fft/large": /\[(2097152|1000000|3030,2100|70000,9|20011,3|3,31260)\]|long cosine/,
  "fft/stream": /prime length|ifftn|budget|straight/,
  "fft/symmetry": /odd length (45405|10007|177147) /,
  "fuse/formulas": /each pair of points/,
  "gf2/cluster": /./,
  "gf2/commands": /./,
  "gf2/lingen": /generator|37 and 35|35 and 60/,
  "gf2/null-space": /tall, with repeated/,
  "signal/convolution-plan": /x(30000|65536|90000) /,
  "signal/stft": /110000|70000/,
  "tridiagonal/singular":
    /of 2000[13] rows|\[(1,60000|20000,3)\], along|among 9000|start of (9000|20003)/,
  "tridiagonal/solve":
    /complex64|gathers no error along tridiag\((?!-1, 1)|thread count|2000[01] rows|4100|every size|writes over|junk|stable on tridiag\((?!U, U|-1, 2,|1, 0)/,
};

/** Whether a device is a software WebGPU driver, on which slow tests are to be left out. */
export function skipsSlowTests(device) {
  return device.gpuDevice?.adapterInfo.isFallbackAdapter && process.env.MANYCORE_TEST_SLOW !== "1";
}

export function isSlowInSoftware({ file, name }) {
  return slow[/test\/(.*)\.test\.ts$/.exec(file.name)[1]]?.test(name) ?? false;
}
