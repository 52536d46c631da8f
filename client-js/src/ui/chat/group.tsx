/** The Apps menu: a conversation's group, and linking another site. */

import { useState } from "preact/hooks";
import { Button, Failure, IconButton } from "../controls";
import { useT } from "../words";
import { AppRow, Unpaired } from "./app-list";
import { nameIn } from "./apps";
import { useChat, useChatAction, useChatState } from "./context";

export function GroupControl() {
  const t = useT();
  const chat = useChat();
  const { members, apps } = useChatState();
  return (
    <div class="sections">
      {members.length > 0 && (
        <div class="stack">
          <h3 class="caption">{t("apps.members")}</h3>
          <ul class="plain stack">
            {members.map((member) => (
              <AppRow
                key={member.id}
                app={member}
                name={nameIn(members, member)}
                open={apps?.find(({ id }) => id === member.id)}
              >
                {(run) => (
                  <IconButton
                    icon="close"
                    label={t("action.remove_named", { name: nameIn(members, member) })}
                    onClick={() => run(() => chat.unpair(member.id))}
                  />
                )}
              </AppRow>
            ))}
          </ul>
        </div>
      )}
      <Unpaired />
      <LinkSites />
    </div>
  );
}

/** Browsers keep sites apart, so the person carries a code from one to the other. */
export function LinkSites() {
  const t = useT();
  const chat = useChat();
  const [open, setOpen] = useState(false);
  const [issued, setIssued] = useState<string>();
  const [typed, setTyped] = useState("");
  const [linked, setLinked] = useState<string>();
  const { run, error } = useChatAction();
  if (!chat.state.linkable) return null;
  if (!open)
    return (
      <Button look="quiet" class="start" icon="link" onClick={() => setOpen(true)}>
        {t("link.title")}
      </Button>
    );
  const redeem = async () => {
    setLinked(await chat.enterLinkCode(typed.trim()));
    setTyped("");
  };
  return (
    <div class="stack">
      <h3 class="caption">{t("link.title")}</h3>
      <p class="hint">{t("link.hint")}</p>
      <div class="row">
        <Button onClick={() => run(async () => setIssued(await chat.getLinkCode()))}>{t("link.get_code")}</Button>
        <output class="link-code">{issued}</output>
      </div>
      <form
        class="row"
        onSubmit={(event) => {
          event.preventDefault();
          run(redeem);
        }}
      >
        <input
          class="input"
          aria-label={t("link.code")}
          placeholder={t("link.placeholder")}
          autocomplete="off"
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        <Button type="submit" disabled={!typed.trim()}>
          {t("link.submit")}
        </Button>
      </form>
      {linked && (
        <p class="hint" role="status">
          {t("link.done", { origin: linked })}
        </p>
      )}
      <Failure error={error} />
    </div>
  );
}
