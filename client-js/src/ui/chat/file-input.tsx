/** The schema form's input for a parameter that takes a file: a choice among those attached in this chat. */

import { ChoiceInput, type InputProps } from "../schema-inputs";
import { useT } from "../words";
import { useChatState } from "./context";

export function FileInput(props: InputProps) {
  const t = useT();
  const { messages, attachments } = useChatState();
  const files = [...messages.flatMap((message) => message.attachments ?? []), ...attachments];
  const names = new Map(files.flatMap(({ handle, name }) => (handle ? [[handle, name] as const] : [])));
  const choices = [...names].reverse().map(([value, word]) => ({ value, word }));
  return (
    <>
      <ChoiceInput {...props} choices={choices} />
      {!choices.length && <p class="hint">{t("form.attach_first")}</p>}
    </>
  );
}
