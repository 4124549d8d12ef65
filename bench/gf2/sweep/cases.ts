/** Every public function and command beside a peer, on matrices that `--seed` draws. */
import type { Case, Settings } from "../../case.ts";
import { scratchFolder } from "../../scratch.ts";
import { codeDrawers } from "./codes.ts";
import { commandDrawers } from "./commands.ts";
import { echelonDrawers } from "./echelon.ts";
import { fileDrawers } from "./files.ts";
import { Draw } from "./matrices.ts";
import { solvingDrawers } from "./solving.ts";

export function sweepCases({ device, seed }: Settings): Case[] {
  const draw = new Draw(seed);
  const drawers = Object.entries({
    ...solvingDrawers,
    ...fileDrawers,
    ...commandDrawers,
    ...echelonDrawers,
    ...codeDrawers,
  });
  return drawers.flatMap(([name, drawer]) =>
    drawer.sizes.map((size): Case => {
      const call = drawer.draw(draw, size);
      return {
        name: `sweep gf2 ${name} ${call.title}`,
        group: "sweep of GF(2)",
        isLong: true,
        async setUp(threads) {
          const scratch = scratchFolder();
          const sides = await call.sides({ device, threads }, scratch.folder);
          const dispose = (): void => {
            sides.dispose?.();
            scratch.dispose();
          };
          return { rounds: 3, ...sides, tolerance: 0, dispose };
        },
      };
    }),
  );
}
