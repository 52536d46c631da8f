/** /sdk/chat.js: defines `<tabwire-chat>` and the small elements. */

import { ChatElement } from "./chat-element";
import { define } from "./element";
import "./elements";

export type { Renderers } from "../ui/chat/context";
export type { Hideable } from "../ui/host";
export type { MessageProps } from "./chat-element";
export { ChatElement };

declare global {
  interface HTMLElementTagNameMap {
    "tabwire-chat": ChatElement;
  }
}

define("tabwire-chat", ChatElement);
