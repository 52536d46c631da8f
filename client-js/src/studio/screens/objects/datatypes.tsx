/** Editing types and lists of typed names, and the schema of a form for their values. */

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Type, Typed } from "../../api-types";
import {
  Button,
  Checkbox,
  DefinitionPicker,
  Disclosure,
  IconButton,
  ListField,
  RenameButton,
  removed,
  replaced,
  SchemaField,
  SelectField,
  TextField,
} from "../../kit";

export const TYPE_WORDS = {
  string: "Text",
  boolean: "Yes or no",
  short: "Small whole number",
  integer: "Whole number",
  long: "Large whole number",
  float: "Small number",
  double: "Number",
  date: "Date",
  timestamp: "Date and time",
  array: "List",
  object: "Object",
  any: "Anything",
};
const NAMES = Object.keys(TYPE_WORDS) as (keyof typeof TYPE_WORDS)[];
const NO_DETAILS = { choices: undefined, items: undefined, of: undefined, fields: undefined };

/** The fault at a path below some place in a definition. */
export type Faults = (...path: (string | number)[]) => string | undefined;
export const below =
  (fault: Faults, ...place: (string | number)[]): Faults =>
  (...path) =>
    fault(...place, ...path);

export function freshName(stem: string, taken: { name: string }[] = []): string {
  for (let number = 1; ; number++) {
    const name = number === 1 ? stem : `${stem}_${number}`;
    if (!taken.some((each) => each.name === name)) return name;
  }
}

export function schemaOf({ type = "string", choices, items, of, fields }: Type): Record<string, unknown> {
  if (of) return { type: "string", description: `The key of the ${of}.` };
  if (fields?.length) return schemaOfAll(fields);
  if (type === "array") return { type, items: items ? schemaOf(items) : {} };
  if (type === "short" || type === "integer" || type === "long") return { type: "integer" };
  if (type === "float" || type === "double") return { type: "number" };
  if (type === "date") return { type: "string", format: "date" };
  if (type === "timestamp") return { type: "string", description: "With its offset, such as 2026-12-31T09:30:00Z." };
  return type === "any" ? {} : { type, ...(choices?.length && { enum: choices }) };
}

export function schemaOfAll(fields: Typed[] = []) {
  const property = (field: Typed) => ({
    ...schemaOf(field),
    ...(field.title && { title: field.title }),
    ...(field.description && { description: field.description }),
    ...(field.default != null && { default: field.default }),
  });
  return {
    type: "object",
    properties: Object.fromEntries(fields.map((field) => [field.name, property(field)])),
    required: fields.filter((field) => !field.optional && field.default == null).map(({ name }) => name),
    additionalProperties: false,
  };
}

/** Hands on only a whole name, so that a draft that saves itself never holds half of one. */
export function NameField(props: {
  label: string;
  value: string;
  error?: string;
  taken?: string[];
  onChange: (name: string) => void;
}) {
  const [typed, setTyped] = useState<string>();
  function onChange(text: string) {
    const whole = /^[a-zA-Z_]\w{0,63}$/.test(text) && !props.taken?.includes(text);
    setTyped(whole ? undefined : text);
    if (whole) props.onChange(text);
  }
  const rule = props.taken?.includes(typed ?? "")
    ? "Another has this name."
    : "Use letters, digits and _, starting with a letter.";
  const error = typed === undefined ? props.error : rule;
  return <TextField mono label={props.label} value={typed ?? props.value} error={error} onChange={onChange} />;
}

interface TypeProps {
  label: string;
  value: Type | null | undefined;
  /** Gets every field of the type, so that it can be merged over the old one. */
  onChange: (type: Type) => void;
  error?: string;
  /** For a property, which cannot hold another object. */
  plain?: boolean;
}

function TypeName({ label, value, error, onChange }: TypeProps) {
  // With the name that YAML and the hub's messages use, where that is another word.
  const words = (name: (typeof NAMES)[number]) =>
    TYPE_WORDS[name].toLowerCase() === name ? TYPE_WORDS[name] : `${TYPE_WORDS[name]} (${name})`;
  const options = NAMES.map((name) => [name, words(name)] as const);
  const choose = (type: Type["type"]) => onChange({ ...NO_DETAILS, type });
  return (
    <SelectField label={label} options={options} value={value?.type ?? "string"} error={error} onChange={choose} />
  );
}

