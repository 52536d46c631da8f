/** Where a bot's state is kept, and which of its variables the page cannot set. */

import { useState } from "preact/hooks";
import type { Bot, ObjectType, StateOn } from "../../api-types";
import { api, Button, Dialog, type Editor, Failure, replaced, Section, SelectField, Switch, useQuery } from "../../kit";

const named = (names: string[]) => names.map((name) => [name, name] as const);

function StateOnDialog({ draft, set, onClose }: Editor<Bot> & { onClose: () => void }) {
  const [on, setOn] = useState<StateOn>(draft.state_on ?? { type: "", property: "", variable: "" });
  const found = useQuery(() => api("GET /definitions/{kind}", { kind: "object_type" }), []);
  const types = (found.value ?? []).map((stored) => stored.draft as unknown as ObjectType);
  const type = types.find(({ name }) => name === on.type);
  const properties = type?.properties?.filter(
    (each) => (each.type ?? "string") === "string" && each.name !== (type.key ?? "id"),
  );
  const variables = draft.variables?.filter((each) => !each.app && each.type !== "objects");
  return (
    <Dialog title="Keep the state on an object" submit="Done" onSubmit={() => set({ state_on: on })} onClose={onClose}>
      <SelectField
        required
        label="Object type"
        error={found.error}
        value={on.type}
        options={named(types.map(({ name }) => name))}
        onChange={(type) => setOn({ ...on, type, property: "" })}
      />
      <SelectField
        required
        label="Property"
        hint="A string that holds the state's name."
        value={on.property}
        options={named(properties?.map(({ name }) => name) ?? [])}
        onChange={(property) => setOn({ ...on, property })}
      />
      <SelectField
        required
        label="Variable with the object's key"
        hint="Add one under Build. A tool or the API sets it."
        value={on.variable}
        options={named(variables?.map(({ name }) => name) ?? [])}
        onChange={(variable) => setOn({ ...on, variable })}
      />
    </Dialog>
  );
}

export function Keeping(editor: Editor<Bot>) {
  const { draft, set, fault } = editor;
  const [open, setOpen] = useState(false);
  const on = draft.state_on;
  const actions = (
    <>
      {on && <Button onClick={() => set({ state_on: undefined })}>Remove</Button>}
      <Button onClick={() => setOpen(true)}>{on ? "Change" : "Keep on an object"}</Button>
    </>
  );
  const where = on
    ? `In the ${on.property} of the ${on.type} whose key is in the variable ${on.variable}. It outlives the conversation.`
    : "In the conversation, so it ends when that expires.";
  return (
    <Section title="Where the state is kept" hint={where} actions={actions}>
      {on && (
        <Switch
          label="Keep the log with the object"
          hint={`What is said and done is copied to the ${on.type}. It stays there after the conversation has expired or been deleted, until the ${on.type} is deleted. Authors read it under Objects.`}
          checked={on.keep_log}
          onChange={(keep_log) => set({ state_on: { ...on, keep_log } })}
        />
      )}
      <Failure error={fault("state_on")} />
      {open && <StateOnDialog {...editor} onClose={() => setOpen(false)} />}
    </Section>
  );
}

export function Locks({ draft: { variables = [], bindings = [], state_on }, set }: Editor<Bot>) {
  if (variables.every(({ app }) => app)) return null;
  function reason(name: string) {
    if (state_on?.variable === name) return "Always locked, since it chooses the object.";
    return bindings.some(({ sets = {} }) => name in sets) ? "Always locked, since a tool sets it." : undefined;
  }
  return (
    <Section title="Locked variables" hint="The page and the model cannot set these. Tools and the API can.">
      {variables.map(
        (variable, at) =>
          !variable.app && (
            <Switch
              key={variable.name}
              label={variable.name}
              hint={reason(variable.name)}
              disabled={!!reason(variable.name)}
              checked={variable.locked || !!reason(variable.name)}
              onChange={(locked) => set({ variables: replaced(variables, at, { ...variable, locked }) })}
            />
          ),
      )}
    </Section>
  );
}
