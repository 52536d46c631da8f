/** What the app says of a call that waits for approval. It follows the person's edit. */

import { useLayoutEffect, useRef } from "preact/hooks";
import type { Approval } from "../../protocol";
import { Failure, Notice } from "../controls";
import { useLoaded } from "../hooks";
import { Literal } from "../literal";
import type { Fields } from "../schema";
import { useChat, useChatState } from "./context";

/** Long enough not to ask about each key press. */
const TYPING_MS = 200;

interface Props {
  /** The id of the app that the call would run in. */
  app: string | undefined;
  interrupt: Approval;
  edited: Fields | undefined;
  /** The card already shows why it was refused. */
  refused: boolean;
}

export function Preview({ app, interrupt, edited, refused }: Props) {
  const chat = useChat();
  const { status, apps } = useChatState();
  const online = status === "online";
  // After a reload, the app may declare its commands later than the card is drawn.
  const { load, commands } = apps?.find(({ id }) => id === app) ?? {};
  const timer = useRef<ReturnType<typeof setTimeout>>(undefined);
  const everEdited = useRef(false);
  everEdited.current ||= !!edited;
  const { value, error } = useLoaded(() => {
    clearTimeout(timer.current);
    if (!everEdited.current || !online) return undefined;
    const paused = new Promise((resolve) => {
      timer.current = setTimeout(resolve, TYPING_MS);
    });
    return paused.then(() => chat.preview(interrupt.id, edited));
  }, [interrupt.id, edited, online, load, commands]);
  useLayoutEffect(() => () => clearTimeout(timer.current), []);
  const { text, problem } = (edited ? value : { text: interrupt.preview, problem: interrupt.problem }) ?? {};
  return (
    <>
      {text && (
        <Notice tone="accent" icon="eye">
          <Literal text={text.trim()} />
        </Notice>
      )}
      {problem && (
        <Notice tone="danger">
          <Literal text={problem.trim()} />
        </Notice>
      )}
      {edited && online && !refused && <Failure error={error} />}
    </>
  );
}
