/** ‹ 2/3 ›: going back and forth among the versions of a turn. */

import { useLayoutEffect, useRef } from "preact/hooks";
import { IconButton } from "../controls";
import type { Action } from "../hooks";
import { useT } from "../words";
import { useChat } from "./context";

/** Each version has its own buttons, so the one that comes into view takes over the focus. */
let arriving: { run: string; step: number } | undefined;

export function Versions({ run, versions, action }: { run: string; versions: string[]; action: Action }) {
  const t = useT();
  const chat = useChat();
  const root = useRef<HTMLSpanElement>(null);
  const at = versions.indexOf(run);
  useLayoutEffect(() => {
    if (arriving?.run !== run) return;
    root.current?.querySelectorAll("button")[arriving.step < 0 ? 0 : 1]?.focus();
    arriving = undefined;
  }, []);
  const arrow = (step: number, label: string) => {
    const next = versions[at + step];
    const go = () => {
      if (!next || action.busy) return;
      arriving = { run: next, step };
      void action.run(() => chat.showVersion(next));
    };
    // Not `disabled`, which would drop the focus at either end.
    return <IconButton small part="reply-action" icon="chevron" label={label} aria-disabled={!next} onClick={go} />;
  };

  return (
    <span class="row versions" part="versions" ref={root}>
      {arrow(-1, t("replace.previous"))}
      <span dir="ltr" role="img" aria-label={t("replace.version", { number: at + 1, total: versions.length })}>
        {at + 1}/{versions.length}
      </span>
      {arrow(1, t("replace.next"))}
    </span>
  );
}
