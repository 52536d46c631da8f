/** Finds the language that a page asks for, follows it as it changes, and loads its texts on first use. */

import { customerLabelsFor, JOINERS, STATE_LABELS } from "./en-state";
import { type LanguageSource, tagOf, watchTag } from "./tags";
import { type Labels, Translator } from "./translator";

// Each import is written out, so that any bundler makes it a file of its own.
const LANGUAGES = new Map<string, () => Promise<{ default: { labels: Labels; hub: Labels } }>>([
  ["ar", () => import("./languages/ar.json")],
  ["de", () => import("./languages/de.json")],
  ["es", () => import("./languages/es.json")],
  ["fr", () => import("./languages/fr.json")],
  ["it", () => import("./languages/it.json")],
  ["ja", () => import("./languages/ja.json")],
  ["ko", () => import("./languages/ko.json")],
  ["nl", () => import("./languages/nl.json")],
  ["pt", () => import("./languages/pt.json")],
  ["zh", () => import("./languages/zh.json")],
]);

const loaded = new Map<string, Labels>([["en", {}]]);

export type { LanguageSource };

/** A page that names no region leaves that to the browser, if the browser has the same language. */
function localeFor(tag: string, lang: string): string | undefined {
  const own = [tag, globalThis.navigator?.language].find((each) => each?.toLowerCase().startsWith(`${lang}-`));
  try {
    return tag ? Intl.getCanonicalLocales(own ?? lang)[0] : undefined;
  } catch {
    return lang;
  }
}

export interface LanguageSettings {
  source: LanguageSource;
  /** The host's own texts, which come before ours in every language. */
  labels?: Labels;
  hub?: string;
}

export class LanguageFollower {
  translator = new Translator("en", undefined, STATE_LABELS);
  /** The tag that is asked for. While `loading`, the translator is still that of the language before. */
  tag = "";
  loading = false;
  private settings: LanguageSettings = { source: "" };
  private applied: string | undefined;
  private unwatch: (() => void) | undefined;

  constructor(private readonly onChange: () => void) {}

  /** It may be called again at any time, and changes the translator only if something differs. */
  follow(settings: LanguageSettings): void {
    this.stop();
    this.settings = settings;
    this.unwatch = watchTag(settings.source, () => this.update());
    this.update();
  }

  stop(): void {
    this.unwatch?.();
  }

  private update(): void {
    const { source, labels, hub } = this.settings;
    const tag = tagOf(source);
    const wanted = JSON.stringify([tag, labels, hub]);
    if (wanted === this.applied) return;
    this.applied = wanted;
    this.tag = tag;
    const apply = (lang: string) => {
      if (wanted !== this.applied) return;
      const texts = { ...JOINERS, ...STATE_LABELS, ...customerLabelsFor(hub), ...loaded.get(lang), ...labels };
      this.translator = new Translator(lang, localeFor(tag, lang), texts);
      this.loading = false;
      this.onChange();
    };
    const lang = tag.toLowerCase().replace(/-.*/, "");
    const load = !loaded.has(lang) && LANGUAGES.get(lang);
    if (!load) {
      apply(loaded.has(lang) ? lang : "en");
      return;
    }
    this.loading = true;
    load().then(
      ({ default: file }) => {
        loaded.set(lang, { ...file.labels, ...file.hub });
        apply(lang);
      },
      (error) => {
        console.warn(`Tabwire: the language "${lang}" did not load, so the chat is in English.`, error);
        apply("en");
      },
    );
  }
}
