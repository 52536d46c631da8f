/** The schema form's inputs for text, numbers and fixed choices. An empty input is an unset value. */

import { useRef, useState } from "preact/hooks";
import { exactNumber, isNumber, toJson } from "../core/numbers";
import type { InputLinks } from "./controls";
import { piecesOf, spelled, unspelled } from "./invisible";
import { Literal } from "./literal";
import { type Schema, same } from "./schema";
import { wordIn } from "./value-text";
import { useT, type Words } from "./words";

export interface InputProps {
  links: InputLinks;
  schema: Schema;
  required: boolean;
  value: unknown;
  onChange: (value: unknown) => void;
}

function attributes(t: Words, { links, schema, required }: InputProps) {
  const placeholder = schema.default === undefined || schema.default === null ? undefined : wordIn(t, schema.default);
  return { ...links, class: "input", "aria-required": required, placeholder, autocomplete: "off" };
}

export function TextInput(props: InputProps) {
  const t = useT();
  const { schema, required, value, onChange } = props;
  const text = value === undefined || value === null ? "" : typeof value === "string" ? value : wordIn(t, value);
  // An <input> would drop line breaks. The choice is made once, since changing the element would lose the caret.
  const long = useRef(text.length > 60 || schema.format === "textarea");
  long.current ||= /[\r\n]/.test(text);
  // What is being typed is left as it is, since rewriting it would move the caret.
  const [typed, setTyped] = useState<string>();
  const typing = typed !== undefined && unspelled(typed) === text;
  const shown = typing ? typed : spelled(text);
  const onInput = ({ currentTarget }: { currentTarget: { value: string } }) => {
    setTyped(currentTarget.value);
    onChange(unspelled(currentTarget.value) || (required ? "" : undefined));
  };
  const shared = { ...attributes(t, props), value: shown, onInput };
  if (schema.format === "password" && !long.current) return <input type="password" {...shared} />;
  // A box cannot show a run of blank lines, or what was just pasted into it.
  const hides = piecesOf(typing ? shown.trimEnd() : shown).length > 1;
  return (
    <>
      {long.current ? <textarea {...shared} /> : <input type="text" {...shared} />}
      {hides && <p class="hint">{t.rich("form.in_full", { text: <Literal text={text} /> })}</p>}
    </>
  );
}

export function NumberInput(props: InputProps) {
  const t = useT();
  const { value, onChange } = props;
  const number = isNumber(value) ? value : undefined;
  const [problem, setProblem] = useState("");
  const read = ({ value: text }: HTMLInputElement) => (text === "" ? undefined : exactNumber(text));
  // Writing the number back on each key would turn "1.0" into "1" on the way to "1.05", and wipe a lone "-".
  const sync = (input: HTMLInputElement | null) => {
    if (!input || read(input) === number) return;
    input.value = number === undefined ? "" : toJson(number);
    check(input);
  };
  const check = (input: HTMLInputElement) => {
    const found = input.value && read(input) === undefined ? t("form.inexact", { number: input.value }) : "";
    input.setCustomValidity(found);
    setProblem(found);
  };
  return (
    <>
      <input
        {...attributes(t, props)}
        ref={sync}
        type="number"
        step="any"
        onInput={({ currentTarget }) => {
          check(currentTarget);
          onChange(read(currentTarget));
        }}
      />
      {problem && <p class="field-error">{problem}</p>}
    </>
  );
}

export function ChoiceInput({
  links,
  required,
  value,
  onChange,
  choices,
}: InputProps & { choices: { value: unknown; word: string }[] }) {
  const t = useT();
  const index = choices.findIndex((choice) => same(choice.value, value));
  return (
    <select
      {...links}
      class="input"
      aria-required={required}
      onChange={(event) => onChange(choices[event.currentTarget.selectedIndex - 1]?.value)}
    >
      <option value="" disabled={required} selected={index < 0}>
        {required ? t("form.choose") : t("form.not_set")}
      </option>
      {choices.map((choice, at) => (
        <option key={at} selected={at === index}>
          {choice.word}
        </option>
      ))}
    </select>
  );
}
