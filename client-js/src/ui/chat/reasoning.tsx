/** A model's reasoning, folded. */

import { useState } from "preact/hooks";
import { Icon } from "../icon";
import { Markdown } from "../markdown";
import { useT } from "../words";
import { styled } from "./reply-actions";

/** What was unfolded while it was being written stays so once it is stored, which draws it anew. */
const unfolded = new Set<string>();

export function Reasoning({ id, text, writing }: { id: string; text: string; writing?: boolean }) {
  const t = useT();
  const [open, setOpen] = useState(unfolded.has(id));
  function toggle(now: boolean) {
    unfolded[now ? "add" : "delete"](id);
    setOpen(now);
  }
  return (
    <details
      class="disclosure reasoning"
      part="reasoning"
      ref={styled}
      open={open}
      aria-busy={writing}
      onToggle={(event) => toggle(event.currentTarget.open)}
    >
      <summary class="hint">
        <span>{t(writing ? "reasoning.writing" : "reasoning.title")}</span>
        <Icon name="chevron" />
      </summary>
      {open && (
        <div class="nested hint">
          <Markdown text={text} />
        </div>
      )}
    </details>
  );
}
