/** Puts the hub's messages in a chat's state into the person's language. */

import type { Translator } from "../i18n/translator";
import type { Translatable } from "../protocol";

/** The only fields that are looked into. Arguments, results and variables are data, and are never touched. */
const NESTED = new Set(
  "log pages entries calls call ended interrupt changes live progress streaming outbox macros cards receipts attachments".split(
    " ",
  ),
);

type Node = Record<string, unknown>;

const caches = new WeakMap<Translator, WeakMap<object, object>>();

/** `x_phrase` says which message the field `x` is. For a mapping of texts, it is a mapping too. */
function field(translator: Translator, text: unknown, phrase: Node | undefined): unknown {
  if (!phrase || !text) return text;
  if (typeof text === "string") return translator.message({ ...(phrase as Partial<Translatable>), text });
  const each = Object.entries(text).map(([name, part]) => [name, field(translator, part, phrase[name] as Node)]);
  return Object.fromEntries(each);
}

/** A part with nothing to translate is returned as it is, and each part is worked on only once for a translator. */
export function translated<Value>(translator: Translator, value: Value): Value {
  if (!value || typeof value !== "object") return value;
  const cache = caches.get(translator) ?? new WeakMap();
  caches.set(translator, cache);
  let result = cache.get(value);
  if (!result) {
    const isList = Array.isArray(value);
    result = value;
    for (const [name, part] of Object.entries(value)) {
      const next =
        isList || NESTED.has(name)
          ? translated(translator, part)
          : field(translator, part, (value as Node)[`${name}_phrase`] as Node);
      if (next === part) continue;
      if (result === value) result = isList ? [...value] : { ...value };
      (result as Node)[name] = next;
    }
    cache.set(value, result);
  }
  return result as Value;
}
