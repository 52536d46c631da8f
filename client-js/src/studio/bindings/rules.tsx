/** The rules of a binding or a step, built from menus or written out, and who may waive its card. */

import { useState } from "preact/hooks";
import { toJson } from "../../core/numbers";
import { Button, IconButton, Notice } from "../../ui/controls";
import { api } from "../api";
import type { Binding, Bot } from "../api-types";
import { removed, replaced, SelectField, TextField } from "../parts/fields";
import { useQuery } from "../query";
import {
  type Condition,
  type Conditions,
  conditionsOf,
  literalOf,
  type Subject,
  subjectsOf,
  TESTS,
  TESTS_FOR,
  textOf,
  typedOf,
} from "./conditions";

type Terms = Pick<Binding, "ask_when" | "refuse_when" | "may_allow" | "parameters">;

/** What a rule can read. `bot` is the draft that the binding is in. Without one, `variables` are a function's. */
export interface RuleScope {
  tool: string;
  input: unknown;
  variables: string[];
  bot?: Bot;
}

export function reviewRule(rule: string, { input, variables, bot }: RuleScope, { parameters }: Terms) {
  const names = Object.keys((input as { properties?: object } | undefined)?.properties ?? {});
  const body = { rule, bot, overrides: parameters, parameters: names, variables: bot ? [] : variables };
  return api("POST /tools/review-rule", { body });
}

const choicesOf = ({ kind, choices }: Subject) =>
  kind === "boolean" ? ["true", "false"] : choices?.map((choice) => toJson(choice));

function conditionOn(subject: Subject): Condition {
  const value = choicesOf(subject)?.[0] ?? (subject.kind === "number" ? "0" : '""');
  return { subject: subject.expression, test: TESTS_FOR[subject.kind][0] ?? "==", value };
}

interface RowProps {
  name: string;
  subjects: Subject[];
  condition: Condition;
  onChange: (condition: Condition) => void;
  onRemove: () => void;
}

function ConditionRow({ name, subjects, condition, onChange, onRemove }: RowProps) {
  const find = (wanted: string): Subject =>
    subjects.find(({ expression }) => expression === wanted) ?? { expression: wanted, words: wanted, kind: "any" };
  const subject = find(condition.subject);
  const choices = choicesOf(subject);
  return (
    <div class="condition">
      <SelectField
        hideLabel
        label={`${name}: what`}
        value={condition.subject}
        options={subjects.map(({ expression, words }) => [expression, words] as const)}
        onChange={(next) => onChange(conditionOn(find(next)))}
      />
      <SelectField
        hideLabel
        label={`${name}: comparison`}
        value={condition.test}
        options={TESTS_FOR[subject.kind].map((test) => [test, TESTS[test]] as const)}
        onChange={(test) => onChange({ ...condition, test })}
      />
      {choices ? (
        <SelectField
          hideLabel
          label={`${name}: value`}
          value={condition.value}
          options={choices.map((choice) => [choice, typedOf(choice)] as const)}
          onChange={(value) => onChange({ ...condition, value })}
        />
      ) : (
        <TextField
          key={subject.kind} // Preact would leave an empty pattern, which nothing matches, on the same input.
          hideLabel
          label={`${name}: value`}
          required={subject.kind === "number"}
          pattern={subject.kind === "number" ? String.raw`-?\d+(\.\d+)?` : undefined}
          value={typedOf(condition.value)}
          onChange={(typed) => onChange({ ...condition, value: literalOf(typed, subject.kind) })}
        />
      )}
      <IconButton icon="trash" label={`Remove: ${name}`} onClick={onRemove} />
    </div>
  );
}

interface RuleProps {
  label: string;
  hint: string;
  /** What happens when it cannot be judged. */
  otherwise: string;
  value: string | null | undefined;
  onChange: (rule: string | undefined) => void;
  subjects: Subject[];
  scope: RuleScope;
  terms: Terms;
}

