/** The one form for a JSON Schema. It changes only what the person touches, and leaves validating to the hub. */

import type { ComponentChildren } from "preact";
import { useContext, useId, useState } from "preact/hooks";
import { ChatContext } from "./chat/context";
import { FileInput } from "./chat/file-input";
import { Badge, Button, Checkbox, Field, IconButton } from "./controls";
import { exactly } from "./formats";
import { reveal } from "./invisible";
import {
  choicesOf,
  type Fields,
  isRecord,
  itemOf,
  labelsOf,
  own,
  propertyOf,
  resolve,
  type Schema,
  same,
  startingValue,
  tupleOf,
  typeOf,
  variantFor,
  variantsOf,
} from "./schema";
import { ChoiceInput, NumberInput, TextInput } from "./schema-inputs";
import { wordIn } from "./value-text";
import { type Handles, useFirst, Value } from "./values";
import { type LabelKey, useT, type Words } from "./words";

interface NodeProps {
  schema: Schema;
  root: unknown;
  label: string;
  hideLabel?: boolean;
  /** The form's own object, which needs no heading. */
  top?: boolean;
  required: boolean;
  value: unknown;
  /** `undefined` unsets the value. */
  onChange: (value: unknown) => void;
  locked?: string[];
  handles?: Handles;
}

export interface SchemaFormProps<Value> {
  schema: unknown;
  value: Value;
  onChange: (value: Value) => void;
  /** Parameters that are shown but cannot be changed. */
  locked?: string[];
  /** A summary of each string that stands for a large value. */
  handles?: Handles;
}

/** The fields of an object. Put it in a `<form>`, whose own check stops a half-typed number. Start from `startingValue`. */
export function SchemaForm({ schema, onChange, ...rest }: SchemaFormProps<Fields>) {
  const t = useT();
  const top = { type: "object", ...resolve(schema, schema) };
  return (
    <Node
      {...rest}
      top
      required
      label={t("step.arguments")}
      schema={top}
      root={schema}
      onChange={(next) => onChange(isRecord(next) ? next : {})}
    />
  );
}

/** One value of any kind, such as a parameter's preset. `root` is where its `$ref`s point. */
export function SchemaField({
  schema,
  root = schema,
  required = true,
  ...rest
}: SchemaFormProps<unknown> & { label: string; root?: unknown; required?: boolean }) {
  return <Node {...rest} required={required} schema={resolve(schema, root)} root={root} />;
}

const KINDS: Record<string, LabelKey> = {
  string: "kind.string",
  number: "kind.number",
  integer: "kind.integer",
  boolean: "kind.boolean",
  array: "kind.array",
  object: "kind.object",
  null: "value.none",
};

function nameOf(t: Words, variant: Schema, root: unknown): string {
  const keys = Object.keys(variant.properties ?? {});
  const tag = keys.map((key) => choicesOf(propertyOf(variant, key, root))).find((choices) => choices?.length === 1);
  const words = (tag ?? choicesOf(variant))?.map((choice) => wordIn(t, choice)) ?? variant.required ?? keys;
  return variant.title ?? (words.slice(0, 4).join(", ") || t(KINDS[variant.type as string] ?? "kind.other"));
}

