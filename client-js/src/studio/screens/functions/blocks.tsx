/** The six kinds of block, and their fields. */

import { PencilRuler, Repeat, Sparkles, Split, SquareFunction, Variable } from "lucide-preact";
import type { Conditional, Loop, Path, UseLlm } from "../../api-types";
import { Bindings, Button, DefinitionPicker, Disclosure, IconButton, ModelPicker, removed, replaced } from "../../kit";
import { below, type Faults, NameField, schemaOf, TypeField } from "../objects/datatypes";
import { TemplateField, useVariables, ValueField } from "../objects/values";
import { CallFields, ToolFields } from "./calls";
import { type Kind, type Slot, Stack } from "./stack";

type Block = NonNullable<Path["blocks"]>[number];

const KINDS: Record<Block["block"], Kind<Block>> = {
  llm: { title: "Use LLM", icon: Sparkles, stem: "answer", blank: { block: "llm" } },
  action: { title: "Apply action", icon: PencilRuler, stem: "applied", blank: { block: "action" } },
  execute: { title: "Execute function", icon: SquareFunction, stem: "result", blank: { block: "execute" } },
  conditional: { title: "Conditional", icon: Split, stem: "chosen", blank: { block: "conditional", branches: [{}] } },
  loop: { title: "Loop", icon: Repeat, stem: "each", blank: { block: "loop" } },
  variable: { title: "Create variable", icon: Variable, stem: "value", blank: { block: "variable" } },
};

function summaryOf(block: Block): string {
  switch (block.block) {
    case "llm":
      return block.prompt ?? "";
    case "action":
      return block.action ?? "";
    case "execute":
      return block.tool ?? "";
    case "conditional":
      return (block.branches ?? []).map(({ when }) => `If ${when ?? "…"}`).join(" · ");
    case "loop":
      return `For each ${block.element ?? "element"} of ${block.over ?? "…"}`;
    case "variable":
      return block.output?.type ?? "string";
  }
}

function LlmFields({ item, set, fault, place }: Slot<UseLlm>) {
  const hint = "In each, say when to use it. Object edits are staged; commands and plugin calls are not.";
  return (
    <>
      <TemplateField
        label="Prompt"
        lines={5}
        place={place}
        value={item.prompt}
        error={fault("prompt")}
        onChange={(prompt) => set({ prompt })}
      />
      <ModelPicker value={item.model} onChange={(model) => set({ model: model || undefined })} />
      <TypeField
        label="Output type"
        value={item.output}
        error={fault("output")}
        onChange={(output) => set({ output })}
      />
      <Bindings
        hint={fault("tools") ?? hint}
        value={item.tools}
        variables={useVariables(place)}
        onChange={(tools) => set({ tools })}
      />
    </>
  );
}

function ConditionalFields({ item, set, fault, place }: Slot<Conditional>) {
  const { branches = [] } = item;
  const hint = "Leave both empty to take no action, beside branches that apply one.";
  return (
    <>
      {branches.map((branch, at) => {
        const change = (patch: object) => set({ branches: replaced(branches, at, { ...branch, ...patch }) });
        return (
          <fieldset key={at} class="flow-branch stack roomy" aria-label={`Branch ${at + 1}`}>
            <div class="flow-line">
              <TemplateField
                bare
                label={at ? "Else, when" : "When"}
                place={place}
                hint="Such as: total > 100 and status == 'open'"
                value={branch.when}
                error={fault("branches", at, "when")}
                onChange={(when) => change({ when })}
              />
              <div class="row flow-tail">
                <IconButton
                  icon="trash"
                  label={`Remove branch ${at + 1}`}
                  onClick={() => set({ branches: removed(branches, at) })}
                />
              </div>
            </div>
            <PathFields
              item={branch}
              set={change}
              hint={hint}
              fault={below(fault, "branches", at)}
              place={`${place}.branches.${at}`}
            />
          </fieldset>
        );
      })}
      <div class="row">
        <Button small icon="plus" onClick={() => set({ branches: [...branches, {}] })}>
          Add branch
        </Button>
      </div>
      <fieldset class="flow-branch stack roomy" aria-label="Otherwise">
        <p class="field-label">Otherwise</p>
        <PathFields
          item={item.otherwise ?? {}}
          set={(patch) => set({ otherwise: { ...item.otherwise, ...patch } })}
          hint={hint}
          fault={below(fault, "otherwise")}
          place={`${place}.otherwise`}
        />
      </fieldset>
    </>
  );
}

