/** The page's title, which is what tells two tabs of one app apart. */

/** Without the mark that "Show me" puts before it. */
export function pageTitle(): string {
  const title = globalThis.document?.title ?? "";
  return globalThis.document?.querySelector("html > [data-tabwire-flash]") ? title.replace(/^👉 ?/u, "") : title;
}
