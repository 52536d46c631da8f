/** Writing to a channel as a made-up sender, with no service behind it. */

import { MessageCircle } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Bot, Channel, ChannelTrial } from "../../api-types";
import { api, Button, type Editor, Empty, Failure, useAction, useQuery } from "../../kit";
import { Thread } from "../inbox/thread";

interface Trial {
  sender: string;
  conversation?: string;
}

/** By channel and bot, so that a trial is still there after a visit to the Inbox. */
const trials = new Map<string, Trial>();

const newTrial = (): Trial => ({ sender: `1555${String(crypto.getRandomValues(new Uint32Array(1))[0]).slice(-7)}` });

function Pane({ draft: { name, bot }, flush }: Editor<Channel>) {
  const [trial, show] = useState(trials.get(`${name} ${bot}`) ?? newTrial);
  const [text, setText] = useState("");
  const sending = useAction();
  const found = useQuery(
    () => (bot ? api("GET /definitions/{kind}/{name}", { kind: "bot", name: bot }) : undefined),
    [],
  );
  function keep(next: Trial) {
    trials.set(`${name} ${bot}`, next);
    show(next);
  }
  const send = (message: Omit<ChannelTrial, "sender">) =>
    sending.run(async () => {
      await flush();
      const body = { ...message, sender: trial.sender };
      keep({ ...trial, ...(await api("POST /channels/{name}/trial", { name, body })) });
      setText((typed) => (typed === message.text ? "" : typed));
    });
  function submit(event: Event) {
    event.preventDefault();
    if (text.trim() && !sending.busy) send({ text });
  }
  const prompts = ((found.value?.draft as Bot | undefined)?.prompts ?? []).map((prompt) => (
    <Button key={prompt} small disabled={sending.busy} onClick={() => send({ text: prompt })}>
      {prompt}
    </Button>
  ));
  return (
    <section class="thread" aria-label="Try it">
      <div class="row thread-bar channel-bar">
        <h2 class="grow">Try it</h2>
        <Button small look="quiet" icon="plus" disabled={!trial.conversation} onClick={() => keep(newTrial())}>
          New sender
        </Button>
      </div>
      {trial.conversation ? (
        <Thread key={trial.conversation} conversation={trial.conversation} onPress={({ id }) => send({ button: id })} />
      ) : (
        <div class="thread-lines">
          <Empty icon={MessageCircle} title={bot ? "Write as a sender would" : "Choose a bot first"}>
            The published bot answers and its tools really run, but replies come here. No account is needed.
          </Empty>
        </div>
      )}
      <form class="stack channel-compose" onSubmit={submit}>
        <Failure error={sending.error} />
        {prompts.length > 0 && <div class="row thread-wrap">{prompts}</div>}
        <div class="row">
          <input
            class="input"
            aria-label="Message"
            placeholder="Message"
            autocomplete="off"
            value={text}
            onInput={(event) => setText(event.currentTarget.value)}
          />
          <Button type="submit" look="primary" disabled={!bot}>
            Send
          </Button>
        </div>
      </form>
    </section>
  );
}

export const TrialPane = (editor: Editor<Channel>) => (
  <Pane key={`${editor.draft.name} ${editor.draft.bot}`} {...editor} />
);
