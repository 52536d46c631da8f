/**
 * Stands for i18n/follower.ts and chat/translated.ts in /sdk/headless.js. The hub's messages come in English, so those
 * two are fetched only once a page asks for another language, or gives labels of its own.
 */

import type { Unsubscribe } from "../core/listeners";
import { customerLabelsFor } from "../i18n/en-state";
import type { LanguageSettings } from "../i18n/follower";
import { tagOf, watchTag } from "../i18n/tags";
import type { Phrase, Translator } from "../i18n/translator";
import type * as Translation from "./translation";

let translation: typeof Translation | undefined;

export const translated: typeof Translation.translated = (translator, value) =>
  translation ? translation.translated(translator, value) : value;

export class LanguageFollower {
  private whole: Translation.LanguageFollower | undefined;
  private asked: LanguageSettings | undefined;
  private unwatch: Unsubscribe | undefined;
  private readonly english = {
    lang: "en",
    dir: "ltr",
    message: ({ key = "", text }: Phrase) => customerLabelsFor(this.asked?.hub)[key] ?? text,
  } as Translator;

  constructor(private readonly onChange: () => void) {}

  get translator(): Translator {
    return this.whole?.translator ?? this.english;
  }

  get tag(): string {
    return tagOf(this.asked?.source ?? "");
  }

  follow(settings: LanguageSettings): void {
    this.stop();
    this.asked = settings;
    const look = async () => {
      if (!this.whole && !settings.labels && /^(en\b|$)/i.test(this.tag)) return;
      translation ??= await import("./translation");
      if (this.unwatch !== unwatch) return;
      this.whole ??= new translation.LanguageFollower(this.onChange);
      this.whole.follow(settings);
    };
    const check = () => look().catch(console.warn);
    const unwatch = watchTag(settings.source, check);
    this.unwatch = unwatch;
    void check();
  }

  stop(): void {
    this.unwatch?.();
    this.unwatch = undefined;
    this.whole?.stop();
  }
}
