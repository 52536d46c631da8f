/** The Undo button, and the question that it asks when something has changed since. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Call, UndoConflict, UndoOptions } from "../../chat";
import { Button, Failure } from "../controls";
import { reveal } from "../invisible";
import { Rare } from "../rare";
import { useT, type Words } from "../words";
import { textBoxOf, useChat, useChatAction, useChatState } from "./context";

interface Props {
  calls: Call[];
  undo: (options?: UndoOptions) => Promise<UndoConflict | undefined>;
}

/** A function or a macro changes nothing by itself. Its steps have their own rows. */
const isWrite = ({ status, read_only, tool }: Call) =>
  status === "ok" && !read_only && !/^(chain|function):/.test(tool);

/** An undo that stopped to ask did nothing, and the question is shown at its button. */
export const onlyAsked = ({ tool, status, result }: Call) =>
  tool.startsWith("undo:") && status === "not_run" && !!result;

export const titlesOf = (t: Words, calls: { title: string }[]) =>
  reveal(t.list([...new Set(calls.map(({ title }) => title))]));

export function UndoOffer({ calls, undo }: Props) {
  const t = useT();
  const chat = useChat();
  useChatState();
  const action = useChatAction();
  /** With the later calls that the person had agreed to undo when it arose. */
  const [asked, setAsked] = useState<{ conflict: UndoConflict; agreed: string[] }>();
  const root = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => void (asked && root.current?.focus()), [asked]);
  if (!chat.canUndo(calls)) return <Failure error={action.error} />;

  const button = (label: string, options?: UndoOptions) => {
    const press = async () => {
      // The button is about to go, and would take the keyboard's place with it.
      const box = root.current?.querySelector(":focus-visible") && textBoxOf(root.current);
      const conflict = await undo(options);
      setAsked(conflict && { conflict, agreed: options?.later ?? [] });
      if (!conflict) box?.focus();
    };
    return (
      <Button small icon="undo" disabled={action.busy} onClick={() => action.run(press)}>
        {label}
      </Button>
    );
  };

  const kept = calls.filter((call) => isWrite(call) && call.undo !== "done" && !chat.canUndo([call]));
  return (
    <div class="stack undo" ref={root} tabIndex={-1}>
      {asked ? (
        <Rare>
          {({ UndoQuestion }) => <UndoQuestion {...asked} button={button} onKeep={() => setAsked(undefined)} />}
        </Rare>
      ) : (
        <div class="row">
          {button(t("transcript.undo"))}
          {kept.length > 0 && <span class="hint">{t("transcript.undo_keeps", { titles: titlesOf(t, kept) })}</span>}
        </div>
      )}
      <Failure error={action.error} />
    </div>
  );
}
