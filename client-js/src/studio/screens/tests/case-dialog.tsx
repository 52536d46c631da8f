/** Editing a case: what the person says, and the calls that should follow. */

import { useState } from "preact/hooks";
import { fromJson, isNumber, toJson } from "../../../core/numbers";
import type { Case, Expected } from "../../api-types";
import { Button, Checkbox, counted, Dialog, IconButton, removed, replaced, SelectField, TextField } from "../../kit";

const CHECKS = [
  ["text", "is the text"],
  ["value", "is the value"],
  ["$contains", "contains"],
  ["$pattern", "matches"],
  ["$gt", "is above"],
  ["$gte", "is at least"],
  ["$lt", "is below"],
  ["$lte", "is at most"],
  ["$any", "is given"],
] as const;

interface Rule {
  name: string;
  check: (typeof CHECKS)[number][0];
  text: string;
}

/** A call as the form holds it. A group has no rules, and is kept as it is. */
interface Step {
  call: Expected;
  rules?: Rule[];
}

function ruleOf([name, value]: [string, unknown]): Rule {
  if (typeof value === "string") return { name, check: "text", text: value };
  const [only, more] = Object.entries(value ?? {});
  const check = !more && CHECKS.find(([each]) => each.startsWith("$") && each === only?.[0])?.[0];
  return check ? { name, check, text: String(only?.[1]) } : { name, check: "value", text: toJson(value) };
}

function expectation({ name, check, text }: Rule): unknown {
  if (check === "text") return text;
  if (check === "$any") return { $any: true };
  if (check === "$contains" || check === "$pattern") return { [check]: text };
  try {
    const value = fromJson(text);
    if (check === "value") return value;
    if (isNumber(value)) return { [check]: value };
  } catch (error) {
    if (error instanceof RangeError) throw error;
    // Told below, as for a value of the wrong type.
  }
  throw new Error(`${name} needs a number${check === "value" ? ', true, false or a list such as ["a", "b"]' : ""}.`);
}

function StepForm({ step, tools, onChange, onRemove }: StepProps) {
  const { call, rules } = step;
  const remove = <IconButton icon="trash" label="Remove this call" onClick={onRemove} />;
  if (!rules) {
    const group = counted((call.ordered ?? call.unordered ?? []).length, "call");
    return (
      <div class="box row">
        <p class="grow">{`A group of ${group}${call.unordered ? " in any order" : ""}. Edit it in the YAML tab.`}</p>
        {remove}
      </div>
    );
  }
  const set = (patch: Expected) => onChange({ rules, call: { ...call, ...patch } });
  const setRules = (rules: Rule[]) => onChange({ call, rules });
  return (
    <div class="box stack">
      <TextField
        mono
        required
        label="Tool"
        suggestions={tools}
        value={call.functionName}
        onChange={(functionName) => set({ functionName })}
      />
      {rules.map((rule, at) => {
        const edit = (patch: Partial<Rule>) => setRules(replaced(rules, at, { ...rule, ...patch }));
        return (
          <div key={at} class="tests-rule">
            <TextField
              hideLabel
              mono
              required
              label="Parameter"
              value={rule.name}
              onChange={(name) => edit({ name })}
            />
            <SelectField
              hideLabel
              label="Check"
              options={CHECKS}
              value={rule.check}
              onChange={(check) => edit({ check })}
            />
            <TextField
              hideLabel
              label="Value"
              disabled={rule.check === "$any"}
              value={rule.check === "$any" ? "" : rule.text}
              onChange={(text) => edit({ text })}
            />
            <IconButton icon="close" label={`Do not check ${rule.name}`} onClick={() => setRules(removed(rules, at))} />
          </div>
        );
      })}
      <div class="row">
        <Button small icon="plus" onClick={() => setRules([...rules, { name: "", check: "text", text: "" }])}>
          Check a parameter
        </Button>
        <span class="grow" />
        <Checkbox label="Optional" checked={!!call.optional} onChange={(optional) => set({ optional })} />
        {remove}
      </div>
    </div>
  );
}

interface StepProps {
  step: Step;
  tools: string[];
  onChange: (step: Step) => void;
  onRemove: () => void;
}

export const lastSaid = ({ messages }: Case) =>
  messages.findLastIndex(({ role, type = "message" }) => role === "user" && type === "message");

export function CaseDialog(props: {
  value: Case;
  tools: string[];
  onSave: (value: Case) => void;
  onClose: () => void;
}) {
  const { value, tools, onSave, onClose } = props;
  const last = lastSaid(value);
  const [name, setName] = useState(value.name);
  const [content, setContent] = useState(value.messages[last]?.content);
  const [steps, setSteps] = useState<Step[]>(() =>
    (value.expectedCall ?? []).map((call) =>
      call.functionName ? { call, rules: Object.entries(call.arguments ?? {}).map(ruleOf) } : { call },
    ),
  );
  function save() {
    const calls = steps.map(({ call, rules }) =>
      rules ? { ...call, arguments: Object.fromEntries(rules.map((rule) => [rule.name, expectation(rule)])) } : call,
    );
    const messages = replaced(value.messages, last, { ...value.messages[last], role: "user", content });
    onSave({ ...value, name, messages, expectedCall: calls.length ? calls : null });
  }
  return (
    <Dialog wide title="Case" onSubmit={save} onClose={onClose}>
      <TextField
        required
        lines={2}
        label="The person says"
        hint={last > 0 ? `After ${counted(last, "earlier message")}.` : undefined}
        value={content}
        onChange={setContent}
      />
      <TextField label="Name" placeholder="By default, the message" value={name} onChange={setName} />
      <p class="strong">{steps.length ? "The bot makes these calls, in order" : "The bot makes no call"}</p>
      {steps.map((step, at) => (
        <StepForm
          key={at}
          step={step}
          tools={tools}
          onChange={(next) => setSteps(replaced(steps, at, next))}
          onRemove={() => setSteps(removed(steps, at))}
        />
      ))}
      <div>
        <Button icon="plus" onClick={() => setSteps([...steps, { call: {}, rules: [] }])}>
          Expect a call
        </Button>
      </div>
    </Dialog>
  );
}
