// Builds dist/: one module for each entry that package.json names, and the chunks that they share.
// Node takes longer to find and open a few hundred small modules than to run them.
// Packages that are not among the `dependencies` are bundled too, which keeps an install small.
import { createHash } from "node:crypto";
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { resolve, sep } from "node:path";
import { build } from "esbuild";
import { markPure } from "./mark-pure.mjs";

const read = (path) => readFileSync(path, "utf8");
const { exports, imports, dependencies } = JSON.parse(read("package.json"));
const entries = JSON.stringify([exports, imports]).matchAll(/dist\/([\w/-]+)\.js/g);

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

/** It tells the kernel cache which definitions are still the same: see kernel/family.ts. */
const sourceDigest = createHash("sha256");
for (const name of readdirSync("src", { recursive: true }).sort()) {
  if (name.endsWith(".ts")) sourceDigest.update(JSON.stringify([name, read(`src/${name}`)]));
}

const common = {
  bundle: true,
  target: "es2023",
  platform: "neutral",
  mainFields: ["module", "main"],
  // linkedom draws on `canvas` if it finds it, and the charts need none.
  external: ["node:*", "canvas", ...Object.keys({ ...imports, ...dependencies })],
  define: { MANYCORE_SOURCE_DIGEST: JSON.stringify(sourceDigest.digest("hex")) },
  metafile: true,
};

const modules = {
  ...common,
  outbase: "src",
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  splitting: true,
  format: "esm",
};

const library = await build({
  ...modules,
  entryPoints: [...new Set([...entries].map(([, name]) => `src/${name}.ts`))],
  plugins: [ownUtf8],
});
// On a small file, starting up is most of a command's time. So it has a compact copy of all it needs.
const command = await build({
  ...modules,
  entryPoints: ["src/cli/main.ts"],
  platform: "node",
  conditions: ["manycore-source"],
  external: common.external.filter(
    (name) => !["#devices", "#checkpoints", "csv-parse"].includes(name),
  ),
  banner: {
    js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
  },
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
});
const outputs = { ...library.metafile.outputs, ...command.metafile.outputs };
await build({
  ...common,
  entryPoints: ["src/device/wasm/assembler.ts"],
  outfile: "dist/device/wasm/assembler.cjs",
  format: "cjs",
});

for (const name of readdirSync("dist", { recursive: true })) {
  const path = `dist/${name.replaceAll(sep, "/")}`;
  if (path.endsWith(".js") && !(path in outputs)) rmSync(path);
}

for (const [path, { inputs }] of Object.entries(library.metafile.outputs)) {
  const isLibrary = Object.keys(inputs).some((input) => input.startsWith("src/"));
  if (isLibrary) writeFileSync(path, markPure(read(path)));
}

const fontFolder = "node_modules/@fontsource/open-sans/files";
const fonts = readdirSync(fontFolder).filter((name) =>
  /-(latin|latin-ext|greek|cyrillic)-400-normal\.woff2$/.test(name),
);
for (const name of fonts) cpSync(`${fontFolder}/${name}`, `dist/fonts/${name}`);

const bundledFiles = Object.values(outputs).flatMap(({ inputs }) => Object.keys(inputs));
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
