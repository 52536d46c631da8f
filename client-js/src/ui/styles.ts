/** Styles go in as constructed sheets, which a CSP with no inline styles allows. */

import content from "./content.css" with { type: "text" };
import controls from "./controls.css" with { type: "text" };
import tokens from "./tokens.css" with { type: "text" };

const sheets = new Map<string, CSSStyleSheet>();

/** Gives a document or shadow root the tokens and the shared parts' rules, then any further CSS. */
export function adoptStyles(root: Document | ShadowRoot, ...more: string[]): void {
  for (const css of [tokens, controls, content, ...more]) {
    let sheet = sheets.get(css);
    if (!sheet) {
      sheet = new CSSStyleSheet();
      sheet.replaceSync(css);
      sheets.set(css, sheet);
    }
    if (!root.adoptedStyleSheets.includes(sheet)) root.adoptedStyleSheets = [...root.adoptedStyleSheets, sheet];
  }
}

/** Makes a `ref` that brings these styles along, for a component that is loaded on demand. */
export const styledWith =
  (css: string) =>
  (element: Element | null): void =>
    void (element?.isConnected && adoptStyles(element.getRootNode() as Document | ShadowRoot, css));
