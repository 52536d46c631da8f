/** The mode and options of a message. The Studio sets a bot's defaults with the same form. */

import type { Choices, Options } from "../../protocol";
import { Checkbox, Field } from "../controls";
import { humanised } from "../schema";
import { type LabelKey, useT, type Words } from "../words";

const MODES = ["chat", "instruct", "prompt", "chain"] as const;
export const OPTION_NAMES = [
  "mode",
  "shots",
  "memories",
  "exchanges",
  "browse",
  "web_search",
  "depth",
  "learn",
] as const;

function Select(props: {
  label: string;
  hint?: string;
  value: string;
  choices: [value: string, words: string][];
  onChange: (value: string) => void;
}) {
  return (
    <Field label={props.label} hint={props.hint}>
      {(links) => (
        <select {...links} class="input" onChange={(event) => props.onChange(event.currentTarget.value)}>
          {props.choices.map(([value, words]) => (
            <option key={value} value={value} selected={value === props.value}>
              {words}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

interface FormProps {
  choices: Choices;
  /** Only what differs from the defaults. */
  value: Options;
  onChange: (value: Options) => void;
}

export function OptionsForm({
  choices: { options, defaults, prompts, chains, collections },
  value,
  onChange,
}: FormProps) {
  const t = useT();
  const now = { ...defaults, ...value };
  const may = (name: (typeof OPTION_NAMES)[number]) => options.includes(name);
  const set = (patch: Options) =>
    onChange(
      Object.fromEntries(
        Object.entries({ ...value, ...patch }).filter(
          ([name, each]) => each !== undefined && each !== defaults[name as keyof Options],
        ),
      ),
    );
  const count = (
    name: "shots" | "memories" | "depth" | "exchanges" | "collection",
    label: string,
    ...range: number[]
  ) => (
    <Field label={label}>
      {(links) => (
        <input
          {...links}
          class="input"
          type="number"
          min={range[0]}
          max={range[1]}
          // Not controlled, so that it can be empty on the way to another number.
          defaultValue={String(now[name])}
          onInput={({ currentTarget: input }) => input.value && input.validity.valid && set({ [name]: +input.value })}
          onBlur={({ currentTarget: input }) => {
            input.value = String(now[name]);
          }}
        />
      )}
    </Field>
  );
  const flag = (name: "browse" | "web_search" | "learn") =>
    may(name) && <Checkbox label={t(`options.${name}`)} checked={!!now[name]} onChange={(on) => set({ [name]: on })} />;
  // Prompt mode and Chain mode each need one of a list, which the option of the mode's own name holds.
  const lists = { prompt: prompts, chain: chains ?? [] };
  const needs = (mode: unknown) => (mode === "prompt" || mode === "chain" ? mode : undefined);
  const chosen = (kind: "prompt" | "chain") => lists[kind].find(({ name }) => name === now[kind]);
  const kind = needs(now.mode);
  const prompt = kind && chosen(kind);
  const modes = MODES.filter((mode) => lists[mode as "prompt"]?.length !== 0);
  function setMode(mode: string) {
    const next = needs(mode);
    const first = next && { [next]: (chosen(next) ?? lists[next][0])?.name };
    set({ mode: mode as Options["mode"], prompt: undefined, chain: undefined, inputs: undefined, ...first });
  }
  const inputs = { ...defaults.inputs, ...value.inputs };
  return (
    <>
      {may("mode") && (
        <Select
          label={t("options.mode")}
          hint={t(`mode.${now.mode ?? "chat"}_hint`)}
          value={now.mode ?? ""}
          choices={modes.map((mode) => [mode, t(`mode.${mode}`)])}
          onChange={setMode}
        />
      )}
      {kind && (
        <>
          <Select
            label={t(kind === "chain" ? "mode.chain" : "options.template")}
            hint={prompt?.description}
            value={now[kind] ?? ""}
            choices={lists[kind].map(({ name, title }) => [name, title])}
            onChange={(name) => set({ [kind]: name, inputs: undefined })}
          />
          {prompt?.inputs?.map(({ name, description, default: usual }) => (
            <Field key={name} label={humanised(name)} hint={description}>
              {(links) => (
                <input
                  {...links}
                  class="input"
                  placeholder={usual ?? t("form.required")}
                  value={inputs[name] ?? ""}
                  onInput={({ currentTarget: { value: text } }) => {
                    const { [name]: _, ...others } = value.inputs ?? {};
                    set({ inputs: text || defaults.inputs?.[name] ? { ...others, [name]: text } : others });
                  }}
                />
              )}
            </Field>
          ))}
        </>
      )}
      <div class="option-grid">
        {may("shots") && count("shots", t("options.shots"), 1, 5)}
        {may("memories") && count("memories", t("options.memories"), 0, 20)}
        {!collections && count("collection", t("options.collection"), 0, 9999)}
        {!!collections?.length && (
          <Select
            label={t("options.collection")}
            value={String(now.collection)}
            choices={[...new Set([0, defaults.collection, ...collections])].map((n) => [
              `${n}`,
              `${n || t("value.none")}`,
            ])}
            onChange={(number) => set({ collection: +number })}
          />
        )}
      </div>
      <div class="option-grid">
        {flag("browse")}
        {flag("web_search")}
        {flag("learn")}
        {may("exchanges") && (
          <Checkbox
            label={t("options.exchanges")}
            checked={now.exchanges !== "all"}
            onChange={(on) => set({ exchanges: on ? 5 : "all" })}
          />
        )}
      </div>
      <div class="option-grid">
        {may("depth") && now.web_search && count("depth", t("options.depth"), 1, 3)}
        {may("exchanges") && now.exchanges !== "all" && count("exchanges", t("options.exchanges_kept"), 0, 1000)}
      </div>
    </>
  );
}

/** What has been changed, in a few words. */
export function summaryOf(t: Words, { inputs: _, ...changed }: Options): string {
  return Object.entries(changed)
    .map(([name, value]) => {
      if (name === "mode") return t(`mode.${changed.mode ?? "chat"}`);
      if (name === "prompt" || name === "chain") return value;
      const label = t(`options.${name}${name === "exchanges" || name === "collection" ? "_short" : ""}` as LabelKey);
      if (value === true) return label;
      return `${label}: ${value === false ? t("options.off") : value === "all" ? t("options.all") : value}`;
    })
    .join(" · ");
}
