import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { initWasm, Resvg } from "@resvg/resvg-wasm";

const packaged = (path: string): Promise<Buffer> =>
  readFile(createRequire(import.meta.url).resolve(path));

await initWasm(packaged("@resvg/resvg-wasm/index_bg.wasm"));

/** The font comes with the package, because many servers have none. */
const fontBuffers = await Promise.all(
  ["latin", "latin-ext", "greek", "cyrillic"].map((script) =>
    packaged(`#fonts/open-sans-${script}-400-normal.woff2`),
  ),
);

/** An SVG picture as a PNG file, at twice its size for dense screens. */
export function toPng(svg: string): Uint8Array {
  const options = { font: { fontBuffers }, fitTo: { mode: "zoom", value: 2 } } as const;
  return new Resvg(svg, options).render().asPng();
}
