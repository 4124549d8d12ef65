/** Parsers for the values of command-line options. */
import { InvalidArgumentError } from "commander";

export function integer(text: string): number {
  if (!/^[+-]?\d+$/.test(text.trim())) throw new InvalidArgumentError("Expected a whole number.");
  return Number(text);
}

export function decimal(text: string): number {
  const value = text.trim() === "" ? NaN : Number(text);
  if (!Number.isFinite(value)) throw new InvalidArgumentError("Expected a number.");
  return value;
}

export function numberOrPath(text: string): number | string {
  return Number.isNaN(Number(text)) ? text : decimal(text);
}

export function positive(text: string): number {
  const value = decimal(text);
  if (value <= 0) throw new InvalidArgumentError("Expected a number above 0.");
  return value;
}

/** Items with commas between them. */
export function listOf<T>(item: (text: string) => T): (text: string) => T[] {
  return (text) => text.split(",").map((part) => item(part.trim()));
}

/** A size such as `256M` or `1.5GiB`. The units are powers of 1,024. */
export function byteCount(text: string): number {
  const match = /^(\d+(?:\.\d+)?) ?(?:([kmgt])i?)?b?$/i.exec(text.trim());
  if (match === null) throw new InvalidArgumentError("Expected a size such as 256M or 4G.");
  const [, amount, unit = " "] = match;
  return Math.floor(Number(amount) * 1024 ** " kmgt".indexOf(unit.toLowerCase()));
}
