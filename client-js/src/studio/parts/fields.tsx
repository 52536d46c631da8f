/** Labelled inputs for the fields of a definition. */

import type { ComponentChildren } from "preact";
import { useId, useState } from "preact/hooks";
import { Button, Field, IconButton } from "../../ui/controls";
import { NumberInput } from "../../ui/schema-inputs";

export interface Labelled<Value, Changed = Value> {
  label: string;
  value: Value | null | undefined;
  onChange: (value: Changed) => void;
  hint?: string;
  error?: string;
  hideLabel?: boolean;
  required?: boolean;
}

export const replaced = <Item,>(list: Item[] | undefined, at: number, item: Item) => (list ?? []).with(at, item);
export const removed = <Item,>(list: Item[] | undefined, at: number) => (list ?? []).toSpliced(at, 1);

export interface TextProps extends Labelled<string> {
  placeholder?: string;
  /** Makes it a text area of at least this height. */
  lines?: number;
  mono?: boolean;
  type?: "text" | "password" | "search" | "url" | "date";
  pattern?: string;
  disabled?: boolean;
  suggestions?: string[];
}

export function TextField(props: TextProps) {
  const { value, onChange, lines, mono, type, placeholder, required, disabled, pattern, suggestions } = props;
  const list = useId();
  const shared = {
    class: mono ? "input mono" : "input",
    value: value ?? "",
    placeholder,
    required,
    disabled,
    spellcheck: !mono,
    autocomplete: type === "password" ? "new-password" : "off",
    onInput: (event: { currentTarget: { value: string } }) => onChange(event.currentTarget.value),
  };
  return (
    <Field {...props}>
      {(links) =>
        lines ? (
          <textarea {...links} {...shared} rows={lines} style={{ minHeight: `calc(${lines}lh + 14px)` }} />
        ) : (
          <>
            <input
              {...links}
              {...shared}
              type={(type ?? "text") as "text"}
              pattern={pattern}
              list={(suggestions && list) as never}
            />
            {suggestions && (
              <datalist id={list}>
                {suggestions.map((each) => (
                  <option key={each} value={each} />
                ))}
              </datalist>
            )}
          </>
        )
      }
    </Field>
  );
}

export function NumberField(props: Labelled<number, number | undefined> & { placeholder?: string }) {
  const { value, placeholder, required = false } = props;
  const onChange = props.onChange as (value: unknown) => void;
  return (
    <Field {...props}>
      {(links) => <NumberInput {...{ links, value, required, onChange }} schema={{ default: placeholder }} />}
    </Field>
  );
}

/** A value that is not among the options is still shown, so that opening a form never changes it. */
export function SelectField<Value extends string>(
  props: Labelled<Value> & { options: readonly (readonly [value: Value, words: string])[] },
) {
  const { options, onChange, required } = props;
  const value = props.value ?? "";
  const all = options.some(([each]) => each === value) ? options : [[value, value || "Choose…"], ...options];
  return (
    <Field {...props}>
      {(links) => (
        <select
          {...links}
          class="input"
          required={required}
          onChange={(event) => onChange(event.currentTarget.value as Value)}
        >
          {all.map(([each, words]) => (
            <option key={each} value={each} selected={each === value}>
              {words}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

interface SwitchProps {
  label: string;
  hint?: string;
  checked: boolean | null | undefined;
  disabled?: boolean;
  onChange: (checked: boolean) => void;
}

export function Switch({ label, hint, checked, disabled, onChange }: SwitchProps) {
  const id = useId();
  return (
    <div class="row switch">
      <div class="grow">
        <label for={id}>{label}</label>
        {hint && (
          <p id={`${id}-hint`} class="hint">
            {hint}
          </p>
        )}
      </div>
      <button
        id={id}
        type="button"
        role="switch"
        aria-checked={!!checked}
        aria-describedby={hint && `${id}-hint`}
        disabled={disabled}
        onClick={() => onChange(!checked)}
      />
    </div>
  );
}

interface ListProps extends Omit<Labelled<never, string[]>, "value"> {
  /** What one of them is called, such as "origin". */
  item: string;
  values: string[] | null | undefined;
  placeholder?: string;
  /** More buttons for an item. */
  tools?: (value: string) => ComponentChildren;
}

/** An item joins the list only when it is whole, so a draft that saves itself never holds half of one. */
export function ListField({ label, item, values, onChange, hint, error, placeholder, tools }: ListProps) {
  const [typed, setTyped] = useState("");
  function add() {
    const text = typed.trim();
    if (text && !values?.includes(text)) onChange([...(values ?? []), text]);
    setTyped("");
  }
  function onKeyDown(event: KeyboardEvent) {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    add();
  }
  return (
    <Field label={label} hint={hint} error={error}>
      {(links) => (
        <>
          {!!values?.length && (
            <ul class="chips">
              {values.map((each, at) => (
                <li key={at}>
                  <span class="literal">{each}</span>
                  {tools?.(each)}
                  <IconButton
                    small
                    icon="close"
                    label={`Remove ${each}`}
                    onClick={() => onChange(removed(values, at))}
                  />
                </li>
              ))}
            </ul>
          )}
          <div class="row">
            <input
              {...links}
              class="input"
              placeholder={placeholder}
              value={typed}
              onInput={(event) => setTyped(event.currentTarget.value)}
              onKeyDown={onKeyDown}
              onChange={add}
            />
            <Button onClick={add}>Add {item}</Button>
          </div>
        </>
      )}
    </Field>
  );
}
