/** Fields whose choices come from the hub. */

import { useState } from "preact/hooks";
import { Button } from "../../ui/controls";
import { api } from "../api";
import { useStudio } from "../contributions";
import { useQuery } from "../query";
import { Dialog } from "./dialog";
import { type Labelled, SelectField, TextField } from "./fields";

type Picked = Labelled<string, string | undefined>;

export const SETTING_NAME = { pattern: "[a-zA-Z0-9_][a-zA-Z0-9_.\\-]{0,99}", required: true, mono: true };

export function ModelPicker({
  label = "Model",
  onChange,
  ...rest
}: Omit<Picked, "label"> & { label?: string; placeholder?: string }) {
  const models = useQuery(() => api("GET /models"), []).value;
  return (
    <TextField
      placeholder={models ? `The hub's: ${models.default}` : "The hub's"}
      {...rest}
      label={label}
      suggestions={models?.suggestions ?? []}
      onChange={(name) => onChange(name.trim() || undefined)}
    />
  );
}

/** With `name`, it sets that secret. */
export function SecretDialog(props: { name?: string; onSaved: (name: string) => void; onClose: () => void }) {
  const [name, setName] = useState(props.name ?? "");
  const [value, setValue] = useState("");
  async function save() {
    if (!props.name && (await api("GET /secrets")).some((known) => known.name === name))
      throw new Error(`A secret named "${name}" exists already. Choose another name, or replace it under Settings.`);
    await api("PUT /secrets/{name}", { name, body: { value: value.trim() } });
    props.onSaved(name);
  }
  return (
    <Dialog title={props.name ? `Set ${name}` : "New secret"} onClose={props.onClose} onSubmit={save}>
      {!props.name && (
        <TextField
          {...SETTING_NAME}
          label="Name"
          hint="Letters, digits, dots, dashes and underscores."
          value={name}
          onChange={setName}
        />
      )}
      <TextField
        required
        label="Value"
        type="password"
        hint="It is encrypted, and is never shown or exported."
        value={value}
        onChange={setValue}
      />
    </Dialog>
  );
}

/** Its value is a secret's name. */
export function SecretPicker({ onChange, ...rest }: Picked) {
  const secrets = useQuery(() => api("GET /secrets"), []);
  const [adding, setAdding] = useState(false);
  function added(name: string) {
    secrets.reload();
    onChange(name);
  }
  return (
    <div class="with-button">
      <SelectField
        {...rest}
        error={rest.error ?? secrets.error}
        options={[["", "None"], ...(secrets.value ?? []).map(({ name }) => [name, name] as const)]}
        onChange={(name) => onChange(name || undefined)}
      />
      {useStudio().session.scopes.includes("admin") && <Button onClick={() => setAdding(true)}>New secret</Button>}
      {adding && <SecretDialog onSaved={added} onClose={() => setAdding(false)} />}
    </div>
  );
}

/** Its value is a definition's name. */
export function DefinitionPicker({ kind, onChange, ...rest }: Picked & { kind: string }) {
  const { value = [], error } = useQuery(() => api("GET /definitions/{kind}", { kind, brief: true }), [kind]);
  const options = value.map(
    ({ draft, version }) =>
      [String(draft.name), `${draft.title || draft.name}${version ? "" : " (not published)"}`] as const,
  );
  return (
    <SelectField
      {...rest}
      error={rest.error ?? error}
      options={[["", "None"], ...options]}
      onChange={(name) => onChange(name || undefined)}
    />
  );
}
