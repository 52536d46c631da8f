/**
 * Serves a page's Tabwire apps through the extension, unless its hub lists them already.
 *
 * Each app gets a twin on the extension's link, which is given the same commands and state. The page's own connection
 * is left as it is: it may lead to the site's own hub, and its chat must go on saying what is true of it.
 */

import { type Adopt, type App, prepare } from "../app/app";
import { Observable } from "../chat/observable";
import type { Connection, Unsubscribe } from "../core/connection";
import { idleLink, liveLink } from "./link";
import { fromPage, toPage } from "./messages";

/** Whether the apps on one of the page's own connections need their twins. */
class Need extends Observable<{ needed: boolean }> {
  private app: string | undefined;
  private listed: boolean | undefined;
  private answered = true;

  constructor(private readonly own: Connection) {
    super({ needed: false });
    own.onStatus(() => this.decide());
    own.on("declared", ({ id }) => {
      if (this.listed) return;
      this.app = id;
      this.ask();
    });
    toPage.listen((message) => {
      if (message.kind === "wake" || (message.kind === "lost" && !this.answered)) this.ask();
      if (message.kind !== "answer" || message.app !== this.app) return;
      this.answered = true;
      this.listed = message.listed;
      this.decide();
    });
    this.decide();
  }

  private ask(): void {
    if (!this.app) return;
    this.answered = false;
    fromPage.send({ kind: "ask", app: this.app });
  }

  private decide(): void {
    const { status, away } = this.own;
    if (away) return;
    // An app that was listed and is offline will be back under the same id, and its pairings must wait for it.
    const needed = status === "refused" || this.listed === false || (status === "offline" && !this.listed);
    // Between coming online and the answer, things stay as they are.
    if (needed || this.listed) this.update({ needed });
  }
}

const needs = new WeakMap<Connection, Need>();

const both =
  (...stops: Unsubscribe[]): Unsubscribe =>
  () => {
    for (const stop of stops) stop();
  };

export const adopt: Adopt = ({ app, open }, options) => {
  const twin = prepare({ ...options, connection: idleLink(), webmcp: false });
  const { command, state, share, routes, beforeResult, close } = app;
  const held = new Set<Unsubscribe>();

  const sharing = (other: App["state"], key: string, onChange: (value: never) => void) => (value: unknown) => {
    other(key, value);
    onChange(value as never);
  };
  Object.assign(app, {
    command: (given) => both(command(given), twin.app.command(given)),
    routes: (given, navigate) => both(routes(given, navigate), twin.app.routes(given)),
    beforeResult: (wait) => both(beforeResult(wait), twin.app.beforeResult(wait)),
    share: (key, onChange) =>
      both(share(key, sharing(twin.app.state, key, onChange)), twin.app.share(key, sharing(state, key, onChange))),
    state(key, value) {
      state(key, value);
      twin.app.state(key, value);
    },
    close: () => both(...held, close, twin.app.close)(),
  } satisfies Partial<App>);

  function openTwin(own: Connection): Unsubscribe {
    const need = needs.get(own) ?? new Need(own);
    needs.set(own, need);
    let release: Unsubscribe | undefined;
    const follow = () => {
      if (need.state.needed) {
        liveLink();
        release ??= twin.open();
      } else {
        release?.();
        release = undefined;
      }
    };
    follow();
    const stop = both(
      need.subscribe(follow),
      () => release?.(),
      () => held.delete(stop),
    );
    held.add(stop);
    return stop;
  }

  return { app, open: () => (app.connection ? both(open(), openTwin(app.connection)) : open()) };
};
