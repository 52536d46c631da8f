/** Numbers and times in a call's values, written as the reader's language does. Nothing is rounded or left out. */

import { toJson } from "../core/numbers";

export const decimalMark = (locale: string | undefined): string =>
  new Intl.NumberFormat(locale, { numberingSystem: "latn" }).format(0.5).charAt(1);

/** Digits are not grouped, since the number may be a year or an id. A German must not read 1.250 as a thousand. */
export function exactly(number: number | bigint, locale: string | undefined): string {
  const text = toJson(number);
  return text.includes(".") ? text.replace(".", decimalMark(locale)) : text;
}

const ISO = /^(\d{4}-\d\d-\d\d)(?:T(\d\d:\d\d)(?::(\d\d)(?:\.(\d{1,3})0*)?)?(Z|[+-]\d\d:\d\d)?)?$/;

/**
 * An ISO 8601 date or time for people, or undefined if the text is none. A time with an offset is shown in the
 * reader's zone, which is named. One without is shown as it is written.
 */
export function readableTime(text: string, locale: string | undefined): string | undefined {
  const [, day, minute, second = "00", fraction = "0", offset] = ISO.exec(text) ?? [];
  const written = `${day}T${minute ?? "00:00"}:${second}.${fraction.padEnd(3, "0")}`;
  // `Date` would turn 30 February into a day in March.
  if (new Date(`${written}Z`).toJSON() !== `${written}Z` || text < "1900") return undefined;
  const time = new Date(written + (offset ?? "Z"));
  if (Number.isNaN(+time)) return undefined;
  return time.toLocaleString(locale, {
    year: "numeric",
    month: "short",
    day: "numeric",
    ...(minute && { hour: "numeric", minute: "2-digit" }),
    ...((+second || +fraction) && { second: "2-digit" }),
    ...(+fraction && { fractionalSecondDigits: 3 }),
    ...(offset ? { timeZoneName: "short" } : { timeZone: "UTC" }),
  });
}
