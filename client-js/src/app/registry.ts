/** The commands and state of one app in a page. It sends each change to the hub. */

import type { Connection } from "../core/client";
import { messageOf } from "../core/errors";
import { same, serialise } from "../core/json";
import type { Unsubscribe } from "../core/listeners";
import type { Declaration, Declare, Route, Shared } from "../protocol";
import { type Command, declarationOf, standardOf } from "./command";
import { whenLoaded } from "./on-demand";
import type { AppRoute } from "./routes";
import { State } from "./state";
import { pageTitle } from "./title";
import { ownerOf, Undos } from "./undos";

/** The fraction of a frame that state may take. An app's first frame holds both its state and its commands. */
const STATE_SHARE = 0.75;
const TITLE_CHARS = 500;

export interface Holder {
  title: string;
  allow: readonly string[];
}

interface Registration {
  command: Command;
  declaration: Declaration;
  bytes: number;
}

export class Registry {
  readonly state = new State((problem) => this.warn(problem));
  readonly undos = new Undos(this);
  /** Waited for after each handler, so that a framework can render first. */
  readonly settlers = new Set<{ wait: () => unknown }>();
  /** One for each `connect` with this name. The app is open while there is at least one. */
  private readonly holders = new Set<Holder>();
  private readonly registrations = new Set<Registration>();
  private readonly sharedKeys = new Set<{ key: string; onChange: (value: unknown) => void }>();
  private readonly routeLists = new Set<{ routes: Route[] }>();
  private readonly warned = new Set<string>();
  /** The last declaration that was sent on the present socket. */
  private declared: Declare | undefined;
  private redeclare = false;
  private commandsChanged = false;
  private scheduled = false;
  /** The shared key whose listeners are running. Their writes to that key are ignored, to avoid a loop. */
  private receiving: string | undefined;

  constructor(
    private readonly connection: Connection,
    readonly name: string,
  ) {
    connection.onStatus(() => {
      this.declared = undefined;
      this.changed();
    });
  }

  get open(): boolean {
    return this.holders.size > 0;
  }

  get title(): string {
    return [...this.holders].at(-1)?.title ?? this.name;
  }

  hold(holder: Holder): Unsubscribe {
    return this.keep(this.holders, holder);
  }

  /** An invalid command is skipped with a warning. It never throws into the host page. */
  register(command: Command): Unsubscribe {
    try {
      const { value, bytes } = serialise(declarationOf(command), this.connection.valueBytes);
      const input = command.input as { type?: unknown } | undefined;
      if (input ? !input.type && !standardOf(input) : /schema|parameters/i.test(Object.keys(command).join())) {
        whenLoaded(import("./slips"), ({ warnOfSlip }) => warnOfSlip(command, this));
      }
      return this.keep(this.registrations, { command, declaration: value as Declaration, bytes });
    } catch (error) {
      this.setAside(command?.name, messageOf(error));
      return () => {};
    }
  }

  share(key: string, onChange: (value: unknown) => void): Unsubscribe {
    return this.keep(this.sharedKeys, { key, onChange });
  }

  describe(routes: readonly AppRoute[]): Unsubscribe {
    return this.keep(this.routeLists, { routes: serialise(routes, this.connection.valueBytes).value as Route[] });
  }

  command(name: string): Command | undefined {
    return this.open ? this.latest().get(name)?.command : undefined;
  }

  publish(key: string, value: unknown): void {
    if (key === this.receiving) return;
    this.state.set(String(key), value);
    this.schedule();
  }

  receive(frame: Shared): void {
    this.flush();
    if (!this.state.take(frame)) return;
    this.receiving = frame.key;
    try {
      for (const { key, onChange } of [...this.sharedKeys]) if (key === frame.key) onChange(frame.value ?? null);
    } finally {
      this.receiving = undefined;
    }
  }

  /** Something in the declaration may have changed. */
  changed(): void {
    this.redeclare = this.commandsChanged = true;
    this.schedule();
  }

  /** Sends what has changed. Many changes in a row make one frame, and changes that cancel out make none. */
  flush(): void {
    const { connection, name: app, state, declared } = this;
    const changes = state.commit(connection.valueBytes * STATE_SHARE);
    if (connection.status !== "online") return;
    if (!this.open) {
      if (declared) connection.send({ type: "retire", app });
      this.declared = undefined;
      return;
    }
    if (declared && changes) connection.send({ type: "publish", app, ...changes });
    if (declared && !this.redeclare) return;
    this.redeclare = false;
    this.declared = this.declaration();
    if (same(this.declared, declared)) return;
    connection.send({ ...this.declared, rev: state.rev, state: declared ? undefined : state.values() });
  }

  /** An undo is offered only while its command is. */
  recheckUndos(): void {
    const owners = [...this.registrations].map(({ command }) => ownerOf(command));
    this.undos.withdraw(this.undos.writes.filter(({ owner }) => !this.open || !owners.includes(owner)));
  }

  setAside(command: string, reason: string): void {
    this.warn(`Command "${command}" is set aside. ${reason}`);
  }

  warn(problem: string): void {
    if (!this.warned.has(problem)) console.warn(`Tabwire (${this.name}): ${problem}`);
    this.warned.add(problem);
  }

  private declaration(): Declare {
    let room = this.connection.valueBytes * (1 - STATE_SHARE);
    const commands: Declaration[] = [];
    for (const { declaration, bytes } of this.latest().values()) {
      if (bytes > room) {
        this.setAside(declaration.name, "The app's declarations are too large. Shorten this one's schema.");
      } else {
        room -= bytes;
        commands.push(declaration);
      }
    }
    return {
      type: "declare",
      app: this.name,
      title: this.title.slice(0, TITLE_CHARS),
      page_title: pageTitle().slice(0, TITLE_CHARS),
      allow: [...new Set([...this.holders].flatMap((holder) => holder.allow))],
      shares: [...new Set([...this.sharedKeys].map((share) => share.key))].sort(),
      commands,
      routes: this.routeLists.size ? [...this.routeLists].flatMap(({ routes }) => routes) : undefined,
      withdrawn_undos: this.undos.withdrawn,
    };
  }

  /** Of several registrations of a name, the latest wins. */
  private latest(): Map<string, Registration> {
    return new Map([...this.registrations].map((registration) => [registration.declaration.name, registration]));
  }

  private keep<Item>(items: Set<Item>, item: Item): Unsubscribe {
    items.add(item);
    this.changed();
    return () => {
      if (!items.delete(item)) return;
      // Not at once, since a command may be withdrawn only to be declared anew.
      queueMicrotask(() => this.recheckUndos());
      this.changed();
    };
  }

  /** A microtask, because a hidden tab's timers may fire only once a minute. */
  private schedule(): void {
    if (this.scheduled) return;
    this.scheduled = true;
    queueMicrotask(() => {
      this.scheduled = false;
      this.flush();
      if (this.commandsChanged) this.connection.commandChanges.tell();
      this.commandsChanged = false;
    });
  }
}
