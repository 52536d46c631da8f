/** The bot's follow-up suggestions. A click sends one as the person's message. */

import { Button } from "../controls";
import { useT } from "../words";
import { textBoxOf, useChat } from "./context";
import { styled } from "./reply-actions";

export function Suggestions({ texts }: { texts: string[] }) {
  const t = useT();
  const chat = useChat();
  function send(text: string, chip: HTMLElement) {
    // The chips are about to go, and would take the keyboard's place with them.
    if (chip.matches(":focus-visible")) textBoxOf(chip)?.focus();
    chat.send(text);
  }
  return (
    // biome-ignore lint/a11y/useSemanticElements: a fieldset is for the inputs of a form
    <div class="row wrap suggestions" part="suggestions" role="group" aria-label={t("reply.suggestions")} ref={styled}>
      {texts.map((text) => (
        <Button small key={text} part="suggestion" dir="auto" onClick={(event) => send(text, event.currentTarget)}>
          {text}
        </Button>
      ))}
    </div>
  );
}
