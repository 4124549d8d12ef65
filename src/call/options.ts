/** Which options a function takes. One that was ignored would give a plausible, wrong result. */
import { tabulate } from "../array/arithmetic.ts";
import { ArgumentError, describeValue } from "../array/errors.ts";
import type { NdArray } from "../array/ndarray.ts";

/** A function's options. Each name of `Options` maps to true, and so none can be forgotten. */
export type OptionNames<Options> = { readonly [Name in keyof Options]-?: true };

/** Options that belong elsewhere, each with what to use instead. */
export type Hints = Readonly<Record<string, string>>;

export const deviceOptions = { device: true, threads: true } as const;

/** What other libraries, or other functions of this one, call the same thing. */
const synonyms = [
  ["axis", "axes", "dim"],
  ["n", "shape", "s", "size"],
  ["spacing", "dx", "dy", "dz", "h"],
  ["boundary", "bc"],
  ["periodic", "cyclic"],
  ["threads", "workers"],
  ["device", "backend"],
];

/** Returns the options as a plain object, if `names` has each one that is given. */
export function checkOptions<Options extends object>(
  options: Options,
  names: NoInfer<OptionNames<Options>>,
  hints: Hints = {},
): Options {
  const plain = plainOptions(options, names);
  for (const name in plain) {
    if (plain[name] === undefined || Object.hasOwn(names, name)) continue;
    const known = Object.keys(names);
    const instead = Object.hasOwn(hints, name) ? hints[name] : nearestTo(name, known);
    const expected = instead ?? `one of ${known.join(", ")}`;
    throw new ArgumentError(`this function has no option ${name}; expected ${expected}`);
  }
  return plain;
}

/** The same options in an object that lists them all, as one with getters may not. */
export function plainOptions<Options extends object>(options: Options, names: object): Options {
  const isObject = typeof options === "object" && options !== null;
  if (isObject && options.constructor === Object && (options as NdArray).data === undefined)
    return options;
  if (!isObject || Symbol.iterator in options || "data" in options || "readAsync" in options) {
    const [given, example] = [describeValue(options), "out" in names ? ", such as { out }" : ""];
    throw new ArgumentError(`options is ${given}; expected an object of named options${example}`);
  }
  const known = Object.keys(names).map((name) => [name, options[name as keyof Options]]);
  return { ...options, ...Object.fromEntries(known) } as Options;
}

/** The name that `given` means, or is a slip for. */
function nearestTo(given: string, names: readonly string[]): string | undefined {
  const meant = synonyms.find((row) => row.includes(given))?.find((name) => names.includes(name));
  const distances = names.map((name) => editDistance(given.toLowerCase(), name.toLowerCase()));
  const least = Math.min(...distances);
  return meant ?? (least <= given.length / 2 ? names[distances.indexOf(least)] : undefined);
}

/** Levenshtein's. */
function editDistance(a: string, b: string): number {
  let above = tabulate(b.length + 1, Number);
  for (let i = 0; i < a.length; i++) {
    const row = [i + 1];
    for (let j = 0; j < b.length; j++) {
      row.push(Math.min(row[j] + 1, above[j + 1] + 1, above[j] + Number(a[i] !== b[j])));
    }
    above = row;
  }
  return above[b.length];
}
