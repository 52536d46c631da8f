/** Chains and macros: a list of steps, with a pane that runs all or some of them. */

import { Workflow } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Schema } from "../../../ui/schema";
import type { Chain, Prompt, RunOptions, Step } from "../../api-types";
import {
  api,
  type Contribution,
  Disclosure,
  definitionScreen,
  type Editor,
  Identity,
  SchemaField,
  Section,
  SelectField,
  Switch,
  useQuery,
} from "../../kit";
import { RunPane } from "../functions/run-pane";
import { Stack } from "../functions/stack";
import { Usage } from "../functions/usage";
import { below, TypedList } from "../objects/datatypes";
import { References, useDrafts, useReferences } from "../objects/values";
import { BotPicker, KINDS, kindOf, stepFields, templateInputs } from "./steps";

function Build(editor: Editor<Chain>) {
  const { draft, set, fault } = editor;
  return (
    <References.Provider value={useReferences("chain", editor)}>
      <Section title="Steps" hint="They run in order. Each can use the inputs and the outputs of the steps before it.">
        <Stack<Step>
          noun="step"
          place="blocks"
          value={draft.steps}
          onChange={(steps) => set({ steps })}
          fault={below(fault, "steps")}
          taken={draft.inputs ?? []}
          kinds={Object.values(KINDS)}
          kindOf={kindOf}
          summaryOf={({ text, prompt, tool }) => text ?? prompt ?? tool ?? ""}
          fields={stepFields}
        />
      </Section>
      <Section
        title="Inputs"
        hint={
          draft.macro
            ? "The arguments of the turn that it was saved from."
            : "Every chain has user_input. Add more here."
        }
      >
        <TypedList
          noun="input"
          value={draft.inputs}
          fault={below(fault, "inputs")}
          onChange={(inputs) => set({ inputs })}
          onRename={(old, name) => editor.renamePart("parameter", old, name)}
        />
      </Section>
      <Identity {...editor} />
    </References.Provider>
  );
}

function TryIt(editor: Editor<Chain>) {
  const { steps = [], inputs = [], macro } = editor.draft;
  const [chosen, setChosen] = useState<Partial<RunOptions>>({});
  const [part, setPart] = useState("");
  const set = (patch: Partial<RunOptions>) => setChosen({ ...chosen, ...patch });
  const implied =
    macro || inputs.some(({ name }) => name === "user_input")
      ? []
      : [{ name: "user_input", title: "Input", optional: true }];
  const parts = (way: string, words: string) =>
    steps.map(({ name }, at) => [`${way} ${name}`, `${words} ${at + 1}: ${name}`] as const);
  function options(last?: string) {
    const [way, name] = part.split(" ");
    return way ? { ...chosen, [way]: name, reuse: last } : chosen;
  }
  const prompts = useDrafts<Prompt>("prompt");
  const tools = useQuery(() => api("GET /tools"), []).value ?? [];
  function override(step: Step) {
    const { name } = step;
    const input: Schema = step.declared?.input ?? tools.find(({ ref }) => ref === step.tool)?.input ?? {};
    const properties = {
      ...Object.fromEntries(Object.keys(step.arguments ?? {}).map((key) => [key, {}])),
      ...Object.fromEntries(templateInputs(prompts, step).map(({ name }) => [name, { type: "string" }])),
      ...input.properties,
    };
    if (!Object.keys(properties).length) return null;
    const schema = { ...input, type: "object", properties, required: [], additionalProperties: false };
    const change = (value: unknown) => set({ arguments: { ...chosen.arguments, [name]: (value ?? {}) as never } });
    return (
      <SchemaField
        key={name}
        label={`Arguments of ${name}`}
        schema={schema}
        value={chosen.arguments?.[name] ?? {}}
        onChange={change}
      />
    );
  }
  const more = () => (
    <div class="stack roomy">
      <BotPicker
        label="Bot for every step"
        none="Each step's own"
        value={chosen.bot}
        onChange={(bot) => set({ bot })}
      />
      {steps.map(override)}
    </div>
  );
  return (
    <RunPane kind="chain" editor={editor} inputs={[...implied, ...inputs]} options={options}>
      <SelectField
        label="Steps to run"
        hint={part && "The steps before it keep their outputs from the last run."}
        options={[["", "All"], ...parts("start", "From"), ...parts("step", "Only")]}
        value={part}
        onChange={setPart}
      />
      <Switch
        label="Show all responses"
        checked={chosen.all_responses}
        onChange={(all_responses) => set({ all_responses })}
      />
      <Disclosure class="hint" summary="Override the bot or an argument">
        {more}
      </Disclosure>
    </RunPane>
  );
}

export default {
  screens: [
    definitionScreen<Chain>({
      kind: "chain",
      renamable: true,
      path: "chains",
      title: "Chains",
      noun: "chain",
      icon: Workflow,
      order: 55,
      about: "Prompts, tools and other chains, one after another. Macros that people save from a chat are here too.",
      tabs: [
        { id: "build", title: "Build", view: Build },
        { id: "usage", title: "Usage", view: Usage },
      ],
      aside: TryIt,
    }),
  ],
} satisfies Contribution;
