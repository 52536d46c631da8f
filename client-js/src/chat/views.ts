/** Decides which of a command's own components shows a call at present, and with which props. It draws nothing. */

import type { Registry } from "../app/registry";
import type { View } from "../app/views";
import { APPS } from "../core/apps";
import type { Connection, Unsubscribe } from "../core/connection";
import type { Call } from "../protocol";
import type { Chat } from "./chat";
import type { StreamingCall } from "./live";

/**
 * A component, and what to draw it with. Whoever draws it adds a `signal`.
 *
 * @example
 * chat.watchView(call, (drawing?: Drawing) => (drawing ? show(drawing.view, drawing.props) : showPlainly(call)));
 */
export interface Drawing {
  view: View;
  props: { status: string; [name: string]: unknown };
}

/** Components for a call whose command brings none. */
export type Fallbacks = { card?: View; render?: View };

/** The command as this page declares it. An app on another origin may have the same name, but is another app. */
function commandOf(chat: Chat, call: Call | StreamingCall) {
  const [, name] = /^command:([^/]+)\//.exec(call.tool) ?? [];
  const app = "app" in call && call.app;
  const targets = app ? [app] : chat.state.members.filter((member) => member.name === name);
  const here = globalThis.location?.origin;
  if (!name || (here && targets.some(({ origin }) => origin !== here))) return undefined;
  return (chat.connection as { [APPS]?: (name: string) => Registry } | undefined)?.[APPS]?.(name).command(call.name);
}

function viewOf(chat: Chat, call: Call | StreamingCall, fallbacks: Fallbacks): View | undefined {
  const { ask, card, render }: { ask?: View } & Fallbacks = commandOf(chat, call) ?? {};
  if (call.status === "streaming") return ask ?? card ?? render;
  if (call.withheld) return undefined;
  if (call.interrupt?.kind === "approval") return card ?? fallbacks.card;
  if (call.interrupt?.kind === "ask") return ask;
  if (call.status === "ok") return render ?? fallbacks.render;
  return call.status === "queued" || call.status === "running" ? render : undefined;
}

/** A copy of the value, with what each handle stands for in its place. */
async function withoutHandles(chat: Chat, value: unknown, handles: Call["handles"]): Promise<unknown> {
  if (typeof value === "string" && Object.hasOwn(handles, value)) return chat.readHandle(value);
  if (!value || typeof value !== "object") return value;
  const parts = await Promise.all(Object.values(value).map((part) => withoutHandles(chat, part, handles)));
  return Array.isArray(value) ? parts : Object.fromEntries(Object.keys(value).map((key, at) => [key, parts[at]]));
}

/** A component gets whole values, so large ones are fetched from the hub first. */
async function propsOf(chat: Chat, call: Call | StreamingCall): Promise<Drawing["props"]> {
  if (call.status === "streaming") return { status: call.status, args: call.arguments };
  const { status, interrupt, handles, result_handle: handle } = call;
  const args = await withoutHandles(chat, { ...call.arguments, ...call.applied }, handles);
  if (status === "ok") {
    return { status: "done", args, call, result: handle ? await chat.readHandle(handle) : (call.result ?? null) };
  }
  if (interrupt?.kind !== "ask") return { status: interrupt ? "waiting" : "pending", args, call };
  const respond = (answer: unknown) => chat.answer(interrupt.id, answer);
  return { status, args, call, respond, reject: (reason?: string) => chat.reject(interrupt.id, reason) };
}

export function watchView(
  chat: Chat,
  connection: Connection,
  call: Call | StreamingCall,
  listener: (drawing?: Drawing) => void,
  fallbacks: Fallbacks,
): Unsubscribe {
  let shown: Drawing["view"] | undefined | null = null;
  const look = () => {
    const view = viewOf(chat, call, fallbacks);
    if (view === shown) return;
    shown = view;
    if (!view) return listener();
    propsOf(chat, call).then(
      (props) => shown === view && listener({ view, props }),
      () => {
        // A large value could not be fetched. The next socket counts as a change of commands, and tries again.
        if (shown !== view) return;
        shown = null;
        listener();
      },
    );
  };
  const stop = connection.commandChanges.add(look);
  look();
  return () => {
    shown = null;
    stop();
  };
}
