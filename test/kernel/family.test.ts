import { afterEach, expect, it, vi } from "vitest";

afterEach(() => vi.unstubAllGlobals());

/** `family` as a build with this digest has it, or as source has it. */
async function familyOf(digest) {
  vi.stubGlobal("MANYCORE_SOURCE_DIGEST", digest);
  vi.resetModules();
  const { family } = await import("../../src/kernel/family.ts");
  return (name) => family(name, () => ({}));
}

it("a member's identity changes with the source, the family and the choices, and with nothing else", async () => {
  const identities = [];
  for (const digest of ["one", "two", "one"]) {
    const family = await familyOf(digest);
    const [a, b] = [family("a"), family("b")];
    identities.push(...[a(1), a("1"), a(1, 2), b(1)].map(({ identity }) => identity));
  }
  expect(new Set(identities).size).toBe(8);
  expect(identities.slice(8)).toEqual(identities.slice(0, 4));
});

it("numbers that JSON cannot tell apart are different choices", async () => {
  const members = (await familyOf("one"))("a");
  const choices = [0, -0, NaN, Infinity, -Infinity, null, 0n, "0"];
  expect(new Set(choices.map((each) => members(each).identity)).size).toBe(choices.length);
});

it("refuses a choice whose content JSON would leave out", async () => {
  const members = (await familyOf("one"))("a");
  expect(() => members({ radices: new Set([2]) })).toThrow("a choice of a is a Set");
});

it("source that runs as it is gives none", async () => {
  expect((await familyOf(undefined))("a")(1)).toEqual({});
});

it("a function among the choices equals only itself, and gives no identity", async () => {
  const members = (await familyOf("one"))("a");
  const [first, second] = [1, 2].map((number) => ({ name: "same", evaluate: () => number }));
  expect(members(first)).toBe(members({ ...first }));
  expect(members(first)).not.toBe(members(second));
  expect(members(first)).toEqual({});
  expect(members({ ...first, toJSON: () => "first" }).identity).toContain("first");
});

it("no two families have one name", async () => {
  const family = await familyOf("one");
  family("a");
  expect(() => family("a")).toThrow("two families are named a");
});
