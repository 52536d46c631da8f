/** Functions: a stack of blocks, with a pane that runs it. */

import { SquareFunction } from "lucide-preact";
import type { Function as Definition } from "../../api-types";
import { type Contribution, definitionScreen, type Editor, Identity, Section } from "../../kit";
import { below, TypedList, TypeField } from "../objects/datatypes";
import { References, useReferences } from "../objects/values";
import { PathFields } from "./blocks";
import css from "./functions.css";
import { RunPane } from "./run-pane";
import { Usage } from "./usage";

function Build(editor: Editor<Definition>) {
  const { draft, set, fault } = editor;
  return (
    <References.Provider value={useReferences("function", editor)}>
      <Section title="Inputs">
        <TypedList
          noun="input"
          value={draft.inputs}
          fault={below(fault, "inputs")}
          onChange={(inputs) => set({ inputs })}
          onRename={(old, name) => editor.renamePart("parameter", old, name)}
        />
      </Section>
      <Section
        title="Blocks"
        hint="Object edits are staged, and applied together at the end or not at all. Commands and plugin calls are not staged."
      >
        <PathFields item={draft} set={set} fault={fault} place="" />
        <TypeField
          label="Type of the result"
          value={draft.output ?? { type: "any" }}
          error={fault("output")}
          onChange={(output) => set({ output })}
        />
      </Section>
      <Identity {...editor} />
    </References.Provider>
  );
}

export default {
  css,
  screens: [
    definitionScreen<Definition>({
      kind: "function",
      renamable: true,
      path: "functions",
      title: "Functions",
      noun: "function",
      icon: SquareFunction,
      order: 50,
      about: "Logic made of blocks: ask a model, query and edit objects, call tools, branch and loop.",
      tabs: [
        { id: "build", title: "Build", view: Build },
        { id: "usage", title: "Usage", view: Usage },
      ],
      aside: (editor) => <RunPane kind="function" editor={editor} inputs={editor.draft.inputs} />,
    }),
  ],
} satisfies Contribution;