function TypeDetails({ value, onChange, plain }: TypeProps) {
  const { type = "string", choices, items, of, fields } = value ?? {};
  const set = (detail: Type) => onChange({ ...NO_DETAILS, type, ...detail });
  if (type === "string")
    return (
      <ListField
        label="Choices"
        item="choice"
        hint="Leave it empty to allow any text."
        values={choices}
        onChange={(choices) => set({ choices })}
      />
    );
  if (type === "array")
    return (
      <TypeField
        label="Type of each item"
        plain={plain}
        value={items ?? { type: "any" }}
        onChange={(items) => set({ items })}
      />
    );
  if (type !== "object") return null;
  return (
    <>
      {!plain && !fields?.length && (
        <DefinitionPicker
          kind="object_type"
          label="Object type"
          value={of}
          onChange={(of) => set({ of: of || undefined })}
        />
      )}
      {!of && <TypedList noun="field" plain={plain} value={fields} onChange={(fields) => set({ fields })} />}
    </>
  );
}

export function TypeField(props: TypeProps) {
  return (
    <div class="stack">
      <TypeName {...props} />
      <div class="flow-details stack">
        <TypeDetails {...props} />
      </div>
    </div>
  );
}

interface ListProps<Item> {
  noun: string;
  value: Item[] | undefined;
  onChange: (value: Item[]) => void;
  fault?: Faults;
  plain?: boolean;
  /** Renames one wherever it is used, which typing over its name does not. */
  onRename?: (old: string, name: string) => Promise<void>;
  more?: (item: Item, set: (patch: Partial<Item>) => void) => ComponentChildren;
}

export function TypedList<Item extends Typed>(props: ListProps<Item>) {
  const { noun, value = [], onChange, fault, plain, more, onRename } = props;
  function row(item: Item, at: number) {
    const set = (patch: Partial<Typed>) => onChange(replaced(value, at, { ...item, ...patch }));
    const retype = (type: Type) => set({ ...type, default: undefined });
    const type = { label: "Type", value: item, plain, onChange: retype };
    const holder = item.type === "array" || item.type === "object";
    const details = () => (
      <div class="stack roomy">
        {!holder && <TypeDetails {...type} />}
        <TextField label="Title" value={item.title} onChange={(title) => set({ title })} />
        <TextField label="Description" value={item.description} onChange={(description) => set({ description })} />
        <SchemaField
          label="Default"
          required={false}
          schema={schemaOf(item)}
          value={item.default}
          onChange={(given) => set({ default: given })}
        />
        {more?.(item, set as never)}
      </div>
    );
    return (
      <fieldset key={at} class="flow-typed stack" aria-label={`${noun} ${at + 1}`}>
        <div class="flow-line">
          <NameField
            label="Name"
            taken={removed(value, at).map(({ name }) => name)}
            value={item.name}
            onChange={(name) => set({ name })}
          />
          <TypeName {...type} />
          <div class="row flow-tail">
            <Checkbox label="Optional" checked={!!item.optional} onChange={(optional) => set({ optional })} />
            {onRename && (
              <RenameButton
                name={item.name}
                pattern="[a-zA-Z_][a-zA-Z0-9_]{0,63}"
                about="Its uses here follow now, and other definitions when you publish."
                onRename={(name) => onRename(item.name, name)}
              />
            )}
            <IconButton icon="trash" label={`Remove ${item.name}`} onClick={() => onChange(removed(value, at))} />
          </div>
        </div>
        {holder && (
          <div class="flow-details stack">
            <TypeDetails {...type} />
          </div>
        )}
        {fault?.(at) && <p class="field-error">{fault(at)}</p>}
        <Disclosure
          class="hint"
          summary={
            [item.title, item.choices?.length && `One of ${item.choices.join(", ")}`].filter(Boolean).join(" · ") ||
            "More"
          }
        >
          {details}
        </Disclosure>
      </fieldset>
    );
  }
  const add = () => onChange([...value, { name: freshName(noun, value) } as Item]);
  return (
    <div class="stack">
      {value.map(row)}
      <div class="row">
        <Button icon="plus" onClick={add}>
          Add {noun}
        </Button>
      </div>
    </div>
  );
}

export function Roles({ value, onChange }: { value: string[] | undefined; onChange: (roles: string[]) => void }) {
  const hint = 'Who may use it besides the owner. "everyone" admits every visitor and user.';
  return <ListField label="Roles" item="role" hint={hint} values={value} onChange={onChange} />;
}
