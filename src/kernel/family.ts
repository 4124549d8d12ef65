import { BoundedCache } from "../array/bounded-cache.ts";
import { KernelError } from "./ir.ts";

/** The build puts a digest of all of src/ here. Source that runs as it is may be edited, and has none. */
declare const MANYCORE_SOURCE_DIGEST: string | undefined;
export const sourceDigest =
  typeof MANYCORE_SOURCE_DIGEST === "string" ? MANYCORE_SOURCE_DIGEST : undefined;

const maxMembers = 1024;
const familyNames = new Set<string>();
const functionNumbers = new WeakMap<object, number>();
let functionCount = 0;

/**
 * Makes equal choices yield the same definition, so that each is built and compiled once. Choices
 * are plain data, of which there should be few: a type, a radix or a tile, not a problem's size.
 *
 * In the built package, the name and the choices also find compiled code without building the
 * definition. So `define` must depend on nothing else, and no two families may have one name. A
 * function among the choices equals only itself, so its members are built in every process, unless
 * the object that holds it has a `toJSON` that says all that the function depends on.
 */
export function family<Choices extends unknown[], D extends { identity?: string }>(
  name: string,
  define: (...choices: Choices) => D,
): (...choices: Choices) => D {
  if (familyNames.has(name)) throw new KernelError(`two families are named ${name}`);
  familyNames.add(name);
  const members = new BoundedCache<string, D>(maxMembers);
  return (...choices) => {
    let isPlain = true;
    const key = JSON.stringify(choices, (_, value: unknown) => {
      // JSON would write these as 0 and null.
      if (Object.is(value, -0)) return { number: "-0" };
      if (typeof value === "number" && !Number.isFinite(value)) return { number: `${value}` };
      if (typeof value === "bigint") return { bigint: `${value}` };
      // It would write nothing of what these hold.
      if (value instanceof Set || value instanceof Map) {
        throw new KernelError(`a choice of ${name} is a ${value.constructor.name}, not plain data`);
      }
      if (typeof value !== "function") return value;
      isPlain = false;
      if (!functionNumbers.has(value)) functionNumbers.set(value, functionCount++);
      return { function: functionNumbers.get(value) };
    });
    return members.obtain(key, () => {
      const member = define(...choices);
      if (isPlain && sourceDigest !== undefined) member.identity = `${sourceDigest} ${name} ${key}`;
      return member;
    });
  };
}
