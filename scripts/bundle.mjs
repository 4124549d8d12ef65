// Builds dist/: one module for each entry that package.json names, and the chunks that they share.
// Node takes longer to find and open a few hundred small modules than to run them.
// Packages that are not among the `dependencies` are bundled too, which keeps an install small.
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { resolve, sep } from "node:path";
import { build } from "esbuild";
import { markPure } from "./mark-pure.mjs";

const read = (path) => readFileSync(path, "utf8");
const { bin, exports, imports, dependencies } = JSON.parse(read("package.json"));
const entries = JSON.stringify([bin, exports, imports]).matchAll(/dist\/([\w/-]+)\.js/g);

/** watr makes a TextEncoder as it loads. */
const ownUtf8 = {
  name: "own-utf8",
  setup({ onLoad }) {
    const source = JSON.stringify(resolve("src/device/wasm/utf8.ts"));
    onLoad({ filter: /watr.src.util\.js$/ }, ({ path }) => ({
      contents: `import { TextDecoder, TextEncoder } from ${source};\n${read(path)}`,
    }));
  },
};

const common = {
  bundle: true,
  target: "es2023",
  platform: "neutral",
  mainFields: ["module", "main"],
  // linkedom draws on `canvas` if it finds it, and the charts need none.
  external: ["node:*", "canvas", ...Object.keys({ ...imports, ...dependencies })],
  metafile: true,
};

const { metafile } = await build({
  ...common,
  entryPoints: [...new Set([...entries].map(([, name]) => `src/${name}.ts`))],
  outbase: "src",
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  splitting: true,
  format: "esm",
  plugins: [ownUtf8],
});
await build({
  ...common,
  entryPoints: ["src/device/wasm/assembler.ts"],
  outfile: "dist/device/wasm/assembler.cjs",
  format: "cjs",
});

for (const name of readdirSync("dist", { recursive: true })) {
  const path = `dist/${name.replaceAll(sep, "/")}`;
  if (path.endsWith(".js") && !(path in metafile.outputs)) rmSync(path);
}

for (const [path, { inputs }] of Object.entries(metafile.outputs)) {
  const isLibrary = Object.keys(inputs).some((input) => /^src\/(?!cli)/.test(input));
  if (isLibrary) writeFileSync(path, markPure(read(path)));
}

const fontFolder = "node_modules/@fontsource/open-sans/files";
const fonts = readdirSync(fontFolder).filter((name) =>
  /-(latin|latin-ext|greek|cyrillic)-400-normal\.woff2$/.test(name),
);
for (const name of fonts) cpSync(`${fontFolder}/${name}`, `dist/fonts/${name}`);

const bundledFiles = Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs));
const packages = [...bundledFiles, fontFolder].flatMap(
  (path) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
);
const notices = [...new Set(packages)].sort().map(noticeOf);
const heading = "manycore's dist/ holds code and fonts from these packages.";
writeFileSync("dist/THIRD-PARTY-LICENSES.txt", [heading, ...notices].join("\n\n"));

function noticeOf(folder) {
  const { name, version, license } = JSON.parse(read(`${folder}/package.json`));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  if (files.length === 0) throw new Error(`${name} is bundled, but has no licence file to ship`);
  const texts = files.map((file) => read(`${folder}/${file}`));
  return [`==== ${name} ${version} (${license}) ====`, ...texts].join("\n\n");
}
