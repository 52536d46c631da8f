/** A binding's parameters: which the model decides, and where the others come from. */

import { Badge, Button } from "../../ui/controls";
import { choicesOf, own, resolve, type Schema, startingValue } from "../../ui/schema";
import { SchemaField } from "../../ui/schema-form";
import { wordFor } from "../../ui/value-text";
import type { Override } from "../api-types";
import { SelectField, TextField } from "../parts/fields";

type Source = "model" | "preset" | "variable" | "claim" | "omit";
export type Overrides = Record<string, Override>;

const SOURCES: [Source, string][] = [
  ["model", "The model decides"],
  ["preset", "Preset value"],
  ["variable", "Variable"],
  ["claim", "Sign-in claim"],
  ["omit", "Do not pass"],
];

function sourceOf(override: Override | undefined): Source {
  if (!override) return "model";
  return (["variable", "claim", "omit"] as const).find((key) => (override[key] ?? null) !== null) ?? "preset";
}

export function summaryOf(name: string, override: Override): string {
  const source = sourceOf(override);
  if (source === "omit") return `no ${name}`;
  return source === "preset" ? `${name} = ${wordFor(override.preset)}` : `${name} ← ${override[source as "claim"]}`;
}

function aboutParameter(schema: Schema): string {
  const choices = choicesOf(schema)?.map(wordFor);
  const listed = choices && `One of: ${choices.slice(0, 12).join(", ")}${choices.length > 12 ? "…" : "."}`;
  const usual = schema.default != null && `By default, ${wordFor(schema.default)}.`;
  return [schema.description, listed, usual].filter(Boolean).join(" ");
}

interface OverridesProps {
  input: unknown;
  value: Overrides;
  onChange: (value: Overrides) => void;
  variables: string[];
  broken: Record<string, string>;
}

export function OverrideFields({ input, value, onChange, variables, broken }: OverridesProps) {
  const { properties = {}, required = [] } = resolve(input, input);
  const names = [...new Set([...Object.keys(properties), ...Object.keys(value)])];
  function put(name: string, override?: Override) {
    const { [name]: _, ...others } = value;
    onChange(override ? { ...value, [name]: override } : others);
  }
  if (!names.length) return <p class="hint">This tool takes no parameters.</p>;
  return (
    <ul class="rows">
      {names.map((name) => {
        const [schema, override, problem] = [own(properties, name), own(value, name), own(broken, name)];
        const source = sourceOf(override);
        const fresh: Record<Source, Override | undefined> = {
          model: undefined,
          preset: { preset: startingValue(schema, input) },
          variable: { variable: variables[0] ?? "" },
          claim: { claim: "" },
          omit: { omit: true },
        };
        return (
          <li key={name} class="override">
            <div class="grow">
              <p class="row wrap">
                <code class="strong">{name}</code>
                {required.includes(name) && <Badge>Required</Badge>}
              </p>
              {schema && source !== "preset" && <p class="hint">{aboutParameter(resolve(schema, input))}</p>}
              {problem && <p class="field-error">{problem}</p>}
            </div>
            {schema ? (
              <SelectField
                hideLabel
                label={`Source of ${name}`}
                value={source}
                options={SOURCES.filter(([each]) => each !== "omit" || !required.includes(name))}
                onChange={(next) => put(name, fresh[next])}
              />
            ) : (
              <Button small onClick={() => put(name)}>
                Remove override
              </Button>
            )}
            {schema && source === "preset" && (
              <SchemaField
                label={`Value of ${name}`}
                schema={{ ...schema, title: undefined }}
                root={input}
                value={override?.preset}
                onChange={(preset) => put(name, { preset })}
              />
            )}
            {source === "variable" && (
              <SelectField
                required
                label={`Variable for ${name}`}
                hint={variables.length ? undefined : "Add a variable first."}
                value={override?.variable}
                options={variables.map((each) => [each, each] as const)}
                onChange={(variable) => put(name, { variable })}
              />
            )}
            {source === "claim" && (
              <TextField
                required
                mono
                label={`Claim for ${name}`}
                placeholder="email"
                value={override?.claim}
                onChange={(claim) => put(name, { claim })}
              />
            )}
          </li>
        );
      })}
    </ul>
  );
}