function Node(props: NodeProps) {
  const t = useT();
  const { schema, root, value, onChange, handles } = props;
  // Once chosen, a variant holds while its value is half typed and would suit another better.
  const [picked, pick] = useState<number>();
  const summary = typeof value === "string" && own(handles, value);
  if (summary) {
    return (
      <Group
        {...props}
        aside={
          <Button small look="quiet" onClick={() => onChange(startingValue(schema, root))}>
            {t("form.replace")}
          </Button>
        }
      >
        <div>
          <Badge>{reveal(summary)}</Badge>
        </div>
      </Group>
    );
  }

  const all = variantsOf(schema, root);
  if (all.every((variant) => choicesOf(variant) || variant.type === "null")) {
    const choices = all.flatMap((variant) =>
      (choicesOf(variant) ?? [null]).map((choice, _, { length }) => ({
        value: choice,
        word: (all.length > 1 && length === 1 && reveal(variant.title ?? "")) || wordIn(t, choice),
      })),
    );
    return <Scalar {...props} choices={choices} />;
  }
  // "A value or null" is one input, which is empty for null.
  const real = all.filter(({ type }) => type !== "null");
  if (real.length === 1) {
    const empty = all.length > 1 && props.required ? null : undefined;
    return (
      <Variant
        {...props}
        required={props.required && all.length === 1}
        schema={real[0] as Schema}
        onChange={(next) => onChange(next ?? empty)}
      />
    );
  }

  const suited = variantFor(all, value, root);
  const held = all[picked ?? -1];
  const index =
    held && (value === undefined || variantFor([held], value, root) === 0) ? (picked as number) : Math.max(suited, 0);
  const choose = (next: number, to: unknown) => {
    pick(next);
    onChange(to);
  };
  const switchTo = (next: number) => {
    const { default: _, ...variant } = all[next] as Schema;
    const fresh = startingValue(variant, root);
    // Fields that the two shapes share, and those that the bot has locked, are kept.
    const keeps = (key: string) =>
      props.locked?.includes(key) || (own(variant.properties, key) && !choicesOf(propertyOf(variant, key, root)));
    choose(
      next,
      isRecord(fresh) && isRecord(value)
        ? { ...fresh, ...Object.fromEntries(Object.entries(value).filter(([key]) => keeps(key))) }
        : fresh,
    );
  };
  return (
    <div class="field">
      <Variant {...props} key={index} schema={all[index] as Schema} onChange={(next) => choose(index, next)} />
      <label class="row hint">
        {t("form.given_as")}
        <select class="input grow" value={index} onChange={(event) => switchTo(Number(event.currentTarget.value))}>
          {all.map((variant, at) => (
            <option key={at} value={at}>
              {reveal(nameOf(t, variant, root))}
            </option>
          ))}
        </select>
      </label>
    </div>
  );
}

function Variant(props: NodeProps) {
  const t = useT();
  const { schema, root, value, required, onChange } = props;
  const fixed =
    choicesOf(schema) ?? (schema.type === "boolean" ? [true, false] : schema.type === "null" ? [null] : undefined);
  const choices = fixed?.map((choice) => ({ value: choice, word: wordIn(t, choice) }));
  if (choices || (schema.type !== "object" && schema.type !== "array")) {
    return <Scalar {...props} choices={choices} />;
  }
  if (props.top) return <Properties {...props} />;
  if (typeOf(value) !== schema.type) {
    return (
      <Group {...props}>
        <Button small class="start" icon="plus" onClick={() => onChange(startingValue(schema, root))}>
          {t("form.set", { name: props.label })}
        </Button>
      </Group>
    );
  }
  const clear = !required && (
    <Button
      small
      look="quiet"
      aria-label={t("action.clear_named", { name: props.label })}
      onClick={() => onChange(undefined)}
    >
      {t("action.clear")}
    </Button>
  );
  return (
    <Group {...props} aside={clear}>
      {schema.type === "array" ? <Items {...props} /> : <Properties {...props} />}
    </Group>
  );
}

function Scalar({
  schema,
  label,
  hideLabel,
  required,
  value,
  onChange,
  choices,
}: NodeProps & { choices?: { value: unknown; word: string }[] }) {
  const t = useT();
  const { minimum, maximum, description } = schema;
  const range =
    [minimum, maximum].every((bound) => Math.abs(Number(bound ?? Infinity)) < 1e15) &&
    t("form.range", { minimum: exactly(minimum as number, t.locale), maximum: exactly(maximum as number, t.locale) });
  const hint = [description && reveal(description.trim()), range].filter(Boolean).join(" ");
  const takesFile = useContext(ChatContext) && schema.format === "binary";
  const Input = takesFile ? FileInput : schema.type === "string" ? TextInput : NumberInput;
  return (
    <Field
      label={label}
      hideLabel={hideLabel}
      hint={hint}
      aside={!required && <span class="hint">{t("form.optional")}</span>}
    >
      {(links) => {
        const shared = { links, schema, required, value, onChange };
        return choices ? <ChoiceInput {...shared} choices={choices} /> : <Input {...shared} />;
      }}
    </Field>
  );
}

function Group({
  label,
  hideLabel,
  schema,
  aside,
  children,
}: Pick<NodeProps, "label" | "hideLabel" | "schema"> & { aside?: ComponentChildren; children: ComponentChildren }) {
  const id = useId();
  return (
    <fieldset class="field" aria-labelledby={id}>
      <div class={hideLabel && !aside ? "unseen" : "row"}>
        <span id={id} class="field-label">
          {label}
        </span>
        {aside}
      </div>
      {schema.description && <p class="hint">{reveal(schema.description.trim())}</p>}
      <div class="stack nested">{children}</div>
    </fieldset>
  );
}