function RuleField({ label, hint, otherwise, value, onChange, subjects, scope, terms }: RuleProps) {
  const text = value ?? "";
  const [writing, setWriting] = useState(false);
  // A half-typed number is no condition yet, and must not turn the menus into text.
  const [built, setBuilt] = useState<Conditions>();
  const conditions = built && textOf(built) === text ? built : conditionsOf(text);
  const menus = writing ? undefined : conditions;
  const review = useQuery(
    async () => (text ? reviewRule(text, scope, terms) : null),
    [text, toJson([scope.variables, terms.parameters])],
  ).value;
  function build(next: Conditions) {
    setBuilt(next);
    onChange(textOf(next) || undefined);
  }
  function write(rule: string) {
    setWriting(true);
    onChange(rule.trim() ? rule : undefined);
  }
  return (
    <fieldset class="field rule">
      <legend class="field-label">{label}</legend>
      <p class="hint">{hint}</p>
      {menus?.list.map((condition, at) => (
        <ConditionRow
          key={at}
          name={`${label}, condition ${at + 1}`}
          subjects={subjects}
          condition={condition}
          onChange={(next) => build({ ...menus, list: replaced(menus.list, at, next) })}
          onRemove={() => build({ ...menus, list: removed(menus.list, at) })}
        />
      ))}
      {!menus && (
        <TextField
          hideLabel
          mono
          label={`${label}: expression`}
          placeholder="arguments.amount > 100"
          value={text}
          onChange={write}
        />
      )}
      <div class="row wrap">
        {menus && menus.list.length > 1 && (
          <SelectField
            hideLabel
            label={`${label}: how many must hold`}
            value={menus.joiner}
            options={[
              ["or", "Any of these"],
              ["and", "All of these"],
            ]}
            onChange={(joiner) => build({ ...menus, joiner })}
          />
        )}
        {menus && (
          <Button
            small
            icon="plus"
            onClick={() => build({ ...menus, list: [...menus.list, conditionOn(subjects[0] as Subject)] })}
          >
            Add condition
          </Button>
        )}
        {conditions && (
          <Button small look="quiet" onClick={() => setWriting(!writing)}>
            {writing ? "Use menus" : "Write an expression"}
          </Button>
        )}
      </div>
      {review?.problem && <p class="field-error">{review.problem}</p>}
      {!!review?.undefined.length && (
        <Notice tone="warning">
          Nothing here defines <code>{review.undefined.join(", ")}</code>. Without a value, {otherwise}.
        </Notice>
      )}
      {!!review?.page_can_set.length && (
        <Notice tone="warning">
          The page can set <code>{review.page_can_set.join(", ")}</code>, so whoever controls the page can get past this
          rule. A sign-in claim or a locked variable cannot be set there.
        </Notice>
      )}
    </fieldset>
  );
}

const MAY_ALLOW = [
  ["", "If it only reads, or can be undone"],
  ["true", "Even if it cannot be undone"],
  ["false", "Never"],
] as const;

export function RuleFields({ terms, set, scope }: { terms: Terms; set: (patch: Terms) => void; scope: RuleScope }) {
  const app = /^command:([^/]+)/.exec(scope.tool)?.[1];
  const open = useQuery(async () => (app ? api("GET /apps") : []), [app]).value ?? [];
  const stateKeys = new Set(open.filter(({ name }) => name === app).flatMap(({ state }) => Object.keys(state)));
  const shared = { scope, terms, subjects: subjectsOf(scope.input, scope.variables, [...stateKeys]) };
  return (
    <>
      <RuleField
        {...shared}
        label="Ask only when"
        hint="Other calls then run with no card."
        otherwise="the call asks"
        value={terms.ask_when}
        onChange={(ask_when) => set({ ask_when })}
      />
      <RuleField
        {...shared}
        label="Refuse when"
        hint="Nobody can approve such a call."
        otherwise="the call is refused"
        value={terms.refuse_when}
        onChange={(refuse_when) => set({ refuse_when })}
      />
      <SelectField
        label="Offer “Allow for this conversation”"
        value={String(terms.may_allow ?? "")}
        options={MAY_ALLOW}
        onChange={(chosen) => set({ may_allow: chosen ? chosen === "true" : undefined })}
      />
    </>
  );
}
