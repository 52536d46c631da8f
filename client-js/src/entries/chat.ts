/** `tabwire/chat`: defines `<tabwire-chat>` and the small elements. On a server it does nothing. */

import type { ChatElement } from "../widget";
import type { ElementProps } from "./jsx";

export * from "../widget";
export * from "./elements";

declare module "react" {
  namespace JSX {
    interface IntrinsicElements {
      "tabwire-chat": ElementProps<ChatElement, "bot"> & { mode?: "inline" | "panel" } & Partial<
          Pick<ChatElement, "prompts" | "variables" | "renderers" | "components">
        >;
    }
  }
}
