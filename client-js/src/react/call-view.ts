/** A command's own components, in an interface that is built on `useChat`. */

import { createElement, type ReactNode, useEffect, useState } from "react";
import type { Call, Chat, Drawing, StreamingCall } from "../chat";
import { toJson } from "../core/numbers";
import { useLatest } from "./latest";
import { Drawn } from "./views";

/**
 * The props of `<CallView>`.
 *
 * @example
 * const Step = (props: CallViewProps) => <li><CallView {...props} /></li>;
 */
export interface CallViewProps {
  /** From `useChat()`. */
  chat: Chat;
  /** One of `waiting`, of `streaming`, or of a message's `calls`. */
  call: Call | StreamingCall;
  /** Shown if the command has no component for the call's present status, or if that throws. */
  children?: ReactNode;
}

/**
 * Draws the `card`, `ask` or `render` that fits a call's status, as `<TabwireChat>` does.
 *
 * @example
 * const { chat, waiting } = useChat();
 * return waiting.map((call) => <CallView key={call.id} chat={chat} call={call}>{call.title}</CallView>);
 */
export function CallView({ chat, call, children = null }: CallViewProps): ReactNode {
  const [drawing, setDrawing] = useState<Drawing>();
  const latest = useLatest(call);
  const content = toJson(call);
  // biome-ignore lint/correctness/useExhaustiveDependencies: the call is drawn again only when its content changes.
  useEffect(() => chat.watchView(latest.current, setDrawing), [chat, latest, content]);
  return drawing ? createElement(Drawn, { drawing, fallback: children }) : children;
}
