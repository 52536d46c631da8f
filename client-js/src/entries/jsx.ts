/** Lets React's JSX know our elements. */

import type { DetailedHTMLProps, HTMLAttributes } from "react";
import type { Token } from "../core/client";
import type { Labels } from "../i18n/translator";

type Events = { [event: `ontabwire-${string}`]: (event: CustomEvent) => void };

export type ElementProps<Element, Attribute extends string> = DetailedHTMLProps<HTMLAttributes<Element>, Element> &
  Events & { [name in Attribute | "hub"]?: string } & {
    theme?: "light" | "dark";
    token?: Token | null;
    labels?: Labels;
  };
