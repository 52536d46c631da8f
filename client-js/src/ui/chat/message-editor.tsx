/** The "Edit message" button under a person's message, and the form that it opens in the message's place. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { MessageAdded } from "../../protocol";
import { Button } from "../controls";
import { useHidden } from "../host";
import { useT } from "../words";
import { useChat } from "./context";
import { useReplaceable } from "./replaceable";
import { useReplacing } from "./replacing";
import { ActionButton, styled } from "./reply-actions";

export function MessageEditor({ message }: { message: MessageAdded }) {
  const t = useT();
  const [editing, setEditing] = useState<boolean>();
  const bar = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    styled(bar.current);
    if (editing === false) bar.current?.querySelector("button")?.focus();
  }, [editing]);
  const replaceable = useReplaceable(message.run);
  if (useHidden("edit") || !replaceable) return null;
  if (editing) return <Form message={message} onClose={() => setEditing(false)} />;
  return (
    <div class="row reply-actions message-actions" part="message-actions" ref={bar}>
      <ActionButton icon="pencil" label={t("replace.edit")} onClick={() => setEditing(true)} />
    </div>
  );
}

function Form({ message, onClose }: { message: MessageAdded; onClose(): void }) {
  const t = useT();
  const chat = useChat();
  const [text, setText] = useState(message.text);
  const box = useRef<HTMLTextAreaElement>(null);
  const replacing = useReplacing((options) => chat.editMessage(message.id, text, options));
  useLayoutEffect(() => {
    box.current?.focus();
    box.current?.setSelectionRange(text.length, text.length);
  }, []);
  const ready = !!(text.trim() || message.attachments?.length);
  const submit = () => ready && box.current && replacing.start(box.current);

  function onKeyDown(event: KeyboardEvent) {
    if (event.isComposing || event.keyCode === 229) return;
    if (event.key === "Escape") onClose();
    else if (event.key === "Enter" && !event.shiftKey) submit();
    else return;
    event.preventDefault();
  }

  return (
    <div class="stack message-editor" part="message-editor">
      <textarea
        ref={box}
        class="input"
        rows={1}
        dir="auto"
        aria-label={t("replace.text")}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <div class="row">
        <Button small look="quiet" onClick={onClose}>
          {t("action.cancel")}
        </Button>
        <Button small look="primary" disabled={replacing.busy || !ready} onClick={submit}>
          {t("action.save")}
        </Button>
      </div>
      {replacing.notice}
    </div>
  );
}
