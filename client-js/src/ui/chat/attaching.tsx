/** The three ways to attach a file: the button, pasting, and dropping it on the chat. */

import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { IconButton } from "../controls";
import { useT } from "../words";
import { useChat } from "./context";

/** A longer paste becomes a file, so that the text box stays usable. */
const PASTED_CHARS = 20_000;

export function AttachButton({ box }: { box: RefObject<HTMLTextAreaElement | null> }) {
  const t = useT();
  const chat = useChat();
  const picker = useRef<HTMLInputElement>(null);
  const [dragging, setDragging] = useState(false);

  function attach(files: Iterable<File>) {
    chat.attach(files).catch(() => {}); // Each file shows its own error.
    box.current?.focus();
  }

  useLayoutEffect(() => {
    const listening = new AbortController();
    for (const type of ["dragover", "dragleave", "drop"])
      box.current?.closest(".chat")?.addEventListener(
        type,
        (event) => {
          const { dataTransfer } = event as DragEvent;
          // A host's own composer has taken the place of ours, which is then not laid out.
          if (!dataTransfer?.types.includes("Files") || !box.current?.offsetParent) return;
          event.preventDefault();
          event.stopPropagation();
          setDragging(type === "dragover");
          if (type === "drop") attach(dataTransfer.files);
        },
        listening,
      );
    box.current?.addEventListener(
      "paste",
      (event) => {
        const data = event.clipboardData as DataTransfer;
        const text = data.getData("text/plain");
        // Cells copied from a spreadsheet come with a picture of them, and it is the text that is meant.
        if (data.files.length && !(text && data.types.includes("text/html"))) attach(data.files);
        else if (text.length > PASTED_CHARS) attach([new File([text], `${t("files.pasted")}.txt`)]);
        else return;
        event.preventDefault();
      },
      listening,
    );
    return () => listening.abort();
  }, [chat, t]);

  return (
    <>
      <IconButton icon="clip" label={t("files.attach")} part="attach" onClick={() => picker.current?.click()} />
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ currentTarget }) => {
          attach(currentTarget.files ?? []);
          currentTarget.value = "";
        }}
      />
      {dragging && <p class="drop">{t("files.drop")}</p>}
    </>
  );
}
