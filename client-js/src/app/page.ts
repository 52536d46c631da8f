/** Routes the hub's frames to the apps on one connection. */

import { APPS } from "../core/apps";
import type { Connection } from "../core/client";
import type { CardFrame, Cards } from "./cards";
import { whenLoaded } from "./on-demand";
import { Registry } from "./registry";
import { Runner } from "./runner";

function serve(connection: Connection): (name: string) => Registry {
  const apps = new Map<string, Registry>();
  const appNamed = (name: string) => {
    const app = apps.get(name) ?? new Registry(connection, name);
    apps.set(name, app);
    return app;
  };
  let cards: Cards | undefined;
  let loading: Promise<typeof import("./cards")> | undefined;
  const forCard = (frame: CardFrame) => {
    const { load } = connection;
    // One promise, so that frames are handled in the order that they came.
    loading ??= import("./cards");
    whenLoaded(loading, (part) => {
      cards ??= part.serveCards(connection, appNamed);
      return load === connection.load ? cards.hear(frame) : undefined;
    });
  };
  for (const type of ["prepare", "preview", "preview_end"] as const) connection.on(type, forCard);
  const runner = new Runner(connection, appNamed, (invoke) => cards?.preparedFor(invoke));
  connection.on("welcome", () => {
    // Send state first, so that the hub has it when it reads the results.
    for (const app of apps.values()) app.flush();
    runner.resend();
  });
  connection.on("shared", (frame) => appNamed(frame.app).receive(frame));
  connection.on("declared", ({ app, problems }) => {
    for (const { command, reason } of problems) appNamed(app).setAside(command, reason);
  });
  if (globalThis.document?.head) {
    connection.on("flash", ({ app }) => whenLoaded(import("./flash"), ({ flash }) => flash(appNamed(app).title)));
    let { title } = document;
    new MutationObserver(() => {
      if (title !== document.title) for (const app of apps.values()) app.changed();
      title = document.title;
    }).observe(document.head, { subtree: true, childList: true, characterData: true });
  }
  return appNamed;
}

export function registryOf(connection: Connection & { [APPS]?: (name: string) => Registry }, name: string): Registry {
  connection[APPS] ??= serve(connection);
  return connection[APPS](name);
}
