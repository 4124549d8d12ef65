import assert from "node:assert/strict";

/**
 * Checks what a sample prints against the comment beside it. That lists the values, with anything
 * after a colon left to the reader. After "about", numbers are rounded to the digits shown, and
 * `includes "…"` gives a part of a longer text.
 */
export function expectPrinted(values, comment) {
  assert.ok(comment !== undefined, "a comment should say what is printed");
  const [, part] = /^includes "(.*)"$/.exec(comment) ?? [];
  if (part !== undefined) return assert.ok(values.join(" ").includes(part), `${values}`);

  const printed = values.flatMap((value) => (typeof value === "object" ? [...value] : [value]));
  const [listed] = comment.replace(/^about /, "").split(": ");
  const words = listed.split(/[\s,[\]]+/).filter((word) => word !== "");
  const agrees = (word, value) => {
    if (typeof value !== "number") return word === String(value);
    const decimals = word.split(".")[1]?.length ?? 0;
    const tolerance = comment.startsWith("about ") ? 0.5 * 10 ** -decimals : 1e-12;
    return Math.abs(value - Number(word)) <= tolerance;
  };
  const isRight =
    words.length === printed.length && words.every((word, i) => agrees(word, printed[i]));
  assert.ok(isRight, `printed ${printed.join(", ")}; expected ${comment}`);
}
