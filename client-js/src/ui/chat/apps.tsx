/** What a chat calls its apps, and which open ones are not among them. */

import type { AppInfo, AppRef, Member } from "../../protocol";

/** A member's title, with its label where the title alone would not tell it from another. */
export function nameIn(members: Member[], app: AppRef): string {
  const label = members.find(({ id }) => id === app.id)?.label;
  return label && members.some(({ id, title }) => id !== app.id && title === app.title)
    ? `${app.title} (${label})`
    : app.title;
}

export function outsiders(apps: AppInfo[] | undefined, members: Member[]): AppInfo[] {
  return apps?.filter((app) => !members.some(({ id }) => id === app.id)) ?? [];
}
