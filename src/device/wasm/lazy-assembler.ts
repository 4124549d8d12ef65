/**
 * "#assembler" where Node can `require` an ES module, which the "module-sync" condition tells. Then
 * watr loads only when a kernel is first compiled. Older Nodes and bundlers import it directly.
 */
import { createRequire } from "node:module";
import type * as Watr from "watr/compile";

const require = createRequire(import.meta.url);
let watr: typeof Watr | undefined;

export default function assemble(text: string): Uint8Array {
  watr ??= require("watr/compile") as typeof Watr;
  return watr.default(text) as Uint8Array;
}
