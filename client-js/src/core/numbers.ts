/**
 * JSON text that changes no number. An integer that a `number` cannot hold is a `bigint`, up to the hub's 64 bits.
 * `JSON.parse` would round it and `JSON.stringify` would throw, so values from or for the hub go through here.
 */

import { randomId } from "./identity";

export const fitsHub = (integer: bigint) => integer >= -(2n ** 63n) && integer < 2n ** 64n;

/** A `number` wherever that is exact. */
export const narrowed = (integer: bigint) => (Number.isSafeInteger(Number(integer)) ? Number(integer) : integer);

export const isNumber = (value: unknown) => typeof value === "number" || typeof value === "bigint";

/** Two spellings of a finite, rounded number have the same value if they have the same digits. */
const digitsOf = (text: string) => text.replace(/e.*|\D/gi, "").replace(/^0+|(?<!0)0+$/g, "");

/** The number that is written so, or undefined if the hub cannot carry it exactly. */
export function exactNumber(text: string): number | bigint | undefined {
  if (/^-?\d+$/.test(text)) return fitsHub(BigInt(text)) ? narrowed(BigInt(text)) : undefined;
  const number = Number(text);
  return Number.isFinite(number) && digitsOf(String(number)) === digitsOf(text) ? number : undefined;
}

/** The number that reads back as just this text, so not 007 or 1.50. */
export function plainNumber(text: string): number | bigint | undefined {
  const number = exactNumber(text);
  return String(number) === text ? number : undefined;
}

export const inexact = (text: string) =>
  `The number ${text} cannot be carried exactly: an integer may have 64 bits, and a decimal about 15 digits.`;

/** Starts a string that stands for a number while the built-in JSON functions run. No data can know it. */
const MARK = /* @__PURE__ */ randomId();

function marked(_: string, value: unknown): unknown {
  if (typeof value === "bigint") return MARK + value;
  // Written out in full, a double this large would be read back as an integer.
  const large = Number.isInteger(value) && !Number.isSafeInteger(value);
  return large ? MARK + (value as number).toExponential() : value;
}

/**
 * Like `JSON.stringify`, but it writes a `bigint` with every digit, where that would throw.
 *
 * @example
 * payload.textContent = toJson(call.arguments, 2);
 */
export function toJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, marked, indent)?.replace(new RegExp(`"${MARK}([^"]+)"`, "g"), "$1");
}

function refuse(number: string): never {
  throw new RangeError(`${inexact(number)} Write it as a string.`);
}

/** A number that cannot be carried exactly is refused. For a result, pass `String` to keep its digits as text. */
// biome-ignore lint/suspicious/noExplicitAny: it stands in for JSON.parse.
export function fromJson(text: string, otherwise: (number: string) => unknown = refuse): any {
  // Parsed as it is first, so that a syntax error speaks of the text that was given.
  const plain = JSON.parse(text);
  if (!/[\d.]{16}|\de[+-]?\d{3}/i.test(text)) return plain;
  const quoted = text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|(-?\d[\d.e+-]*)/gi, (token, number) =>
    number ? `"${MARK}${number}"` : token,
  );
  return JSON.parse(quoted, (_, value) => {
    if (typeof value !== "string" || !value.startsWith(MARK)) return value;
    const number = value.slice(MARK.length);
    return exactNumber(number) ?? otherwise(number);
  });
}
