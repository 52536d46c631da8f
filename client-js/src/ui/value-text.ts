/** One JSON value as text for people. */

import { isNumber } from "../core/numbers";
import { exactly } from "./formats";
import { reveal, revealedJson } from "./invisible";
import { ENGLISH, type Words } from "./words";

export const wordFor = (value: unknown): string => wordIn(ENGLISH, value);

/** For a value that is only read, whose number can be written as the reader's language does. */
export const cellText = (t: Words, value: unknown): string =>
  isNumber(value) ? exactly(value, t.locale) : wordIn(t, value);

export function wordIn(t: Words, value: unknown): string {
  if (typeof value === "boolean") return t(value ? "value.yes" : "value.no");
  if (value === null) return t("value.none");
  return typeof value === "string" ? reveal(value) : revealedJson(value);
}
