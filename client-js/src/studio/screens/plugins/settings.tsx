/** What holds for a whole plugin. */

import type { Plugin } from "../../api-types";
import { AvatarField, type Editor, Section, SelectField, TextField } from "../../kit";
import { LanguageField } from "../../parts/language";
import { Credentials } from "./credentials";
import { Pairs } from "./pairs";

const CALLING = [
  ["hub", "The hub calls the endpoint"],
  ["host", "Hand it to the host page or API caller"],
] as const;

interface ConfirmProps {
  /** What it means to leave it unset. */
  otherwise: string;
  value: boolean | null | undefined;
  onChange: (value: boolean | undefined) => void;
}

export function Confirm({ otherwise, value, onChange }: ConfirmProps) {
  return (
    <SelectField
      label="Confirm before running"
      options={[
        ["", otherwise],
        ["true", "Always"],
        ["false", "Never"],
      ]}
      value={String(value ?? "")}
      onChange={(choice) => onChange(choice ? choice === "true" : undefined)}
    />
  );
}

export function Settings(editor: Editor<Plugin>) {
  const { draft, set, fault } = editor;
  return (
    <>
      <Section title="About" hint="For people. It does not affect how methods are found.">
        <div class="plugin-lead">
          <AvatarField value={draft.avatar} error={fault("avatar")} onChange={(avatar) => set({ avatar })} />
          <TextField label="Title" value={draft.title} error={fault("title")} onChange={(title) => set({ title })} />
        </div>
        <TextField
          label="Introduction"
          lines={2}
          value={draft.description}
          error={fault("description")}
          onChange={(description) => set({ description })}
        />
      </Section>
      <Section title="Calling">
        <div class="columns">
          <SelectField
            label="Calling method"
            options={CALLING}
            value={draft.calling ?? "hub"}
            onChange={(calling) => set({ calling })}
          />
          <Confirm
            otherwise="For every method but a GET"
            value={draft.confirm}
            onChange={(confirm) => set({ confirm })}
          />
        </div>
        <TextField
          mono
          label="Base URL"
          placeholder="https://api.example.com/v1"
          hint="Optional. With one, an endpoint can be just a path."
          value={draft.base_url}
          error={fault("base_url")}
          onChange={(base_url) => set({ base_url })}
        />
      </Section>
      <Section title="Language">
        <div class="columns">
          <LanguageField {...editor} hint="Only a bot of this language can bind it." />
          <TextField
            label="Embedding model"
            placeholder="The default, for English"
            suggestions={["BAAI/bge-small-zh-v1.5", "openai:text-embedding-3-small"]}
            hint="One that fastembed loads, or openai:<model>."
            value={draft.embedding_model}
            error={fault("embedding_model")}
            onChange={(model) => set({ embedding_model: model.trim() || undefined })}
          />
        </div>
      </Section>
      <Credentials {...editor} />
      <Section title="Headers" hint="Sent with every request, and exported with the plugin.">
        <Pairs
          noun="header"
          value={draft.headers ?? {}}
          fault={(name) => fault("headers", name)}
          onChange={(headers) => set({ headers })}
        />
      </Section>
    </>
  );
}
