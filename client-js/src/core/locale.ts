/** The person's time zone and languages, which go with each request that starts something. */

import type { Locale } from "../protocol";

let known: { offset: number; zone: string } | undefined;

/** Asking `Intl` takes far longer than a call does, so it is asked again only when the clock has been moved. */
function timeZone(): string {
  const offset = new Date().getTimezoneOffset();
  if (known?.offset !== offset) known = { offset, zone: Intl.DateTimeFormat().resolvedOptions().timeZone };
  return known.zone;
}

/** The chat's own language comes first, or else the page's, and then the browser's. */
export function localeOf(language?: string): Locale {
  const languages = [language || globalThis.document?.documentElement?.lang, globalThis.navigator?.language];
  return { time_zone: timeZone(), languages: languages.filter(Boolean) as string[] };
}
