/** Turns a key and its values into text in one language. It holds no text of its own. */

import { HubError, messageOf } from "../core/errors";
import { RECONNECTING, SIGNED_OUT } from "../core/explain";
import type { Translatable } from "../protocol";

/**
 * Texts by key. `{name}` stands for a value, and a text with plural forms is chosen by its `count`.
 *
 * @example
 * const labels: Labels = { "card.approve": "Go ahead", "size.items": { one: "one row", other: "{count} rows" } };
 */
export type Labels = Record<string, Label>;
export type Label = string | Partial<Record<Intl.LDMLPluralRule, string>>;
export type Values = Record<string, unknown>;

/** A message with its English, which is shown where there is no translation. */
export type Phrase = Partial<Translatable> & { text: string };

const KEYS_BY_CODE: Record<string, string> = { offline: "problem.offline", too_large: "problem.too_large" };

/** For any thrown value. */
export function phraseOf(error: unknown): Phrase {
  const text = messageOf(error);
  return error instanceof HubError
    ? { text, key: error.key ?? KEYS_BY_CODE[error.code], values: error.values }
    : { text };
}

/** For a connection's `status` and `problem`. */
export function problemPhrase(status: string, text: string): Phrase {
  const kind = text === RECONNECTING ? "reconnecting" : text === SIGNED_OUT ? "signed_out" : status;
  return { text, key: `problem.${kind}` };
}

export class Translator {
  readonly dir: "ltr" | "rtl";
  private numbers: Intl.NumberFormat | undefined;

  /** `lang` is one of our languages. `locale` may add a region, for numbers and dates. */
  constructor(
    readonly lang: string,
    readonly locale: string | undefined,
    private readonly texts: Labels,
  ) {
    this.dir = lang === "ar" ? "rtl" : "ltr";
  }

  /** The text's words and its values in turn, so that a value can be a DOM node. Undefined if there is no such text. */
  parts(key: string, values: Values = {}, fallback?: Label): unknown[] | undefined {
    const label = (Object.hasOwn(this.texts, key) ? this.texts[key] : undefined) ?? fallback;
    const text =
      typeof label === "object"
        ? (label[new Intl.PluralRules(this.lang).select(Number(values.count))] ?? label.other)
        : label;
    return text?.split(/\{(\w+)\}/).map((part, at) => (at % 2 ? this.shown(values[part] ?? "") : part));
  }

  /** One of the hub's messages. */
  message({ text, key, values }: Phrase): string {
    return (key && this.parts(key, values)?.join("")) ?? text;
  }

  private shown(value: unknown): unknown {
    if (typeof value !== "number") return (value as Phrase).text === undefined ? value : this.message(value as Phrase);
    this.numbers ??= new Intl.NumberFormat(this.locale);
    return this.numbers.format(value);
  }
}
