/** What a tool does to the conversation when it succeeds, and who may run it. */

import { useState } from "preact/hooks";
import { toJson } from "../../../core/numbers";
import type { Binding } from "../../api-types";
import { Dialog, ListField, TextField } from "../../kit";

interface Props {
  title: string;
  value: Binding;
  variables: string[];
  onChange: (binding: Binding) => void;
  onClose: () => void;
}

export function ConsequencesDialog({ title, value, variables, onChange, onClose }: Props) {
  const [binding, setBinding] = useState(value);
  const { sets = {} } = binding;
  function setVariable(name: string, template: string) {
    const { [name]: _, ...others } = sets;
    setBinding({ ...binding, sets: template ? { ...sets, [name]: template } : others });
  }
  const shown = (each: unknown) => (typeof each === "string" || each === undefined ? each : `{{ ${toJson(each)} }}`);
  return (
    <Dialog title={title} submit="Done" onSubmit={() => onChange(binding)} onClose={onClose}>
      <p class="muted">
        These are templates over <code>result</code>, <code>arguments</code> and the bot's variables.
      </p>
      {[...new Set([...variables, ...Object.keys(sets)])].map((name) => (
        <TextField
          mono
          key={name}
          label={`Set ${name} to`}
          placeholder="Leave it as it is"
          value={shown(sets[name])}
          onChange={(template) => setVariable(name, template)}
        />
      ))}
      <TextField
        label="Tell the model"
        lines={2}
        hint="The model gets this message and answers, even if a person or the API ran the tool."
        value={binding.tell_model}
        onChange={(tell_model) => setBinding({ ...binding, tell_model })}
      />
      <ListField
        label="Only for these roles"
        item="role"
        placeholder="staff"
        hint="The owner and the owner's tokens always may. With none, anyone who can talk to the bot."
        values={binding.roles}
        onChange={(roles) => setBinding({ ...binding, roles })}
      />
    </Dialog>
  );
}
