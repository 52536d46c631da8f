/** Lets React's JSX know our elements. */

import type { DetailedHTMLProps, HTMLAttributes } from "react";
import type { Token } from "../core/client";
import type { Labels } from "../i18n/translator";
import type { Events } from "../widget/events";

type Listeners = { [Name in keyof Events as `on${Name}`]?: (event: Events[Name]) => void };

export type ElementProps<Element, Attribute extends string> = DetailedHTMLProps<HTMLAttributes<Element>, Element> &
  Listeners & { [name in Attribute | "hub" | "hide"]?: string } & {
    theme?: "light" | "dark";
    token?: Token | null;
    labels?: Labels;
  };
