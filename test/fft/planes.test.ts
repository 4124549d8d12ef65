import { join } from "node:path";
import { expect, it } from "vitest";
import * as manycore from "../../src/index.ts";
import { readNpy, writeNpy } from "../../src/io/index.ts";
import { scratchFolder } from "../support/cli.ts";
import { python, withScipy } from "../support/python.ts";
import { uniform } from "../support/random.ts";

withScipy("the 2-D transforms", () => {
  it.each(["fft2", "ifft2", "rfft2", "irfft2", "hfft2", "ihfft2"])(
    "%s takes the last two axes, as SciPy's does",
    async (name) => {
      const folder = scratchFolder();
      const shape = [3, 4, 6];
      const takesReal = name === "rfft2" || name === "ihfft2";
      const x = takesReal
        ? manycore.realArray(uniform(72), shape)
        : manycore.complexArray(uniform(144), shape);
      await writeNpy(join(folder, "x.npy"), x);
      python(`np.save("y.npy", scipy.fft.${name}(np.load("x.npy")))`, folder);
      const [actual, expected] = [manycore[name](x), await readNpy(join(folder, "y.npy"))];
      expect([actual.dtype, actual.shape]).toEqual([expected.dtype, expected.shape]);
      const errors = expected.data.map((value, i) => Math.abs(value - actual.data[i]));
      expect(Math.max(...errors)).toBeLessThan(1e-13);
    },
  );
});
