/** Activity: the audit trail, and usage. */

import { Activity } from "lucide-preact";
import { type Contribution, TabbedPage } from "../../kit";
import css from "./activity.css";
import { Calls } from "./calls";
import { Charts } from "./charts";
import { Readings } from "./readings";

const TABS = [
  { id: "calls", title: "Calls", view: Calls },
  { id: "usage", title: "Usage", view: Charts },
  { id: "readings", title: "Readings", view: Readings },
];

const view = ({ path: [tab] }: { path: string[] }) => (
  <TabbedPage
    path="activity"
    title="Activity"
    about="Who approved what, and how it ended. Arguments and results go when their conversation expires."
    tabs={TABS}
    tab={tab}
  />
);

export default {
  css,
  screens: [{ path: "activity", title: "Activity", icon: Activity, group: "Hub", order: 82, scope: "author", view }],
} satisfies Contribution;
