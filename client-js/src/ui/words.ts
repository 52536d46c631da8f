/** `t("card.approve")`: the words of our interface, in the language of the element around it. Elsewhere, English. */

import { type ComponentChildren, createContext } from "preact";
import { useContext, useLayoutEffect } from "preact/hooks";
import type { Chat } from "../chat";
import { LABELS } from "../i18n/en";
import { STATE_LABELS } from "../i18n/en-state";
import { type Label, type Labels, type Phrase, Translator, type Values } from "../i18n/translator";

export type LabelKey = keyof typeof LABELS | keyof typeof STATE_LABELS;

export interface Words {
  (key: LabelKey, values?: Values): string;
  /** For a label whose values are components. */
  rich(key: LabelKey, values: Values): ComponentChildren;
  message(phrase: Phrase): string;
  /** "a, b, c", or with `or` "a, b or c". */
  list(items: string[], or?: "or"): string;
  /** For `Intl`. */
  locale: string | undefined;
  /** What the element was asked for, which its chat is given too. */
  asked: [tag: string, labels?: Labels];
}

export function wordsOf(translator: Translator, ...asked: Words["asked"]): Words {
  const { locale, lang } = translator;
  const parts = (key: LabelKey, values?: Values) =>
    translator.parts(key, values, (LABELS as Record<string, Label>)[key]) ?? [];
  return Object.assign((key: LabelKey, values?: Values) => parts(key, values).join(""), {
    rich: (key: LabelKey, values: Values) => parts(key, values) as ComponentChildren,
    message: (phrase: Phrase) => translator.message(phrase),
    list: (items: string[], or?: "or") =>
      new Intl.ListFormat(lang, or ? { type: "disjunction" } : { style: "narrow" }).format(items),
    locale,
    asked,
  });
}

export const ENGLISH = wordsOf(new Translator("en", undefined, STATE_LABELS), "");

export const WordsContext = createContext(ENGLISH);

export const useT = (): Words => useContext(WordsContext);

/** For the component that owns a chat: the hub's messages in its state follow the language of the labels. */
export function useChatLanguage(chat: Chat): void {
  const { asked } = useT();
  useLayoutEffect(() => chat.setLanguage(...asked), [chat, asked]);
}
