/** Object types with their objects, and actions. */

import { Boxes, PencilRuler } from "lucide-preact";
import type { Action, ObjectType } from "../../api-types";
import { type Contribution, definitionScreen } from "../../kit";
import { RunPane } from "../functions/run-pane";
import { ActionForm } from "./action-form";
import { Browser } from "./browser";
import { ImportButton } from "./importing";
import css from "./objects.css";
import { TypeForm } from "./type-form";

export default {
  css,
  screens: [
    definitionScreen<ObjectType>({
      kind: "object_type",
      path: "objects",
      title: "Objects",
      noun: "object type",
      icon: Boxes,
      order: 40,
      about: "Typed records that bots and functions can query, such as orders or incidents.",
      actions: ImportButton,
      tabs: [
        { id: "build", title: "Build", view: TypeForm },
        { id: "objects", title: "Objects", view: Browser },
      ],
    }),
    definitionScreen<Action>({
      kind: "action",
      renamable: true,
      path: "actions",
      title: "Actions",
      noun: "action",
      icon: PencilRuler,
      order: 45,
      about: "The ways in which bots and functions may create, change and delete objects.",
      tabs: [{ id: "build", title: "Build", view: ActionForm }],
      aside: (editor) => <RunPane kind="action" editor={editor} inputs={editor.draft.parameters} />,
    }),
  ],
} satisfies Contribution;
