/** "Show me": marks the tab's title until the person is looking at it, then frames the page for a moment. */

import { pageTitle } from "./title";

const MARK = "👉 ";
const SHOWN_MS = 2_000;
const ACCENT = "var(--tabwire-accent, #4f46e5)";

let endFlash: (() => void) | undefined;

export function flash(title: string): undefined {
  endFlash?.();
  const frame = document.createElement("div");
  const label = frame.appendChild(document.createElement("span"));
  frame.role = "status";
  frame.dataset.tabwireFlash = "";
  label.textContent = title;
  // Styles set from script pass a policy that forbids inline ones.
  frame.style.cssText = `all:initial;position:fixed;inset:0;z-index:2147483647;pointer-events:none;display:grid;
    place-items:start center;border:4px solid ${ACCENT};box-shadow:inset 0 0 48px -12px ${ACCENT}`;
  label.style.cssText = `all:initial;padding:6px 16px 9px;border-radius:0 0 10px 10px;color:#fff;background:${ACCENT};
    font:600 14px system-ui,sans-serif`;
  document.documentElement.append(frame);
  document.title = MARK + document.title;

  let timer: ReturnType<typeof setTimeout> | undefined;
  const countDown = () => {
    clearTimeout(timer);
    if (!document.hidden) timer = setTimeout(() => endFlash?.(), SHOWN_MS);
  };
  endFlash = () => {
    clearTimeout(timer);
    document.removeEventListener("visibilitychange", countDown);
    document.title = pageTitle();
    frame.remove();
    endFlash = undefined;
  };
  document.addEventListener("visibilitychange", countDown);
  countDown();
}
