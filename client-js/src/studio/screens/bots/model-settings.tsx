/** How a bot's model is asked, and which answers when it cannot. */

import type { Bot } from "../../api-types";
import { type Editor, ModelPicker, NumberField, Section, SelectField } from "../../kit";

const EFFORTS = [
  ["", "The model's own"],
  ["none", "None"],
  ["low", "Low"],
  ["medium", "Medium"],
  ["high", "High"],
  ["max", "Maximum"],
] as const;

export function ModelSettings({ draft, set, fault }: Editor<Bot>) {
  return (
    <Section title="Model settings">
      <div class="columns">
        <SelectField
          label="Effort"
          hint="More thinking is slower, and costs more."
          value={draft.effort ?? ""}
          options={EFFORTS}
          onChange={(effort) => set({ effort: effort || undefined })}
        />
        <NumberField
          label="Temperature"
          placeholder="The model's own"
          hint="0 to 2. Claude and most reasoning models ignore it."
          value={draft.temperature}
          error={fault("temperature")}
          onChange={(temperature) => set({ temperature })}
        />
      </div>
      <ModelPicker
        label="Fallback model"
        placeholder="None"
        hint="It answers when the bot's model is down, overloaded or out of credit."
        value={draft.fallback_model}
        error={fault("fallback_model")}
        onChange={(fallback_model) => set({ fallback_model })}
      />
    </Section>
  );
}
