/** `<tabwire-metric>`: one figure from another app, out of its state or from a command that only reads. */

import { useLayoutEffect, useState } from "preact/hooks";
import { callCommand } from "../core/calls";
import type { Connection } from "../core/connection";
import { toJson } from "../core/numbers";
import { observe } from "../core/observe";
import { IconButton } from "../ui/controls";
import { useLoaded } from "../ui/hooks";
import { type Fields, isRecord } from "../ui/schema";
import { useInbox } from "../ui/started-chat";
import { wordIn } from "../ui/value-text";
import { Value } from "../ui/values";
import { useT } from "../ui/words";
import { argumentsFrom, OwnCards, outcomeOf } from "./direct-call";

type Settings = Partial<Record<"label" | "app" | "stateKey" | "command" | "json" | "bot" | "path" | "unit", string>>;

function Figure({ value }: { value: unknown }) {
  const t = useT();
  if (isRecord(value)) return <Value value={value} />;
  const shown = Array.isArray(value) ? value.length : (value ?? "–");
  return (
    <span class="figure">
      {typeof shown === "number" ? shown.toLocaleString(t.locale, { maximumSignificantDigits: 12 }) : wordIn(t, shown)}
    </span>
  );
}

export function Metric({
  connection,
  label,
  app,
  stateKey,
  command,
  json,
  bot,
  path,
  unit,
}: Settings & { connection: Connection; app: string }) {
  const t = useT();
  const { status, apps } = useInbox(connection);
  const [observed, setObserved] = useState<{ value?: unknown; online?: boolean }>({});
  const [refreshes, setRefreshes] = useState(0);
  const online = status === "online";
  const open = apps?.find(({ name, id }) => name === app || id === app);

  useLayoutEffect(() => {
    if (stateKey) return observe(connection, app, stateKey, (value, online) => setObserved({ value, online }));
  }, [connection, app, stateKey]);

  async function read(id: string, name: string): Promise<unknown> {
    // This runs with no click, so it must not be able to change anything.
    const { declarations } = await connection.request({ type: "describe", app: id });
    if (!declarations.some((declared) => declared.name === name && declared.read_only)) {
      throw new TypeError(`${app} has no command ${name} that is declared readOnly.`);
    }
    const ended = await callCommand(connection, { app: id, command: name, bot, arguments: argumentsFrom(json) });
    if (ended.status !== "ok") throw new Error(outcomeOf(t, ended));
    return ended.result;
  }
  const ready = online && open && command && (!stateKey || observed.online);
  const result = useLoaded(
    () => (ready ? read(open.id, command) : undefined),
    [!!ready, open?.load, open?.commands, command, json, bot, refreshes, command && toJson(observed.value)],
  );

  const whole = command ? result.value : observed.value;
  const value = (path?.split(".") ?? []).reduce((part, name) => (part as Fields | undefined)?.[name], whole);
  const away =
    status === "connecting" || (online && !apps)
      ? undefined
      : !online
        ? t("header.refused")
        : !open
          ? t("metric.open_app", { app })
          : undefined;
  const note = away ?? result.error;
  return (
    <div class="stack">
      <div class="metric">
        <div class="row">
          <span class="caption grow">{label ?? stateKey ?? command}</span>
          {command && (
            <IconButton small icon="retry" label={t("action.refresh")} onClick={() => setRefreshes(refreshes + 1)} />
          )}
        </div>
        <div role="status">
          <Figure value={note ? undefined : value} /> {unit && <span class="muted">{unit}</span>}
        </div>
        {note && <p class="hint">{note}</p>}
      </div>
      <OwnCards connection={connection} commands={[command]} />
    </div>
  );
}
