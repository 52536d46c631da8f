/** Object types with their objects, and actions. */

import { Boxes, PencilRuler } from "lucide-preact";
import type { Action, ObjectType, Property } from "../../api-types";
import { type Contribution, definitionScreen, type Editor, Identity, Section, SelectField, Switch } from "../../kit";
import { RunPane } from "../functions/run-pane";
import { ActionForm } from "./action-form";
import { Browser } from "./browser";
import { below, Roles, TypedList } from "./datatypes";
import { ImportButton } from "./importing";
import css from "./objects.css";

function TypeForm(editor: Editor<ObjectType>) {
  const { draft, set, fault } = editor;
  const { key = "id", properties = [{ name: "id" }] } = draft;
  function change(next: Property[]) {
    const renamed = next.length === properties.length && next[properties.findIndex(({ name }) => name === key)];
    set({ properties: next, key: renamed ? renamed.name : key });
  }
  const searchable = (property: Property, set: (patch: Partial<Property>) => void) => (
    <Switch
      label="Searchable"
      hint="Semantic search reads it. If none is marked, it reads every string."
      checked={property.searchable}
      onChange={(searchable) => set({ searchable })}
    />
  );
  return (
    <>
      <Identity {...editor} />
      <Section title="Properties">
        <TypedList<Property>
          plain
          noun="property"
          value={properties}
          fault={below(fault, "properties")}
          more={searchable}
          onChange={change}
        />
        <SelectField
          label="Key"
          hint="The property that tells objects apart: a string or a whole number."
          options={properties.map(({ name }) => [name, name] as const)}
          value={key}
          error={fault("key")}
          onChange={(key) => set({ key })}
        />
      </Section>
      <Section title="Access">
        <Roles value={draft.roles} onChange={(roles) => set({ roles })} />
      </Section>
    </>
  );
}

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
