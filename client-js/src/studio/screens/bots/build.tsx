/** A bot's settings. */

import type { Bot } from "../../api-types";
import {
  AvatarField,
  Bindings,
  type Editor,
  inOrder,
  ListField,
  ModelPicker,
  Section,
  Switch,
  TextField,
  useStudio,
} from "../../kit";
import { LanguageField } from "../../parts/language";
import { ModelSettings } from "./model-settings";
import { Variables } from "./variables";

function About({ draft, set, fault }: Editor<Bot>) {
  return (
    <div class="part">
      <div class="bot-identity">
        <AvatarField value={draft.avatar} error={fault("avatar")} onChange={(avatar) => set({ avatar })} />
        <TextField
          label="Title"
          placeholder={draft.name}
          value={draft.title}
          error={fault("title")}
          onChange={(title) => set({ title })}
        />
        <ModelPicker value={draft.model} error={fault("model")} onChange={(model) => set({ model })} />
      </div>
      <TextField
        label="Instructions"
        lines={5}
        placeholder="What it is for, and how it should behave"
        hint="Write {{ name }} to put in a variable's value."
        value={draft.instructions}
        error={fault("instructions")}
        onChange={(instructions) => set({ instructions })}
      />
    </div>
  );
}

function Tools({ draft, set }: Editor<Bot>) {
  return (
    <Bindings
      bot={draft}
      value={draft.bindings}
      variables={draft.variables}
      states={draft.states}
      appOrigins={draft.app_origins}
      onChange={(bindings) => set({ bindings })}
    />
  );
}

function Greeting({ draft, set, fault }: Editor<Bot>) {
  return (
    <Section title="Welcome" hint="What people see in an empty chat.">
      <TextField
        label="Description"
        value={draft.description}
        error={fault("description")}
        onChange={(description) => set({ description })}
      />
      <ListField
        label="Suggested prompts"
        item="prompt"
        placeholder="Show me Lisbon"
        values={draft.prompts}
        onChange={(prompts) => set({ prompts })}
      />
    </Section>
  );
}

function Replies({ draft, set }: Editor<Bot>) {
  return (
    <Section title="Replies">
      <Switch
        label="Suggest follow-ups"
        hint="After each reply, the model offers up to three things to say next. That takes one more request."
        checked={!!draft.suggestions}
        onChange={(suggestions) => set({ suggestions })}
      />
      <Switch
        label="Show reasoning"
        hint="People can unfold how the model reasoned, if it says. That may quote the instructions."
        checked={!!draft.show_reasoning}
        onChange={(show_reasoning) => set({ show_reasoning })}
      />
    </Section>
  );
}

function Conversations({ draft, set, fault }: Editor<Bot>) {
  return (
    <Section title="Conversations">
      <div class="columns">
        <LanguageField {...{ draft, set, fault }} hint="The code of the language that people will write in." />
        <TextField
          label="Retention"
          placeholder="The hub's (24h unless set)"
          suggestions={["1h", "24h", "7d", "30d"]}
          hint="A conversation is deleted after this long without activity."
          value={draft.retention}
          error={fault("retention")}
          onChange={(retention) => set({ retention: retention || undefined })}
        />
      </div>
      <ListField
        label="App origins"
        item="app origin"
        placeholder="https://map.example.com"
        hint="Its commands run only in apps on these origins. With none, on any that the hub allows."
        values={draft.app_origins}
        error={fault("app_origins")}
        onChange={(app_origins) => set({ app_origins })}
      />
    </Section>
  );
}

const SECTIONS = [
  { id: "about", order: 0, view: About },
  { id: "tools", order: 10, view: Tools },
  { id: "variables", order: 20, view: Variables },
  { id: "greeting", order: 30, view: Greeting },
  { id: "replies", order: 35, view: Replies },
  { id: "model", order: 37, view: ModelSettings },
  { id: "conversations", order: 40, view: Conversations },
];

export function Build(editor: Editor<Bot>) {
  const more = useStudio().contributions.flatMap(({ botSections }) => botSections ?? []);
  return inOrder([...SECTIONS, ...more]).map(({ id, view: View }) => <View key={id} {...editor} />);
}
