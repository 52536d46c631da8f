/** Saving a turn as a macro. */

import { useState } from "preact/hooks";
import type { Call } from "../../protocol";
import { Button, Failure } from "../controls";
import { useHidden } from "../host";
import { useT } from "../words";
import { textBoxOf, useChat, useChatAction } from "./context";

export function SaveMacro({ run, calls }: { run: string; calls: Call[] }) {
  const t = useT();
  const chat = useChat();
  const [title, setTitle] = useState<string>();
  const [saved, setSaved] = useState(false);
  const action = useChatAction();
  if (useHidden("macros")) return null;
  if (!calls.some(({ status, tool }) => status === "ok" && !/^(builtin|retrieval):/.test(tool))) return null;
  if (saved) return <p class="hint">{t("macro.saved")}</p>;
  async function save(form: HTMLElement) {
    await chat.saveMacro(run, title ?? "");
    // The form is about to go, and would take the keyboard's place with it.
    textBoxOf(form)?.focus();
    setSaved(true);
  }
  return (
    <form
      class="stack"
      onSubmit={(event) => {
        event.preventDefault();
        const form = event.currentTarget;
        action.run(() => save(form));
      }}
    >
      {title === undefined ? (
        <div class="row">
          <Button small look="quiet" icon="bolt" onClick={() => setTitle("")}>
            {t("macro.save")}
          </Button>
        </div>
      ) : (
        <div class="row">
          <input
            required
            class="input"
            aria-label={t("macro.name")}
            placeholder={t("macro.name")}
            ref={(input) => void (title || input?.focus())}
            value={title}
            onInput={(event) => setTitle(event.currentTarget.value)}
          />
          <Button type="submit" disabled={action.busy || !title.trim()}>
            {t("action.save")}
          </Button>
        </div>
      )}
      <Failure error={action.error} />
    </form>
  );
}
