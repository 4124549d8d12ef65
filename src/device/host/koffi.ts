import { createRequire } from "node:module";
import type * as Koffi from "koffi";

let loaded: typeof Koffi | undefined;

/** The foreign function interface. It is a native add-on, so it loads only when first needed. */
export function koffi(): typeof Koffi {
  return (loaded ??= createRequire(import.meta.url)("koffi") as typeof Koffi);
}
