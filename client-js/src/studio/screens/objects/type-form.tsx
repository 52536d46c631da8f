/** An object type's properties, key and roles. */

import type { ObjectType, Property } from "../../api-types";
import { type Editor, Identity, Section, SelectField, Switch } from "../../kit";
import { propertiesOf } from "./cells";
import { below, Roles, TypedList } from "./datatypes";
import { usePublished } from "./published";

const namesOf = ({ name, former_names = [] }: Property) => [...former_names, name];

/** Notes the name under which the property's values are stored, so that they follow. Names typed on the way do not count. */
function withHistory(renamed: Property, was: Property, others: Property[], published: Property[]): Property {
  const isOrigin = (live: Property, draft: Property) => String(namesOf(live)) === String(draft.former_names ?? []);
  const origin =
    published.find((live) => isOrigin(live, was)) ??
    published.find((live) => live.name === was.name && !others.some((other) => isOrigin(live, other)));
  if (!origin) return renamed;
  return { ...renamed, former_names: renamed.name === origin.name ? origin.former_names : namesOf(origin) };
}

export function TypeForm(editor: Editor<ObjectType>) {
  const { draft, set, fault } = editor;
  const { key = "id", initial } = draft;
  const properties = propertiesOf(draft);
  const { value: published } = usePublished(editor);
  function change(next: Property[]) {
    const at = next.length === properties.length ? next.findIndex(({ name }, at) => name !== properties[at]?.name) : -1;
    const [was, now] = [properties[at], next[at]];
    // Until the published version has loaded, the draft's name is the best guess at it.
    const live = published ? propertiesOf(published) : editor.stored.version && was ? [was] : [];
    const follow = (name: string) => (now && name === was?.name ? now.name : name);
    const values = (object: object) =>
      Object.entries(object)
        .map(([name, value]) => [follow(name), value] as const)
        .filter(([name]) => next.some((each) => each.name === name));
    set({
      properties: was && now ? next.with(at, withHistory(now, was, next.toSpliced(at, 1), live)) : next,
      key: follow(key),
      initial: initial?.map((object) => Object.fromEntries(values(object))),
    });
  }
  const more = (property: Property, set: (patch: Partial<Property>) => void) => (
    <>
      {property.name === key && (property.type ?? "string") === "string" && (
        <Switch
          label="Generated"
          hint="A row or an object that has no key is given one."
          checked={property.generated}
          onChange={(generated) => set({ generated })}
        />
      )}
      <Switch
        label="Searchable"
        hint="Semantic search reads it. If none is marked, it reads every string."
        checked={property.searchable}
        onChange={(searchable) => set({ searchable })}
      />
    </>
  );
  return (
    <>
      <Identity {...editor} />
      <Section
        title="Properties"
        hint="Stored values follow a rename. Publishing shows first what a change does to them."
      >
        <TypedList<Property>
          plain
          noun="property"
          value={properties}
          fault={below(fault, "properties")}
          more={more}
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
