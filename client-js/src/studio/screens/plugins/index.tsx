/** Plugins: the library, and the editor with its trial pane. */

import { Plug } from "lucide-preact";
import type { Plugin } from "../../api-types";
import { type Contribution, definitionScreen } from "../../kit";
import { Methods } from "./methods";
import css from "./plugins.css";
import { Settings } from "./settings";
import { Sources } from "./sources";
import { Trial } from "./trial";

export default {
  css,
  screens: [
    definitionScreen<Plugin>({
      kind: "plugin",
      path: "plugins",
      title: "Plugins",
      noun: "plugin",
      renamable: true,
      icon: Plug,
      order: 20,
      about: "Let bots look things up and act through an HTTP API.",
      tabs: [
        { id: "methods", title: "Methods", order: 0, view: Methods },
        { id: "settings", title: "Settings", order: 10, view: Settings },
      ],
      aside: Trial,
      actions: Sources,
    }),
  ],
} satisfies Contribution;