function Properties({ schema, root, value, onChange, locked = [], handles }: NodeProps) {
  const t = useT();
  const fields = isRecord(value) ? value : {};
  // An emptied field that the schema does not list must keep its place.
  const [emptied, setEmptied] = useState<string[]>([]);
  const keys = [
    ...new Set([
      ...Object.keys(schema.properties ?? {}),
      ...(schema.required ?? []),
      ...Object.keys(fields),
      ...emptied,
    ]),
  ];
  const set = (key: string, next: unknown) => {
    if (next === undefined) setEmptied([...emptied, key]);
    onChange(Object.fromEntries(Object.entries({ ...fields, [key]: next }).filter(([, part]) => part !== undefined)));
  };
  const labels = labelsOf(schema, keys, root);
  const open = schema.additionalProperties ?? !schema.properties;
  return (
    <div class="stack">
      {keys.map((key) => {
        const part = propertyOf(schema, key, root);
        const shared = { label: labels.get(key) ?? key, schema: part, value: own(fields, key), handles };
        if (!locked.includes(key)) {
          return (
            <Node
              {...shared}
              key={key}
              root={root}
              required={!!schema.required?.includes(key)}
              onChange={(next) => set(key, next)}
            />
          );
        }
        return (
          <Group {...shared} key={key} aside={<Badge icon="lock">{t("form.locked")}</Badge>}>
            {shared.value !== undefined && (
              <div>
                <Value {...shared} root={root} />
              </div>
            )}
          </Group>
        );
      })}
      {open && <NewKey taken={keys} onAdd={(key) => set(key, startingValue(propertyOf(schema, key, root), root))} />}
    </div>
  );
}

function NewKey({ taken, onAdd }: { taken: string[]; onAdd: (key: string) => void }) {
  const t = useT();
  const [key, setKey] = useState<string>();
  if (key === undefined)
    return (
      <Button small look="quiet" class="start" icon="plus" onClick={() => setKey("")}>
        {t("form.add_field")}
      </Button>
    );
  const add = () => {
    if (key && !taken.includes(key)) onAdd(key);
    setKey(undefined);
  };
  return (
    <div class="row">
      <input
        class="input"
        aria-label={t("form.new_key")}
        placeholder={t("form.new_key")}
        value={key}
        ref={(input) => {
          if (!key) input?.focus();
        }}
        onInput={(event) => setKey(event.currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || event.isComposing) return;
          event.preventDefault();
          add();
        }}
      />
      <Button onClick={add}>{t("action.add")}</Button>
    </div>
  );
}

function Items({ schema, root, label, value, onChange, handles }: NodeProps) {
  const t = useT();
  const items = value as unknown[];
  const [shown, more, showAll] = useFirst(items);
  // Inputs hold half-typed text, so they start afresh when a removal moves the items under them.
  const [removals, setRemovals] = useState(0);
  const fixed = tupleOf(schema).length;
  const choices = fixed ? undefined : itemOf(schema, 0, root).enum;
  if (
    choices &&
    items.every((item) => choices.some((choice) => same(choice, item))) &&
    new Set(items).size === items.length
  ) {
    return (
      <div>
        {choices.map((choice) => (
          <Checkbox
            key={wordIn(t, choice)}
            label={wordIn(t, choice)}
            checked={items.some((item) => same(item, choice))}
            onChange={(on) => onChange(on ? [...items, choice] : items.filter((item) => !same(item, choice)))}
          />
        ))}
      </div>
    );
  }
  const full = items.length >= (schema.maxItems ?? (fixed && !isRecord(schema.items) ? fixed : Infinity));
  return (
    <>
      {shown.map((item, index) => {
        const part = itemOf(schema, index, root);
        const title = index < fixed ? part.title : undefined;
        const name = title ? reveal(title) : `${label} ${index + 1}`;
        return (
          <div class="list-item" key={`${removals} ${index}`}>
            <div class="grow">
              <Node
                required
                schema={part}
                root={root}
                label={name}
                hideLabel={!title}
                value={item}
                handles={handles}
                onChange={(next) => onChange(items.map((old, at) => (at === index ? next : old)))}
              />
            </div>
            {index >= fixed && (
              <IconButton
                icon="close"
                label={t("action.remove_named", { name })}
                onClick={() => {
                  setRemovals(removals + 1);
                  onChange(items.filter((_, at) => at !== index));
                }}
              />
            )}
          </div>
        );
      })}
      {more}
      {!full && (
        <Button
          small
          look="quiet"
          class="start"
          icon="plus"
          onClick={() => {
            showAll();
            onChange([...items, startingValue(itemOf(schema, items.length, root), root)]);
          }}
          aria-label={t("form.add_to", { name: label })}
        >
          {t("action.add")}
        </Button>
      )}
    </>
  );
}
