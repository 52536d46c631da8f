/** An action's parameters, requirements and edits. */

import type { Action, ObjectType, Rule } from "../../api-types";
import {
  Button,
  type Editor,
  IconButton,
  Identity,
  removed,
  replaced,
  Section,
  SelectField,
  TextField,
} from "../../kit";
import { below, type Faults, Roles, schemaOfAll, TypedList } from "./datatypes";
import { Arguments, References, TemplateField, useDrafts, useReferences } from "./values";

const DOES = [
  ["change", "Change"],
  ["create", "Create"],
  ["delete", "Delete"],
] as const;

interface RuleProps {
  rule: Rule;
  types: ObjectType[];
  fault: Faults;
  onChange: (rule: Rule) => void;
  onRemove: () => void;
}

function RuleFields({ rule, types, fault, onChange, onRemove }: RuleProps) {
  const type = types.find(({ name }) => name === rule.type);
  const all = type?.properties ?? [{ name: "id" }];
  const settable = rule.do === "create" ? all : all.filter(({ name }) => name !== (type?.key ?? "id"));
  const options = types.map(({ name, title }) => [name, title || name] as const);
  return (
    <div class="box stack roomy">
      <div class="flow-line">
        <SelectField
          label="Do"
          options={DOES}
          value={rule.do}
          onChange={(does) => onChange({ do: does, type: rule.type })}
        />
        <SelectField
          label="Object type"
          options={options}
          value={rule.type}
          error={fault("type")}
          onChange={(type) => onChange({ do: rule.do, type })}
        />
        <div class="row flow-tail">
          <IconButton icon="trash" label="Remove this edit" onClick={onRemove} />
        </div>
      </div>
      {rule.do !== "create" && (
        <TemplateField
          label="Which object"
          place=""
          hint="A parameter that holds the object, or its key."
          value={rule.object == null ? "" : String(rule.object)}
          error={fault("object")}
          onChange={(object) => onChange({ ...rule, object: object || undefined })}
        />
      )}
      {rule.do !== "delete" && (
        <Arguments
          nullable
          titles={Object.fromEntries(settable.map(({ name, title }) => [name, title]))}
          place=""
          schema={{ ...schemaOfAll(settable), required: undefined }}
          value={rule.values}
          fault={below(fault, "values")}
          onChange={(values) => onChange({ ...rule, values })}
        />
      )}
    </div>
  );
}

export function ActionForm(editor: Editor<Action>) {
  const { draft, set, fault } = editor;
  const { requires = [], edits = [] } = draft;
  const types = useDrafts<ObjectType>("object_type");
  const first = types[0];
  return (
    <References.Provider value={useReferences("action", editor)}>
      <Identity {...editor} />
      <Section title="Parameters" hint="What a person, a model or a function gives it.">
        <TypedList
          noun="parameter"
          value={draft.parameters}
          fault={below(fault, "parameters")}
          onChange={(parameters) => set({ parameters })}
          onRename={(old, name) => editor.renamePart("parameter", old, name)}
        />
      </Section>
      <Section
        title="Edits"
        hint={
          first
            ? "They are applied together. A property that is left blank stays as it is. Write null to empty it."
            : "Make an object type first."
        }
      >
        {edits.map((rule, at) => (
          <RuleFields
            key={at}
            rule={rule}
            types={types}
            fault={below(fault, "edits", at)}
            onChange={(rule) => set({ edits: replaced(edits, at, rule) })}
            onRemove={() => set({ edits: removed(edits, at) })}
          />
        ))}
        <div class="row">
          <Button
            icon="plus"
            disabled={!first}
            onClick={() => first && set({ edits: [...edits, { do: "change", type: first.name }] })}
          >
            Add edit
          </Button>
        </div>
      </Section>
      <Section title="Requirements" hint="Unless all of them hold, the action fails and changes nothing.">
        {requires.map((each, at) => (
          <div key={at} class="box flow-line">
            <TemplateField
              bare
              label="Condition"
              place=""
              value={each.when}
              error={fault("requires", at)}
              onChange={(when) => set({ requires: replaced(requires, at, { ...each, when }) })}
            />
            <TextField
              label="Message if it does not hold"
              placeholder="Plain text, with no variables"
              value={each.message}
              onChange={(message) => set({ requires: replaced(requires, at, { ...each, message }) })}
            />
            <div class="row flow-tail">
              <IconButton
                icon="trash"
                label="Remove this requirement"
                onClick={() => set({ requires: removed(requires, at) })}
              />
            </div>
          </div>
        ))}
        <div class="row">
          <Button icon="plus" onClick={() => set({ requires: [...requires, { when: "", message: "" }] })}>
            Add requirement
          </Button>
        </div>
      </Section>
      <Section title="Access">
        <Roles value={draft.roles} onChange={(roles) => set({ roles })} />
      </Section>
    </References.Provider>
  );
}
