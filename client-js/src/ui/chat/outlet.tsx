/** The places in the chat that a host's own components fill. */

import type { ComponentChildren } from "preact";
import { useContext, useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Call, Drawing, StreamingCall } from "../../chat";
import { randomId } from "../../core/identity";
import { toJson } from "../../core/numbers";
import { HostContext } from "../host";
import { useChat } from "./context";

/** The slot that shows a drawing, and whether it shows anything. Always render the slot: its content may come later. */
export function useOutlet(drawing: Drawing | undefined): [slot: ComponentChildren, drawn: boolean] {
  const { fill } = useContext(HostContext);
  const [name] = useState(() => `tabwire-${randomId()}`);
  const [drawn, report] = useState(true);
  useLayoutEffect(() => fill?.(name, drawing && { ...drawing, report }), [fill, drawing]);
  useLayoutEffect(() => () => fill?.(name, undefined), [fill]);
  if (!drawing || !fill) return [null, false];
  return [<slot key={name} name={name} class="outlet" hidden={!drawn} />, drawn];
}

/** As `useOutlet`, for the component that a call's command brings. */
export function useCallView(call: Call | StreamingCall, render?: Drawing["view"]): ReturnType<typeof useOutlet> {
  const chat = useChat();
  const { fill, components } = useContext(HostContext);
  const card = components?.card;
  const [drawing, setDrawing] = useState<Drawing>();
  // A call that is sent again unchanged must not reset a form that the person is filling in.
  const content = useMemo(() => fill && toJson(call), [call]);
  useLayoutEffect(() => fill && chat.watchView(call, setDrawing, { card, render }), [chat, content, card, render]);
  return useOutlet(drawing);
}
