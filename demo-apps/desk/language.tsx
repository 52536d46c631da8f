/** The desk's own language. Setting `lang` on the page is all that the chat needs to follow it. */
import { createContext, type ReactNode, useContext, useLayoutEffect, useMemo, useState } from "react";
import { sessionSlot } from "../shared/session";
import ar from "./texts/ar.json";
import de from "./texts/de.json";
import en from "./texts/en.json";
import ja from "./texts/ja.json";

export type Text = keyof typeof en;

/** All but English are machine-translated. */
export const LANGUAGES = {
  en: { name: "English", texts: en },
  de: { name: "Deutsch", texts: de },
  ja: { name: "日本語", texts: ja },
  ar: { name: "العربية", texts: ar },
} satisfies Record<string, { name: string; texts: Record<Text, string> }>;
export type Lang = keyof typeof LANGUAGES;

const saved = sessionSlot<Lang>("desk.language");

function wordsIn(lang: Lang) {
  const euros = new Intl.NumberFormat(lang, { style: "currency", currency: "EUR" });
  const wholeEuros = new Intl.NumberFormat(lang, { style: "currency", currency: "EUR", maximumFractionDigits: 0 });
  const percents = new Intl.NumberFormat(lang, { style: "percent", maximumFractionDigits: 2 });
  const days = new Intl.DateTimeFormat(lang, { dateStyle: "medium", timeZone: "UTC" });
  return {
    lang,
    dir: lang === "ar" ? "rtl" : "ltr",
    t: (text: Text) => LANGUAGES[lang].texts[text],
    money: (cents: number) => euros.format(cents / 100),
    roundMoney: (cents: number) => wholeEuros.format(cents / 100),
    percent: (value: number) => percents.format(value / 100),
    /** A date that the model is still writing is shown as it is. */
    date: (day: string) => (day.length === 10 && Date.parse(day) ? days.format(new Date(day)) : day),
  };
}

export type Words = ReturnType<typeof wordsIn>;

const LanguageContext = createContext<Words & { choose(lang: Lang): void }>(undefined as never);

export const useLanguage = () => useContext(LanguageContext);

export function LanguageProvider({ children }: { children: ReactNode }) {
  const [lang, choose] = useState(() => saved.load() ?? "en");
  const language = useMemo(() => ({ ...wordsIn(lang), choose }), [lang]);
  useLayoutEffect(() => {
    Object.assign(document.documentElement, { lang: language.lang, dir: language.dir });
    document.title = `${language.t("desk")} · Tabwire`;
    saved.save(language.lang);
  }, [language]);
  return <LanguageContext value={language}>{children}</LanguageContext>;
}
