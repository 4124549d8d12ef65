/** Numbers as programs, spreadsheets and people write them in a cell. */

export const marks = [".", ","] as const;
export type DecimalMark = (typeof marks)[number];

const plain = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const grouped = /^[+-]?[1-9]\d{0,2}([,'’\s]\d{3})+(\.\d*)?$/;

/** The value of a cell such as `-1.5e3`, which is most of them, or `undefined`. */
export function plainNumber(cell: string): number | undefined {
  const value = Number(cell);
  // `Number` also takes "", "0x1f" and "Infinity", but none of those has a fraction.
  return Math.floor(value) < value || plain.test(cell) ? value : undefined;
}

/** What a cell means under a decimal mark, or `undefined` if it is no real number under that one. */
export function numberIn(cell: string, mark: DecimalMark = "."): number | undefined {
  const text = mark === "." ? cell : cell.replaceAll(".", "'").replace(",", ".");
  return plainNumber(text) ?? spelledNumber(text.replace(/[−–]/g, "-"));
}

function spelledNumber(text: string): number | undefined {
  if (grouped.test(text)) return Number(text.replace(/[,'’\s]/g, ""));
  if (/^[+-]?nan$/i.test(text)) return NaN;
  if (/^[+-]?inf(inity)?$/i.test(text)) return text[0] === "-" ? -Infinity : Infinity;
  // Fortran's exponent is D, and Julia's for float32 is f.
  return plainNumber(text.replace(/(?<=[\d.])d|f(?<=\.\d+f)/i, "e"));
}

/** The parts of a complex cell such as `1-2j`, `(1-2j)`, `3i` or `1 - 2im`; a real cell has one part. */
export function partsOfCell(cell: string): string[] {
  if (cell.length > 100 || !/([\d.]|nan|inf)\*?([ij]|im)\)?$/i.test(cell)) return [cell];
  const text = cell.replace(/^\(|\s|\+(?=\s*-)|\*?([ij]|im)\)?$/gi, "");
  const sign = text.search(/(?<=[\d.]|nan|inf)[-+−]/i);
  return sign < 0 ? ["0", text] : [text.slice(0, sign), text.slice(sign)];
}

/** The decimal marks under which a cell is a number, real or complex. */
export function marksOf(cell: string): DecimalMark[] {
  const parts = partsOfCell(cell);
  return marks.filter((mark) => parts.every((part) => numberIn(part, mark) !== undefined));
}

export function isNumber(cell: string): boolean {
  return plain.test(cell) || (/\d|nan|inf/i.test(cell) && marksOf(cell).length > 0);
}
