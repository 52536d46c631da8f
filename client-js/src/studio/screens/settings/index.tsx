/** Settings: a tab for each that is contributed. */

import { Settings } from "lucide-preact";
import { type Contribution, inOrder, TabbedPage, useStudio } from "../../kit";
import { Models } from "./models";
import { Roles } from "./roles";
import { Secrets } from "./secrets";
import { Tokens } from "./tokens";
import { UserData } from "./user-data";

function SettingsScreen({ path: [tab] }: { path: string[] }) {
  const tabs = inOrder(useStudio().contributions.flatMap(({ settings }) => settings ?? []));
  return <TabbedPage path="settings" title="Settings" about="These hold for the whole hub." tabs={tabs} tab={tab} />;
}

export default {
  screens: [
    {
      path: "settings",
      title: "Settings",
      icon: Settings,
      group: "Hub",
      order: 90,
      scope: "admin",
      view: SettingsScreen,
    },
  ],
  settings: [
    { id: "models", title: "Models", order: 10, view: Models },
    { id: "tokens", title: "Tokens", order: 20, view: Tokens },
    { id: "secrets", title: "Secrets", order: 30, view: Secrets },
    { id: "roles", title: "Roles", order: 35, view: Roles },
    { id: "user-data", title: "User data", order: 70, view: UserData },
  ],
} satisfies Contribution;
