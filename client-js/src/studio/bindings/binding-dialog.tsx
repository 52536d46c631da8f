/** The terms of one binding. They reach the draft only when they are whole and fit the tool. */

import { useState } from "preact/hooks";
import { Button, Checkbox, Disclosure, Failure, Notice } from "../../ui/controls";
import { api } from "../api";
import type { Binding, Bot } from "../api-types";
import { Dialog } from "../parts/dialog";
import { ListField, SelectField, Switch, TextField } from "../parts/fields";
import { Loaded } from "../parts/layout";
import { Diff } from "../parts/text";
import { useQuery } from "../query";
import { OverrideFields } from "./overrides";
import { RuleFields, reviewRule } from "./rules";
import { bindingOf } from "./tool-picker";

export interface Surroundings {
  /** The variables and states that a binding may name. */
  variables?: (string | { name: string })[] | null;
  states?: string[] | null;
  appOrigins?: string[];
  /** The draft that the bindings are in, unless they are a function's. */
  bot?: Bot;
}

interface Terms {
  binding: Binding;
  set: (patch: Partial<Binding>) => void;
  states: string[];
}

function FurtherTerms({ binding, set, states }: Terms) {
  const offeredIn = binding.states ?? [];
  return (
    <div class="stack roomy">
      <Switch
        label="The model may call it"
        hint="When off, only a person or the API can run it."
        checked={binding.model_may_call ?? true}
        onChange={(model_may_call) => set({ model_may_call })}
      />
      <TextField
        label="Approver's role"
        hint="Someone with this role approves in their Inbox, in place of the person in the conversation."
        value={binding.approver}
        onChange={(role) => set({ approver: role.trim() ? role : undefined })}
      />
      {binding.tool.startsWith("command:") && (
        <ListField
          label="App origins"
          item="origin"
          placeholder="https://map.example.com"
          hint="The app counts only on these. By default, the bot's app origins."
          values={binding.origins}
          onChange={(origins) => set({ origins })}
        />
      )}
      {states.length > 0 && (
        <div class="columns">
          <fieldset class="field">
            <legend class="field-label">Available in these states</legend>
            {states.map((state) => (
              <Checkbox
                key={state}
                label={state}
                checked={offeredIn.includes(state)}
                onChange={(on) =>
                  set({ states: states.filter((each) => (each === state ? on : offeredIn.includes(each))) })
                }
              />
            ))}
            <p class="hint">With none ticked, in all.</p>
          </fieldset>
          <SelectField
            label="On success, move to"
            value={binding.next_state}
            options={[["", "Stay in the same state"], ...states.map((state) => [state, state] as const)]}
            onChange={(state) => set({ next_state: state || undefined })}
          />
        </div>
      )}
    </div>
  );
}

type Props = Surroundings & {
  value: Binding;
  onChange: (binding: Binding) => void;
  onClose: () => void;
  aliases?: string[];
};

export function BindingDialog({ value, onChange, onClose, variables, states, appOrigins, bot, aliases = [] }: Props) {
  const [binding, setBinding] = useState(value);
  const set = (patch: Partial<Binding>) => setBinding((last) => ({ ...last, ...patch }));
  const review = async (one: Binding) =>
    (await api("POST /tools/review", { body: { bindings: [one], app_origins: appOrigins } }))[0];
  const found = useQuery(() => review({ ...value, declared: binding.declared }), [binding.declared]);
  const { tool, latest, withdrawn, difference = [], broken = {} } = found.value ?? {};
  const untouched = Object.entries(broken).filter(([name]) => binding.parameters?.[name] === value.parameters?.[name]);

  const names = (variables ?? []).map((each) => (typeof each === "string" ? each : each.name));
  const scope = { tool: binding.tool, input: tool?.input, variables: names, bot };

  async function save() {
    for (const rule of [binding.ask_when, binding.refuse_when]) {
      const problem = rule && (await reviewRule(rule, scope, binding)).problem;
      if (problem) throw new Error(problem);
    }
    if (binding.alias && aliases.includes(binding.alias)) throw new Error(`Another tool is called "${binding.alias}".`);
    for (const [name, override] of Object.entries(binding.parameters ?? {})) {
      if (Object.values(override).every((part) => (part ?? null) === null)) throw new Error(`Give ${name} a value.`);
    }
    const checked = await review(binding);
    // Against a newer declaration a misfit is a warning, since the author may mean to keep the old one.
    for (const reason of checked?.latest ? [] : Object.values(checked?.broken ?? {})) throw new Error(reason);
    onChange(binding);
  }
  const accept = latest && (
    <Button small onClick={() => set(bindingOf(latest))}>
      Use the new version
    </Button>
  );
  return (
    <Dialog wide title={tool?.title ?? binding.tool} submit="Done" onSubmit={save} onClose={onClose}>
      <Loaded query={found}>
        {() => (
          <>
            <Failure
              error={tool ? null : "The hub knows no such tool. Publish it, open its app, or remove this binding."}
            />
            {withdrawn && <Notice tone="warning">{withdrawn}</Notice>}
            {latest && (
              <div class="stack">
                <Notice tone="warning" action={accept}>
                  {latest.source} has changed this command. The model is still shown the one that you bound.
                </Notice>
                <Diff lines={difference} />
                {untouched.map(([name, reason]) => (
                  <Notice key={name} tone="warning">
                    The override of <code>{name}</code> broke. {reason}
                  </Notice>
                ))}
              </div>
            )}
            <div class="field">
              <h3 class="field-label">Default documentation</h3>
              <p class="muted literal">{tool?.description || "None."}</p>
            </div>
            <TextField
              label="Additional documentation"
              lines={2}
              placeholder="When and how the model should use it"
              value={binding.documentation}
              onChange={(documentation) => set({ documentation })}
            />
            <TextField
              mono
              label="Alias"
              placeholder={tool?.name}
              pattern="[a-zA-Z][a-zA-Z0-9_]{0,63}"
              hint="The name that the model sees, in letters, digits and underscores. Give one when a tool is bound twice."
              value={binding.alias}
              onChange={(alias) => set({ alias: alias || undefined })}
            />
            <Switch
              label="Ask for approval before running"
              hint="The person sees the exact arguments, and approves or rejects them."
              disabled={!!(binding.approver || binding.ask_when)}
              checked={!!(binding.approver || binding.ask_when) || (binding.approval ?? tool?.approval)}
              onChange={(approval) => set({ approval })}
            />
            <RuleFields terms={binding} set={set} scope={scope} />
            <div class="field">
              <h3 class="field-label">Parameter overrides</h3>
              <OverrideFields
                input={tool?.input}
                value={binding.parameters ?? {}}
                variables={names}
                broken={Object.fromEntries(untouched)}
                onChange={(parameters) => set({ parameters })}
              />
            </div>
            <Disclosure class="field-label" summary="Who may run it, and when">
              {() => <FurtherTerms binding={binding} set={set} states={states ?? []} />}
            </Disclosure>
          </>
        )}
      </Loaded>
    </Dialog>
  );
}
