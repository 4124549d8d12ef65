import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { initWasm, Resvg } from "@resvg/resvg-wasm";

const packaged = (path: string): Promise<Buffer> =>
  readFile(createRequire(import.meta.url).resolve(path));

/** The font comes with the package, because many servers have none. */
const fonts = ["latin", "latin-ext", "greek", "cyrillic"].map(
  (script) => `#fonts/open-sans-${script}-400-normal.woff2`,
);

let renderer: Promise<void> | undefined;

/** An SVG picture as a PNG file, at twice its size for dense screens. */
export async function toPng(svg: string): Promise<Uint8Array> {
  await (renderer ??= initWasm(packaged("@resvg/resvg-wasm/index_bg.wasm")));
  const fontBuffers = await Promise.all(fonts.map(packaged));
  const options = { font: { fontBuffers }, fitTo: { mode: "zoom", value: 2 } } as const;
  return new Resvg(svg, options).render().asPng();
}
