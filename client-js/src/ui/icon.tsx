/** Line icons on a 24-unit grid. They are bare paths, since an icon library would take 3 kB of the chat's 60. */

import type { ComponentType } from "preact";

const RING = "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0";

const PATHS = {
  alert: "M12 4 2.5 20h19zM12 10v4M12 17v.1",
  app: "M5 4h14a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2M3 9h18",
  apps: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM17 14v6M14 17h6",
  blocked: `${RING}M6 6l12 12`,
  bolt: "M13 3 5 14h6l-1 7 9-11h-6z",
  chat: "M6 4h12a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3h-6l-5 4v-4H6a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3",
  check: "m5 13 4.5 4.5L19 7",
  chevron: "m9 5 7 7-7 7",
  clip: "M20 11.5l-8 8a5 5 0 0 1-7-7l8.5-8.5a3.3 3.3 0 0 1 4.7 4.7L10 17a1.6 1.6 0 0 1-2.4-2.3L15 7.5",
  clock: `${RING}M12 7v5l3 2`,
  close: "M6 6l12 12M18 6 6 18",
  done: `${RING}M8 12.5l3 3 5-6`,
  eye: "M2 12c5-9 15-9 20 0-5 9-15 9-20 0M9.5 12a2.5 2.5 0 1 0 5 0a2.5 2.5 0 1 0-5 0",
  failed: `${RING}M9 9l6 6M15 9l-6 6`,
  info: `${RING}M12 11v5M12 8v.1`,
  link: "M9 7H7a5 5 0 0 0 0 10h2M15 7h2a5 5 0 0 1 0 10h-2M8 12h8",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  pencil: "M4 20l1-5L16 4l4 4L9 19zM13.5 6.5l4 4",
  plus: "M12 5v14M5 12h14",
  question: `${RING}M9.5 9.5a2.5 2.5 0 1 1 4 2c-1 .7-1.5 1-1.5 2M12 16.5v.1`,
  retry: "M20 5v5h-5M19.5 10A8 8 0 1 0 19 16",
  send: "M12 19V5M6 11l6-6 6 6",
  skipped: `${RING}M8 12h8`,
  sliders: "M4 8h9M17 8h3M15 5v6M4 16h3M11 16h9M9 13v6",
  spinner: "M12 3a9 9 0 1 0 9 9",
  stop: "M4 4h16v16H4z",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  undo: "M8 4 3 9l5 5M3 9h12a5.5 5.5 0 0 1 0 11h-4",
};

/** One of the shared icons by name, or a component such as one from lucide-preact. */
export type IconName = keyof typeof PATHS | ComponentType<{ class?: string }>;

export function Icon({ name: Shape }: { name: IconName }) {
  if (typeof Shape !== "string") return <Shape class="icon" />;
  return (
    <svg class="icon" data-icon={Shape} viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[Shape]} />
    </svg>
  );
}
