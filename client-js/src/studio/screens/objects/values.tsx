/** Fields for templates and values, in which `/` inserts a variable or a property. */

import { createContext } from "preact";
import { useContext, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { exactNumber, isNumber, plainNumber } from "../../../core/numbers";
import type { Reference } from "../../api-types";
import { api, Button, type Editor, Field, SchemaField, useQuery } from "../../kit";
import type { Faults } from "./datatypes";

/** The variables of each place in a definition, by its path. */
export const References = createContext<Record<string, Reference[]>>({});

export function useReferences(kind: string, { draft, stored }: Editor<{ name: string }>) {
  const load = () => api("GET /references/{kind}/{name}", { kind, name: draft.name });
  return useQuery(load, [stored.revision]).value ?? {};
}

interface TemplateProps {
  label: string;
  place: string;
  value: string | null | undefined;
  onChange: (value: string) => void;
  hint?: string;
  error?: string;
  lines?: number;
  /** For a condition or a list: a variable goes in with no braces. */
  bare?: boolean;
}

export function TemplateField({ place, value, onChange, lines, bare, ...field }: TemplateProps) {
  const known = useContext(References)[place] ?? [];
  const [box, list] = [useRef<HTMLTextAreaElement>(null), useId()];
  const [caret, setCaret] = useState<number>();
  const [active, setActive] = useState(0);
  const landing = useRef<number | undefined>(undefined);
  const text = value ?? "";
  const typed = caret === undefined ? undefined : /(?:^|[^\w/:])\/([\w.]*)$/.exec(text.slice(0, caret))?.[1];
  const matches =
    typed === undefined
      ? []
      : known.filter(({ name }) => name.toLowerCase().includes(typed.toLowerCase())).slice(0, 12);
  const current = Math.min(active, matches.length - 1);
  useLayoutEffect(() => {
    if (landing.current !== undefined) box.current?.setSelectionRange(landing.current, landing.current);
    landing.current = undefined;
  }, [text]);

  function insert(name: string) {
    const before = text.slice(0, (caret ?? 0) - (typed ?? "").length - 1);
    const inside = bare || before.lastIndexOf("{{") > before.lastIndexOf("}}");
    const start = before + (inside ? name : `{{ ${name} }}`);
    landing.current = start.length;
    onChange(start + text.slice(caret));
    setCaret(undefined);
  }
  function onKeyDown(event: KeyboardEvent) {
    const [step, chosen] = [{ ArrowDown: 1, ArrowUp: -1 }[event.key], matches[current]];
    if (!chosen || event.isComposing) return;
    if (step) setActive((current + step + matches.length) % matches.length);
    else if (event.key === "Enter" || event.key === "Tab") insert(chosen.name);
    else if (event.key === "Escape") setCaret(undefined);
    else return;
    event.preventDefault();
  }
  return (
    <Field {...field}>
      {(links) => (
        <div class="flow-template">
          <textarea
            {...links}
            ref={box}
            class={lines ? "input" : "input mono"}
            rows={lines ?? 1}
            style={{ minHeight: `calc(${lines ?? 1}lh + 14px)` }}
            spellcheck={!!lines}
            placeholder="Type / for a variable"
            value={text}
            aria-autocomplete="list"
            aria-controls={matches.length ? list : undefined}
            aria-activedescendant={matches.length ? `${list}-${current}` : undefined}
            onKeyDown={onKeyDown}
            onBlur={() => setCaret(undefined)}
            onInput={({ currentTarget }) => {
              onChange(currentTarget.value);
              setCaret(currentTarget.selectionStart);
              setActive(0);
            }}
          />
          {matches.length > 0 && (
            <div id={list} class="flow-menu" role="listbox" aria-label="Variables" tabIndex={-1}>
              {matches.map(({ name, type }, at) => (
                <div
                  key={name}
                  id={`${list}-${at}`}
                  role="option"
                  tabIndex={-1}
                  aria-selected={at === current}
                  onMouseDown={(event) => {
                    event.preventDefault();
                    insert(name);
                  }}
                >
                  <span class="mono grow clip">{name}</span> <span class="hint">{type}</span>
                </div>
              ))}
            </div>
          )}
        </div>
      )}
    </Field>
  );
}

interface Schema {
  type?: unknown;
  enum?: unknown[];
  description?: string;
  properties?: Record<string, Schema>;
  required?: string[];
}

interface ValueProps {
  label: string;
  place: string;
  schema?: Schema;
  root?: unknown;
  value: unknown;
  onChange: (value: unknown) => void;
  hint?: string;
  error?: string;
  /** Whether the word null stands for no value. */
  nullable?: boolean;
}

/** Text with variables in it or, for what is not plain text, a fixed value in its own kind of input. */
export function ValueField({ schema = {}, root, value, onChange, nullable, ...field }: ValueProps) {
  const textual = [schema.type].flat().includes("string") && !schema.enum;
  const [wantsFixed, setWantsFixed] = useState(!!schema.enum?.includes(value));
  const templated = typeof value === "string" && value.includes("{{");
  const fixed = !templated && (wantsFixed || (typeof value === "object" && value !== null));
  const numeric = [schema.type].flat().some((type) => type === "number" || type === "integer");
  // A number stays as it was typed, or 19.05 could never get past 19.0.
  const [typed, setTyped] = useState("");
  const stored = value === null && nullable ? "null" : String(value ?? "");
  const text = isNumber(value) && meaning(typed) === value ? typed : stored;
  /** Where text is not what is wanted, a number or a truth value is meant as one. */
  function meaning(text: string): unknown {
    if (nullable && text === "null") return null;
    if (textual) return text || undefined;
    if (text === "true" || text === "false") return text === "true";
    const number = numeric && /^-?(\d+\.?\d*|\.\d+)$/.test(text) ? exactNumber(text) : plainNumber(text);
    return number ?? (text || undefined);
  }
  function type(text: string) {
    setTyped(text);
    onChange(meaning(text));
  }
  function flip() {
    setWantsFixed(!fixed);
    onChange(undefined);
  }
  const other = (fixed || !textual) && (
    <Button
      small
      look="quiet"
      class="flow-flip"
      aria-label={`${fixed ? "Use a variable" : "Use a fixed value"} for ${field.label}`}
      onClick={flip}
    >
      {fixed ? "Use a variable" : "Use a fixed value"}
    </Button>
  );
  return (
    <div class="flow-value">
      {fixed ? (
        <>
          <SchemaField
            label={field.label}
            required={false}
            schema={schema}
            root={root}
            value={value}
            onChange={onChange}
          />
          {field.error && <p class="field-error">{field.error}</p>}
        </>
      ) : (
        <TemplateField hint={schema.description} {...field} value={text} onChange={type} />
      )}
      {other}
    </div>
  );
}

interface ArgumentsProps {
  place: string;
  schema: Schema | undefined;
  value: Record<string, unknown> | undefined;
  onChange: (value: Record<string, unknown>) => void;
  fault: Faults;
  nullable?: boolean;
  /** Shown in place of names. */
  titles?: Record<string, string | undefined>;
}

/** One that the schema no longer has is still shown, so that it can be emptied. */
export function Arguments({ place, schema, value = {}, onChange, fault, nullable, titles }: ArgumentsProps) {
  const names = [...new Set([...Object.keys(schema?.properties ?? {}), ...Object.keys(value)])];
  const labelOf = (name: string) => titles?.[name] || name;
  function set(name: string, given: unknown) {
    const { [name]: _, ...rest } = value;
    onChange(given === undefined ? rest : { ...value, [name]: given });
  }
  return (
    <>
      {names.map((name) => (
        <ValueField
          key={name}
          label={schema?.required?.includes(name) === false ? `${labelOf(name)} (optional)` : labelOf(name)}
          place={place}
          schema={schema?.properties?.[name]}
          root={schema}
          nullable={nullable}
          value={value[name]}
          error={fault(name)}
          onChange={(given) => set(name, given)}
        />
      ))}
    </>
  );
}

/** The drafts of one kind. */
export function useDrafts<Definition>(kind: string): Definition[] {
  const found = useQuery(() => api("GET /definitions/{kind}", { kind }), [kind]);
  return found.value?.map(({ draft }) => draft as Definition) ?? [];
}

/** The variables that can be read at this place, without their properties. */
export const useVariables = (place: string) =>
  (useContext(References)[place] ?? []).filter(({ name }) => !name.includes("."));
