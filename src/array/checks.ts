import { ArgumentError, describeValue, unexpected } from "./errors.ts";

/** Returns `value` if it is a whole number from `least` to `most`. */
export function checkInteger(
  value: unknown,
  name: string,
  least = 0,
  most = Number.MAX_SAFE_INTEGER,
): number {
  if (typeof value === "number" && Number.isInteger(value) && value >= least && value <= most) {
    return value;
  }
  const range = most === Number.MAX_SAFE_INTEGER ? `${least} or more` : `from ${least} to ${most}`;
  throw unexpected(name, value, `a whole number, ${range}`);
}

/** Returns `value` if it is one of `choices`. */
export function checkChoice<const T>(value: unknown, name: string, choices: readonly T[]): T {
  if (choices.includes(value as T)) return value as T;
  const expected = choices.map(describeValue).join(", ");
  throw unexpected(name, value, `one of ${expected}`);
}

/** Returns an axis counted from the front; a negative one counts from the back. */
export function checkAxis(axis: unknown, rank: number, name = "axis"): number {
  if (rank === 0) throw new ArgumentError("the array is 0-D; expected one axis or more");
  const checked = checkInteger(axis, name, -rank, rank - 1);
  return checked < 0 ? checked + rank : checked;
}

export function checkFlag(value: unknown, name: string): boolean {
  return checkChoice(value, name, [false, true]);
}

/** Returns distinct axes, counted from the front. */
export function checkAxes(axes: unknown, rank: number): number[] {
  const checked = checkList(axes, "axes").map((axis) => checkAxis(axis, rank));
  if (new Set(checked).size === checked.length) return checked;
  throw unexpected("axes", axes, "no axis twice");
}

export function checkList(list: unknown, name: string): unknown[] {
  if (Array.isArray(list)) return Array.from(list as unknown[]);
  throw unexpected(name, list, "a list of whole numbers");
}

/** Refuses options after the `count` arguments of a function that takes none. Callbacks pass no such object. */
export function checkNoOptions(given: IArguments, count: number): void {
  const extra: unknown = given.length > count ? given[count] : undefined;
  if (typeof extra !== "object" || extra === null || Symbol.iterator in extra) return;
  for (const [name, value] of Object.entries(extra)) {
    if (value === undefined) continue;
    throw new ArgumentError(`this function has no option ${name}; it takes none`);
  }
}
