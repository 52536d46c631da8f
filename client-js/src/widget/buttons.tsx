/** `<tabwire-buttons>`: each child `<button>` runs a command or a macro through the gate. */

import { useEffect, useMemo, useState } from "preact/hooks";
import { createChat } from "../chat";
import { callCommand } from "../core/calls";
import type { Connection } from "../core/connection";
import type { Call } from "../protocol";
import { STATUSES } from "../ui/chat/call";
import { Button, Failure } from "../ui/controls";
import { useAction, useStore } from "../ui/hooks";
import { useChatLanguage, useT } from "../ui/words";
import { argumentsFrom, OwnCards, outcomeOf } from "./direct-call";
import { callMacro, MacroCards } from "./macro-call";
import { usePageChat } from "./page-chat";

interface Props {
  connection: Connection;
  /** The page's own buttons, which describe ours. */
  buttons: HTMLButtonElement[];
  app: string | undefined;
  bot: string | undefined;
  onEnded: (call: Call) => void;
}

export function Buttons({ connection, buttons, app: groupApp, bot, onEnded }: Props) {
  const t = useT();
  const [busy, setBusy] = useState<HTMLButtonElement[]>([]);
  const [ended, setEnded] = useState<Call>();
  const action = useAction(connection);

  const own = useMemo(() => createChat({ connection, bot, name: "buttons", autoStart: false }), [connection, bot]);
  useChatLanguage(own);
  const shared = usePageChat(connection) ?? own;
  const { botName } = useStore(shared);
  const chat = !bot || bot === botName ? shared : own;
  const { loaded, error } = useStore(chat);
  const alone = chat === own && buttons.some(({ dataset }) => dataset.macro);
  // This effect runs late, which gives a chat further down the page time to appear first.
  useEffect(() => {
    if (alone) own.start();
    return own.close;
  }, [alone, own]);

  function start({ dataset }: HTMLButtonElement) {
    const { app = groupApp, command = "", macro, arguments: json } = dataset;
    if (macro) return callMacro(t, chat, macro, argumentsFrom(json));
    if (!app) throw new TypeError('Name the app that has the command: <tabwire-buttons app="...">.');
    return callCommand(connection, { app, command, bot, arguments: argumentsFrom(json) });
  }

  async function press(source: HTMLButtonElement) {
    setEnded(undefined);
    setBusy((old) => [...old, source]);
    try {
      const result = await start(source);
      setEnded(result);
      onEnded(result);
    } finally {
      setBusy((old) => old.filter((other) => other !== source));
    }
  }

  return (
    <div class="stack">
      <div class="row wrap">
        {buttons.map((source, index) => {
          const waiting = busy.includes(source);
          return (
            <Button
              key={index}
              disabled={source.disabled || (!!source.dataset.macro && !loaded)}
              title={source.title}
              icon={waiting ? "spinner" : undefined}
              aria-disabled={waiting}
              onClick={() => waiting || action.run(() => press(source))}
            >
              {source.textContent}
            </Button>
          );
        })}
        <span role="status" class={`outcome tone-${ended ? STATUSES[ended.status][2] : "neutral"}`}>
          {ended && outcomeOf(t, ended)}
        </span>
      </div>
      <Failure error={action.error ?? (alone ? error : undefined)} />
      {alone && <MacroCards chat={own} />}
      <OwnCards withReceipts connection={connection} commands={buttons.map(({ dataset }) => dataset.command)} />
    </div>
  );
}
