/** Feedback: what people think of a bot's replies, and which tools' calls they turn down. */

import { ThumbsUp } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, type Contribution, go, Page, SelectField, useQuery } from "../../kit";
import css from "./feedback.css";
import { RatingList } from "./ratings";
import { ToolRates } from "./tool-rates";

/** No bot can have this name. */
const BUILT_IN = "*";
const PERIODS = [7, 30, 90].map((days) => [String(days), `Last ${days} days`] as const);

function Report({ bot, days = 30 }: { bot: string; days?: number }) {
  return (
    <>
      <ToolRates bot={bot} days={days} />
      <RatingList key={bot} bot={bot} />
    </>
  );
}

function FeedbackScreen({ path: [asked] }: { path: string[] }) {
  const [days, setDays] = useState("30");
  const bots = useQuery(() => api("GET /definitions/{kind}", { kind: "bot" }), []).value;
  const names = bots?.map(({ draft }) => String(draft.name)) ?? [];
  const bot = asked ?? names[0] ?? BUILT_IN;
  return (
    <Page title="Feedback" about="What people think of each bot's replies. It is kept for as long as Activity is.">
      <div class="row wrap">
        <SelectField
          label="Bot"
          options={[...names.map((name) => [name, name] as const), [BUILT_IN, "Built-in"]]}
          value={bot}
          onChange={(name) => go("feedback", name)}
        />
        <SelectField label="Count" options={PERIODS} value={days} onChange={setDays} />
      </div>
      {bots && <Report bot={bot === BUILT_IN ? "" : bot} days={Number(days)} />}
    </Page>
  );
}

export default {
  css,
  screens: [{ path: "feedback", title: "Feedback", icon: ThumbsUp, group: "Hub", order: 81, view: FeedbackScreen }],
  botTabs: [{ id: "feedback", title: "Feedback", order: 95, view: ({ draft }) => <Report bot={draft.name} /> }],
} satisfies Contribution;
