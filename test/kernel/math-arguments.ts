/** Pairs of arguments for the elementary functions: random ones, hard ones and special ones. */
import { tabulate } from "../../src/array/arithmetic.ts";
import { precisionOf } from "../../src/kernel/index.ts";
import { digitsOfTwoOverPi } from "../../src/kernel/math/constants.ts";
import { randomSource } from "../support/random.ts";

export const pairsOf = (values) => values.flatMap((x) => values.map((y) => [x, y]));
export const withBothSigns = (values) => values.flatMap((value) => [value, -value]);

export function specialValues(type) {
  const { digits, maxExponent, roundoff } = precisionOf(type);
  const ends = [
    2 ** (1 - maxExponent - digits),
    2 ** -maxExponent,
    (4 - 4 * roundoff) * 2 ** maxExponent,
  ];
  const nearOne = [1 - roundoff, 1, 1 + 2 * roundoff];
  const nearAllWhole = [
    2 ** (digits - 1) - 0.5,
    2 ** (digits - 1) + 1,
    2 ** digits - 1,
    2 ** digits,
  ];
  return [
    NaN,
    ...withBothSigns([0, 0.5, 2, 2.5, 3, Infinity, ...ends, ...nearOne, ...nearAllWhole]),
  ];
}

/** For each exponent, floats very near multiples of π/2: the last convergents of 2^exponent·2/π. */
export function nearQuarterTurns(type) {
  const { digits, bias } = precisionOf(type);
  const twoOverPi = digitsOfTwoOverPi(32, 40).reduce(
    (all, digit) => (all << 32n) + BigInt(digit),
    0n,
  );
  return tabulate(bias + 1, (top) => top + 1 - digits).flatMap((exponent) => {
    let larger = 1n << BigInt(32 * 40 - exponent);
    let smaller = twoOverPi % larger;
    const denominators = [0n, 1n];
    while (denominators.at(-1) < 2 ** digits) {
      denominators.push((larger / smaller) * denominators.at(-1) + denominators.at(-2));
      [larger, smaller] = [smaller, larger % smaller];
    }
    return denominators.slice(-3, -1).map((significand) => Number(significand) * 2 ** exponent);
  });
}

/** `count` pairs of each kind. */
export function randomPairs(type, count, seed = 1) {
  const { digits, bias } = precisionOf(type);
  const random = randomSource(seed);
  const within = (bound) => bound * (2 * random() - 1) * (1 - random() / 1024);
  const sized = (least, most) =>
    Math.sign(within(1)) * (1 + random()) * 2 ** Math.floor(least + (most - least) * random());
  const any = () => sized(2 - bias - digits, bias + 1);
  const logRange = (bias + digits) * Math.LN2;
  const withPowerInRange = (x) => [x, within(logRange) / Math.log(x)];
  return [
    () => [any(), any()],
    () => [within(2), within(2)],
    () => [within(logRange), within(20)],
    () => [sized(-12, digits), sized(-12, 12)],
    () => [within(20), Math.round(within(40))],
    () => [Math.round(sized(0, digits - 8)) * (Math.PI / 2), any()],
    () => ((x) => [x, x * within(3)])(any()),
    () => withPowerInRange(Math.abs(any())),
    () => withPowerInRange(1 + within(0.5)),
    () => withPowerInRange(1 + sized(-digits, -2)),
  ].flatMap((kind) => tabulate(count, kind));
}
