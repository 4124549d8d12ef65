/** Checks on options as a whole. To ignore a sibling function's would give a plausible, wrong result. */
import { ArgumentError, describeValue } from "../../array/errors.ts";

/** Options that a function lacks, each with what it expects instead. */
export type Misplaced = Readonly<Record<string, string>>;

export function checkOptions(options: unknown, misplaced: Misplaced = {}): void {
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    throw new ArgumentError(`options is ${describeValue(options)}; expected an object`);
  }
  for (const name in options) {
    if (!Object.hasOwn(misplaced, name) || options[name as keyof object] === undefined) continue;
    throw new ArgumentError(`this function has no option ${name}; expected ${misplaced[name]}`);
  }
}
