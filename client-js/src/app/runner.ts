/** Runs a page's calls: each at most once, in order within its app, with its result kept until the hub has it. */

import type { Connection } from "../core/client";
import { messageOf } from "../core/errors";
import type { Ack, Cancel, Invoke, Result } from "../protocol";
import { argumentsFor, type CallContext, type Untyped } from "./command";
import { navigationApi, watchNavigation, watchRouter } from "./navigation";
import type { Registry } from "./registry";
import { resultOf } from "./result";
import type { UndoStep } from "./undos";

/** Far more than can be in flight, and a call that is older than these has long expired. */
const CALLS_REMEMBERED = 20_000;
const MESSAGE_CHARS = 10_000;

type Outcome = Omit<Result, "type" | "call" | "attempt">;

/** What the page knows of a call. */
interface Entry {
  call: string;
  attempt: number;
  started?: boolean;
  outcome?: Outcome;
  /** Until it ends. */
  job?: Job;
}

interface Job {
  entry: Entry;
  invoke: Invoke;
  app: Registry;
  /** The app's count of shared changes when the call arrived. */
  taken: number;
  controller: AbortController;
  /** Set on reaching the head of its queue. */
  deadline?: number;
  timer?: ReturnType<typeof setTimeout>;
  /** What its handler gets. */
  args?: Untyped;
  /** For an undo: why it cannot start now. */
  undoRefusal?: () => Outcome | undefined;
  /** What its handler came to, while the result waits for a router or a render. */
  outcome?: Outcome;
}

const notRun = (message: string): Outcome => ({ status: "not_run", message });

const settled = (app: Registry) => Promise.allSettled([...app.settlers].map(async ({ wait }) => wait()));

function trim(map: Map<string, unknown>, size: number): void {
  if (map.size > size) map.delete(map.keys().next().value as string);
}

export class Runner {
  private readonly entries = new Map<string, Entry>();
  private readonly unacknowledged = new Set<Entry>();
  /** The first job in a queue is the one that runs. */
  private readonly queues = new Map<Registry, Set<Job>>();

  constructor(
    private readonly connection: Connection,
    private readonly appNamed: (name: string) => Registry,
    /** The arguments that were worked out for a call's card, if they still hold. */
    private readonly preparedFor: (invoke: Invoke) => Untyped | undefined,
  ) {
    connection.on("invoke", (invoke) => this.accept(invoke));
    connection.on("cancel", (cancel) => this.cancel(cancel));
    connection.on("ack", (ack) => this.acknowledge(ack));
    connection.onLeave(() => this.leave());
    connection.onUserChange(() => this.forget());
  }

  resend(): void {
    for (const entry of this.unacknowledged) this.report(entry);
  }

  private accept(invoke: Invoke): void {
    const known = this.entries.get(invoke.call);
    if (known && (known.started || invoke.attempt <= known.attempt)) {
      known.attempt = Math.max(known.attempt, invoke.attempt);
      if (known.outcome) this.report(known);
      return;
    }
    const app = this.appNamed(invoke.app);
    const entry = this.enter(invoke);
    entry.job = { entry, invoke, app, taken: app.state.taken, controller: new AbortController() };
    this.queues.set(app, (this.queues.get(app) ?? new Set<Job>()).add(entry.job));
    this.advance(app);
  }

  /** A new attempt takes the place of one that has not started. */
  private enter({ call, attempt }: Invoke | Cancel): Entry {
    const earlier = this.entries.get(call);
    if (earlier) {
      this.end(earlier, notRun("A later attempt took its place."));
      this.unacknowledged.delete(earlier);
    }
    const entry = { call, attempt };
    this.entries.set(call, entry);
    trim(this.entries, CALLS_REMEMBERED);
    return entry;
  }

  private cancel(cancel: Cancel): void {
    let entry = this.entries.get(cancel.call);
    // A cancel that overtakes its invoke must keep that from starting.
    if (!entry || (!entry.started && cancel.attempt > entry.attempt)) entry = this.enter(cancel);
    if (cancel.attempt < entry.attempt) return;
    if (entry.outcome) this.report(entry);
    else this.abort(entry, "AbortError", "The call was stopped.");
  }

  private acknowledge({ call, attempt }: Ack): void {
    const entry = this.entries.get(call);
    if (entry?.attempt !== attempt || !this.unacknowledged.delete(entry) || !entry.started) return;
    entry.outcome = { status: "unknown", message: "It has already run, and the page no longer has its result." };
  }

  /** All that can be said as a page goes: what waits will never start, and what runs may not finish. */
  private leave(): void {
    const jobs = [...this.queues.values()].flatMap((queue) => [...queue]);
    for (const { entry, controller, outcome } of jobs) {
      const message = `The page was closed or left ${entry.started ? "while the command ran" : "before it started"}.`;
      this.end(entry, { status: entry.started ? "unknown" : "not_run", message, ...outcome, navigating: true });
      controller.abort(new DOMException(message, "AbortError"));
    }
  }

  /** The last user's calls are aborted, and their results and undo steps are dropped. */
  private forget(): void {
    for (const { job } of this.entries.values()) if (job) job.outcome = undefined;
    this.leave();
    for (const kept of [this.entries, this.unacknowledged]) kept.clear();
    for (const app of this.queues.keys()) app.undos.clear();
  }