function LoopFields(slot: Slot<Loop>) {
  const { item, set, fault, place } = slot;
  const hint = "Elements run side by side if nothing in the loop writes, and in order otherwise.";
  return (
    <>
      <TemplateField
        bare
        label="List"
        place={place}
        hint={hint}
        value={item.over}
        error={fault("over")}
        onChange={(over) => set({ over })}
      />
      <div class="columns">
        <NameField
          label="Name of the element"
          value={item.element ?? "element"}
          error={fault("element")}
          onChange={(element) => set({ element })}
        />
        <NameField
          label="Name of the index"
          value={item.index ?? "index"}
          error={fault("index")}
          onChange={(index) => set({ index })}
        />
      </div>
      <div class="flow-branch stack roomy">
        <PathFields {...slot} fault={(...path) => (path.length ? fault(...path) : undefined)} />
      </div>
    </>
  );
}

function fieldsOf({ item, ...slot }: Slot<Block>) {
  const { set, fault, place } = slot;
  switch (item.block) {
    case "llm":
      return <LlmFields {...slot} item={item} />;
    case "conditional":
      return <ConditionalFields {...slot} item={item} />;
    case "loop":
      return <LoopFields {...slot} item={item} />;
    case "execute":
      return (
        <>
          <ToolFields {...slot} item={item} />
          <Disclosure class="hint" summary="Check its output">
            {() => (
              <TypeField
                label="Output type"
                value={item.output ?? { type: "any" }}
                onChange={(output) => set({ output: output.type === "any" ? undefined : output })}
              />
            )}
          </Disclosure>
        </>
      );
    case "action":
      return (
        <>
          <DefinitionPicker
            kind="action"
            label="Action"
            value={item.action}
            error={fault("action")}
            onChange={(action) => set({ action: action ?? "", arguments: {} })}
          />
          {item.action && <CallFields {...slot} item={item} tool={`action:${item.action}`} />}
        </>
      );
    case "variable":
      return (
        <>
          <TypeField label="Type" value={item.output} error={fault("output")} onChange={(output) => set({ output })} />
          <ValueField
            label="Value"
            place={place}
            schema={schemaOf(item.output ?? {})}
            value={item.value}
            error={fault("value")}
            onChange={(value) => set({ value })}
          />
        </>
      );
  }
}

/** A stack of blocks and what it gives. `place` is empty for the function's own. */
export function PathFields({ item, set, fault, place, hint }: Slot<Path> & { hint?: string }) {
  const within = (key: string) => (place ? `${place}.${key}` : key);
  const own: Faults = below(fault, "blocks");
  const ofPath = fault("result") ?? (place && !fault("when") && !own() ? fault() : undefined);
  return (
    <>
      <Stack<Block>
        noun="block"
        place={within("blocks")}
        value={item.blocks}
        onChange={(blocks) => set({ blocks })}
        fault={own}
        taken={useVariables(within("result"))}
        kinds={Object.values(KINDS)}
        kindOf={({ block }) => KINDS[block]}
        summaryOf={summaryOf}
        fields={fieldsOf}
      />
      <ValueField
        label="Result"
        place={within("result")}
        hint={`By default the last block's output. ${hint ?? ""}`}
        value={item.result}
        error={ofPath}
        onChange={(result) => set({ result })}
      />
    </>
  );
}
