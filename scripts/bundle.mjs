// Builds dist/: one module for each entry that package.json names, and the chunks that they share.
// Node takes longer to find and open a few hundred small modules than to run them.
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { build } from "esbuild";

const { bin, exports, imports } = JSON.parse(readFileSync("package.json", "utf8"));
const entries = JSON.stringify([bin, exports, imports]).matchAll(/dist\/([\w/-]+)\.js/g);

const { metafile } = await build({
  entryPoints: [...new Set([...entries].map(([, name]) => `src/${name}.ts`))],
  outbase: "src",
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  target: "es2023",
  platform: "neutral",
  packages: "external",
  external: Object.keys(imports),
  metafile: true,
});

for (const name of readdirSync("dist", { recursive: true })) {
  if (name.endsWith(".js") && !(`dist/${name}` in metafile.outputs)) rmSync(`dist/${name}`);
}
