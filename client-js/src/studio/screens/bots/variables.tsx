/** A bot's variables: values from an app's state, or that the host page sets. */

import { Braces } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Bot, Variable } from "../../api-types";
import {
  api,
  Badge,
  Button,
  Dialog,
  type Editor,
  Icon,
  IconButton,
  removed,
  replaced,
  SchemaField,
  Section,
  SelectField,
  Switch,
  TextField,
  toast,
  useQuery,
} from "../../kit";

function VariableDialog(props: {
  value: Variable;
  taken: string[];
  onChange: (value: Variable) => Promise<void>;
  onClose: () => void;
}) {
  const [variable, setVariable] = useState(props.value);
  const set = (patch: Partial<Variable>) => setVariable({ ...variable, ...patch });
  const apps = useQuery(() => api("GET /apps"), []).value ?? [];
  const keys = apps.filter(({ name }) => name === variable.app).flatMap(({ state }) => Object.keys(state));
  function save() {
    if (props.taken.includes(variable.name)) throw new Error(`There is a variable named "${variable.name}" already.`);
    return props.onChange(variable.app ? variable : { ...variable, key: undefined });
  }
  return (
    <Dialog title={props.value.name || "New variable"} submit="Done" onSubmit={save} onClose={props.onClose}>
      <div class="columns">
        <TextField
          mono
          required
          label="Name"
          pattern="[a-zA-Z_][a-zA-Z0-9_]{0,63}"
          value={variable.name}
          onChange={(name) => set({ name })}
        />
        <SelectField
          label="Type"
          value={variable.type ?? "string"}
          options={[
            ["string", "Text"],
            ["number", "Number"],
            ["boolean", "True or false"],
            ["objects", "Object set"],
          ]}
          onChange={(type) => set({ type, default: undefined })}
        />
      </div>
      <TextField
        label="Description"
        hint="The model is told this."
        value={variable.description}
        onChange={(description) => set({ description })}
      />
      <div class="columns">
        <TextField
          label="From the app"
          placeholder="None: the page sets it"
          suggestions={[...new Set(apps.map(({ name }) => name))]}
          value={variable.app}
          onChange={(app) => set({ app: app || undefined })}
        />
        <TextField
          label="State key"
          required={!!variable.app}
          disabled={!variable.app}
          suggestions={[...new Set(keys)]}
          value={variable.key}
          onChange={(key) => set({ key })}
        />
      </div>
      <SchemaField
        key={variable.type}
        label="Default"
        required={false}
        schema={{ type: variable.type === "objects" ? "array" : (variable.type ?? "string") }}
        value={variable.default}
        onChange={(value) => set({ default: value })}
      />
      <Switch
        label="Hide from the model"
        hint="It can still fill a parameter."
        checked={variable.hidden}
        onChange={(hidden) => set({ hidden })}
      />
    </Dialog>
  );
}

export function Variables({ draft: { variables = [], bindings = [] }, set, renamePart }: Editor<Bot>) {
  const [open, setOpen] = useState<number>();
  async function put(at: number, variable: Variable) {
    const old = variables[at];
    if (!old) return set({ variables: [...variables, variable] });
    set({ variables: replaced(variables, at, { ...variable, name: old.name }) });
    if (variable.name !== old.name) await renamePart("variable", old.name, variable.name);
  }
  function remove(at: number, name: string) {
    const user = bindings.find(({ parameters = {} }) =>
      Object.values(parameters).some(({ variable }) => variable === name),
    );
    if (user) toast(`${user.alias ?? user.tool} uses ${name}. Change that override first.`, "danger");
    else set({ variables: removed(variables, at) });
  }
  const add = (
    <Button icon="plus" onClick={() => setOpen(variables.length)}>
      Add variable
    </Button>
  );
  return (
    <Section
      title="Variables"
      hint="Values from an app or the host page, for the instructions and for parameters."
      actions={add}
    >
      {variables.length > 0 && (
        <ul class="rows" aria-label="Variables">
          {variables.map(({ name, app, key, hidden, description }, at) => (
            <li key={name}>
              <button type="button" class="entry grow" onClick={() => setOpen(at)}>
                <span class="tile">
                  <Icon name={Braces} />
                </span>
                <span class="grow">
                  <span class="row">
                    <span class="strong">{name}</span> {hidden && <Badge icon="lock">Hidden</Badge>}
                  </span>
                  <span class="hint clip">
                    {[app ? `${key} of ${app}` : "Set by the page", description].filter(Boolean).join(" · ")}
                  </span>
                </span>
              </button>
              <IconButton icon="trash" label={`Remove ${name}`} onClick={() => remove(at, name)} />
            </li>
          ))}
        </ul>
      )}
      {open !== undefined && (
        <VariableDialog
          value={variables[open] ?? { name: "" }}
          taken={removed(variables, open).map(({ name }) => name)}
          onChange={(variable) => put(open, variable)}
          onClose={() => setOpen(undefined)}
        />
      )}
    </Section>
  );
}
