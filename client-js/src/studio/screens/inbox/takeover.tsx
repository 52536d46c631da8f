/** Taking a conversation over, writing in it, and handing it back. */

import { Headset } from "lucide-preact";
import { useRef, useState } from "preact/hooks";
import { randomId, webStorage } from "../../../core/identity";
import type { StaffView } from "../../api-types";
import { api, Button, Dialog, Failure, HUB, Notice, TextField, Time, useAction, useStudio } from "../../kit";

const { browser, tab } = webStorage(HUB);

interface Props {
  chat: StaffView;
  onChange: () => void;
}

function Take({ chat: { conversation, status, staff, reason }, onChange }: Props) {
  const { session } = useStudio();
  const [name, setName] = useState<string>();
  // Only the colleague who is shown when the dialog opens is displaced, never one who comes in meanwhile.
  const [force, setForce] = useState(false);
  const dismissing = useAction();
  function open() {
    setForce(status === "staff");
    setName(browser.get("staff name") ?? (session.kind === "owner" ? "" : session.name));
  }
  async function take() {
    await api("POST /conversations/{conversation}/takeover", { conversation, body: { name, force } });
    browser.set("staff name", name);
    onChange();
  }
  const dismiss = () =>
    dismissing.run(() =>
      api("POST /conversations/{conversation}/takeover/hand-back", { conversation, body: {} }).then(onChange),
    );
  return (
    <div class="stack thread-foot">
      {status === "requested" && <Notice tone="warning">A person is needed: {reason}</Notice>}
      <Failure error={dismissing.error} />
      <div class="row thread-wrap">
        <span class="grow hint">{staff ? `${staff} has taken over.` : "The bot is answering."}</span>
        {status === "requested" && (
          <Button small disabled={dismissing.busy} onClick={dismiss}>
            Dismiss
          </Button>
        )}
        <Button small look={status === "requested" ? "primary" : undefined} icon={Headset} onClick={open}>
          {staff ? `Take over from ${staff}` : "Take over"}
        </Button>
      </div>
      {name !== undefined && (
        <Dialog title="Take over" submit="Take over" onSubmit={take} onClose={() => setName(undefined)}>
          <p class="muted">
            The bot stops until you hand back, and cards that the person has not answered are withdrawn.
          </p>
          <TextField required label="Your name" hint="The person sees it." value={name} onChange={setName} />
        </Dialog>
      )}
    </div>
  );
}

function Write({ chat: { conversation, staff, due_at }, onChange }: Props) {
  // What is typed outlasts a reload, and a colleague's taking over.
  const kept = `reply ${conversation}`;
  const [text, show] = useState(tab.get(kept) ?? "");
  const [note, setNote] = useState<string>();
  const sending = useAction();
  // A message keeps its id until the hub has answered, so sending it again cannot add it twice.
  const unanswered = useRef<{ id: string; text: string } | null>(null);
  function type(typed: string) {
    tab.set(kept, typed || undefined);
    show(typed);
  }
  function submit(event: Event) {
    event.preventDefault();
    if (!text.trim() || sending.busy) return;
    if (unanswered.current?.text !== text) unanswered.current = { id: randomId(), text };
    const body = unanswered.current;
    void sending.run(async () => {
      await api("POST /conversations/{conversation}/takeover/messages", { conversation, body });
      unanswered.current = null;
      const typed = tab.get(kept) ?? "";
      if (typed.startsWith(text)) type(typed.slice(text.length));
      onChange();
    });
  }
  const handBack = () =>
    api("POST /conversations/{conversation}/takeover/hand-back", { conversation, body: { note } }).then(onChange);
  return (
    <div class="thread-foot">
      <form class="stack" onSubmit={submit}>
        <Failure error={sending.error} />
        <textarea
          class="input"
          rows={2}
          aria-label="Reply"
          placeholder={`Reply as ${staff}`}
          value={text}
          onInput={(event) => type(event.currentTarget.value)}
          onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && submit(event)}
        />
        <div class="row thread-wrap">
          <span class="grow hint">
            The bot is paused.
            {due_at && (
              <>
                {" "}
                Unless you reply, it goes on <Time at={due_at} />.
              </>
            )}
          </span>
          <Button small onClick={() => setNote("")}>
            Hand back
          </Button>
          <Button small type="submit" look="primary" aria-busy={sending.busy}>
            Send reply
          </Button>
        </div>
      </form>
      {note !== undefined && (
        <Dialog title="Hand back to the bot" submit="Hand back" onSubmit={handBack} onClose={() => setNote(undefined)}>
          <TextField
            label="Note for the bot"
            hint="Optional. The bot is also told all that was said. The person is not shown this note, but the bot may repeat it."
            lines={3}
            value={note}
            onChange={setNote}
          />
        </Dialog>
      )}
    </div>
  );
}

export function Takeover(props: Props) {
  const { yours, allowed } = props.chat;
  if (yours) return <Write {...props} />;
  return allowed ? <Take {...props} /> : null;
}