  private advance(app: Registry): void {
    const [job] = this.queues.get(app) ?? [];
    if (!job) return;
    const expire = () => this.abort(job.entry, "TimeoutError", `It took over ${job.invoke.timeout} ms.`);
    if (job.deadline === undefined) {
      job.deadline = Date.now() + job.invoke.timeout;
      // The hub's cancel is what ends a call on time. This timer, which a hidden tab delays, is for a lost hub.
      job.timer = setTimeout(expire, job.invoke.timeout);
      void this.run(job);
    } else if (Date.now() >= job.deadline) expire();
  }

  private async run(job: Job): Promise<void> {
    const { entry, invoke, app, controller } = job;
    const steps: UndoStep[] = [];
    const call: CallContext = {
      id: invoke.call,
      signal: controller.signal,
      shown: invoke.prepared,
      undo: (takeBack, basis) => void steps.push({ ...basis, takeBack }),
    };
    let start: () => unknown;
    let refusal: Outcome | undefined;
    try {
      start = await this.prepare(job, call);
      await this.connection.userSettled();
      if (entry.outcome) return;
      // Nothing is awaited between these checks and the handler.
      refusal = this.refusal(job);
    } catch (error) {
      return this.end(entry, { status: "error", message: messageOf(error) });
    }
    if (refusal) return this.end(entry, refusal);
    entry.started = true;
    const { userChanges } = this.connection;
    const watch = new AbortController();
    const command = invoke.undo ? undefined : app.command(invoke.command);
    const ended = command && app.undos.track(invoke.call, command, steps);
    const navigating = watchNavigation(watch.signal);
    const url = globalThis.location?.href;
    const routeChange = watchRouter();
    const navigates = command?.navigates;
    let outcome: Outcome;
    try {
      outcome = { status: "ok", ...(await resultOf(await start(), this.connection.valueBytes)) };
    } catch (error) {
      // A write that was broken off, such as an aborted POST, may have taken effect all the same.
      const brokenOff = call.signal.aborted && !app.command(invoke.command)?.readOnly;
      outcome = { status: brokenOff ? "unknown" : "error", message: messageOf(error) };
      if (!call.signal.aborted) console.error(`Tabwire (${app.name}): ${invoke.command} threw.`, error);
    }
    job.outcome = outcome;
    if (outcome.status === "ok" && (navigates || navigationApi()?.transition)) {
      const stop = () => call.signal.aborted || navigating();
      // The handler has run, so its result goes out even if this cannot be fetched.
      await import("./url-change").then((part) => part.urlChanged(url, stop), console.warn);
    }
    await settled(app);
    watch.abort();
    if (this.connection.userChanges !== userChanges) return;
    const undo = steps.length > 0;
    ended?.();
    this.end(entry, { ...outcome, undo, navigating: navigating(), route: routeChange() });
  }

  private async prepare(job: Job, call: CallContext): Promise<() => unknown> {
    const { invoke, app } = job;
    const { undo } = invoke;
    if (undo) {
      const undoing = await import("./undoing");
      job.undoRefusal = () => undoing.refusal(app, undo, invoke, this.connection.valueBytes);
      return () => undoing.undo(app.undos, undo, () => settled(app));
    }
    const command = app.command(invoke.command);
    // A prepared call is validated again too, since a refinement may have another answer by now.
    job.args = command
      ? await argumentsFor(
          command,
          invoke.prepared ? structuredClone(invoke.arguments) : invoke.arguments,
          invoke.files && this.connection,
        )
      : invoke.arguments;
    return () => app.command(invoke.command)?.run(job.args as Untyped, call);
  }

  private refusal(job: Job): Outcome | undefined {
    const { invoke, app, taken } = job;
    app.flush();
    const command = app.command(invoke.command);
    if (invoke.undo) {
      const refusal = job.undoRefusal?.();
      if (refusal) return refusal;
    } else if (!command) {
      return notRun(`The app no longer offers ${invoke.command}.`);
    } else if (
      (invoke.read_only && !command.readOnly) ||
      (invoke.seen !== undefined && app.state.changedSince(command.dependsOn ?? [], invoke.seen, taken))
    ) {
      return { status: "stale" };
    }
    if (this.connection.clock.now() > invoke.expires) return notRun("The tab was asleep or busy until too late.");
    if (invoke.prepared) job.args = this.preparedFor(invoke);
    if (invoke.prepared && !job.args) return { status: "stale" };
  }

  /** A handler that has started may still answer, but its app no longer waits for it. */
  private abort(entry: Entry, name: string, message: string): void {
    entry.job?.controller.abort(new DOMException(message, name));
    if (entry.started) this.release(entry);
    else this.end(entry, notRun(message));
  }

  /** The first outcome stands. */
  private end(entry: Entry, outcome: Outcome): void {
    if (entry.outcome) return;
    entry.outcome = { ...outcome, message: outcome.message?.slice(0, MESSAGE_CHARS) };
    entry.job?.app.flush();
    this.report(entry);
    this.release(entry);
    entry.job = undefined;
  }

  private release({ job }: Entry): void {
    if (!job || !this.queues.get(job.app)?.delete(job)) return;
    clearTimeout(job.timer);
    this.advance(job.app);
  }

  private report(entry: Entry): void {
    const { call, attempt, outcome } = entry;
    this.unacknowledged.add(entry);
    if (outcome) this.connection.send({ type: "result", call, attempt, ...outcome });
  }
}
