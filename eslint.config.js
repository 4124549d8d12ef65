import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import typescript from "typescript-eslint";

/** The folders of src/, bottom first. A folder imports only from the rows before its own. */
const layers = [
  ["array"],
  ["kernel"],
  ["device"],
  ["call"],
  ["cluster"],
  ["fuse"],
  ["fft", "tridiagonal", "gf2"],
  ["banded", "poisson", "signal"],
  ["io"],
  ["cli"],
];

const layerRules = layers.flatMap((row, level) =>
  row.map((folder) => {
    const above = layers.slice(level).flat();
    const forbidden = above.filter((other) => other !== folder);
    const regex = `^(\\.\\./)+(${forbidden.join("|")})/`;
    const message = `src/${folder} may import only from lower layers; see docs/internals/architecture.md.`;
    return {
      files: [`src/${folder}/**/*.ts`],
      rules: { "no-restricted-imports": ["error", { patterns: [{ regex, message }] }] },
    };
  }),
);

export default defineConfig(
  globalIgnores(["dist", "build"]),
  js.configs.recommended,
  typescript.configs.recommended,
  {
    files: ["src/**/*.ts"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": [
        "error",
        // A kernel's parameter list is its own best type.
        { allowExpressions: true, allowedNames: ["parametersOf"] },
      ],
      // A staged condition is an object, so `if (a.lt(b))` would always be taken.
      "@typescript-eslint/strict-boolean-expressions": "error",
      "@typescript-eslint/switch-exhaustiveness-check": [
        "error",
        { considerDefaultExhaustiveForUnions: true },
      ],
      "no-console": "error",
      // `checkNoOptions` looks at arguments that a signature must not offer.
      "prefer-rest-params": "off",
    },
  },
  layerRules,
  {
    // These folders load in a browser.
    files: ["src/{array,kernel,call,fuse,fft,tridiagonal,gf2,banded,poisson,signal}/**/*.ts"],
    rules: { "no-restricted-globals": ["error", "process", "Buffer", "setImmediate"] },
  },
  {
    files: ["**/*.mjs"],
    languageOptions: {
      globals: { console: "readonly", process: "readonly", performance: "readonly" },
    },
  },
);
