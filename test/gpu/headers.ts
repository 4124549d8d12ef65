/** Holds a table of bound functions and constants against the C header that declares them. */
import { spawnSync } from "node:child_process";
import { expect, it } from "vitest";
import { reportMissing } from "../support/devices.ts";

export const cudaHeaders = (process.env.MANYCORE_CUDA_INCLUDE ?? "/usr/local/cuda/include").split(
  ":",
);

/** What each kind of parameter must be in C: all that matters to the calling convention. */
const kinds = `
#include <stddef.h>
#include <type_traits>
using namespace std;
template <class T, int n> constexpr bool whole = (is_integral_v<T> || is_enum_v<T>) && sizeof(T) == n;
template <class T, int n> constexpr bool out = false;
template <class T, int n> constexpr bool out<T*, n> = sizeof(T) == n && !is_const_v<T> && !is_floating_point_v<T>;
#define KIND(name, test) struct name { template <class T> static constexpr bool fits = test; };
KIND(int_, (whole<T, 4>)) KIND(uint_, (whole<T, 4> && !is_signed_v<T>)) KIND(byte_, (whole<T, 1>))
KIND(size_, (is_same_v<T, size_t>)) KIND(u64_, (whole<T, 8>)) KIND(pointer_, is_pointer_v<T>)
KIND(string_, (is_same_v<T, const char*>)) KIND(strings_, (is_same_v<T, const char* const*>))
KIND(int_out, (out<T, 4>)) KIND(size_out, (is_same_v<T, size_t*>)) KIND(handle_out, (out<T, 8>))
KIND(status_out, (is_same_v<T, int*>))
template <class Result, class... Kinds, class R, class... P> constexpr bool matches(R (*)(P...)) {
  return Result::template fits<R> && (Kinds::template fits<P> && ...);
}
constexpr bool same(const char* a, const char* b) { return *a == *b && (*a == 0 || same(a + 1, b + 1)); }
#define TEXT(x) #x
#define EXPANDED(x) TEXT(x)
`;

function assertionsFor(symbol, parameters) {
  const result = parameters.includes("status*") ? "pointer" : "int";
  const list = [result, ...parameters].map((kind) =>
    kind.replace(/\*?$/, (s) => (s ? "_out" : "_")),
  );
  // The header's macro for a plain name says which version of the function is current.
  const plain = symbol.replace(/_v\d+$/, "");
  return [
    `static_assert(matches<${list.join(", ")}>(${symbol}), "parameters of ${symbol}");`,
    `static_assert(same(EXPANDED(${plain}), "${symbol}"), "version of ${symbol}");`,
  ];
}

function layoutOf(name, fields) {
  return [
    `static_assert(sizeof(${name}) == ${8 * fields.length});`,
    ...fields.map((field, i) => `static_assert(offsetof(${name}, ${field}) == ${8 * i});`),
  ];
}

/** What the C++ compiler objects to; nothing if the tables match the headers. */
export function objections({
  headers,
  folders = [],
  flags = [],
  signatures = {},
  constants = {},
  structures = {},
}) {
  const source = [
    ...headers.map((header) => `#include <${header}>`),
    kinds,
    ...Object.entries(signatures).flatMap(([symbol, list]) => assertionsFor(symbol, list)),
    ...Object.entries(structures).flatMap(([name, fields]) => layoutOf(name, fields)),
    ...Object.entries(constants).map(([name, value]) => `static_assert(${name} == ${value});`),
  ];
  const include = folders.map((folder) => `-I${folder}`);
  const args = ["-std=c++17", "-w", "-fsyntax-only", ...include, ...flags, "-xc++", "-"];
  const result = spawnSync("c++", args, { input: source.join("\n"), encoding: "utf8" });
  return result.error?.message ?? result.stderr;
}

export function matchesHeader(tables, remedy, options) {
  const { headers, folders, flags } = tables;
  if (objections({ headers, folders, flags }) !== "") {
    return reportMissing(`a C++ compiler and ${headers[0]}`, remedy, options);
  }
  it(`binds what ${headers[0]} declares`, () => expect(objections(tables)).toBe(""));
}
