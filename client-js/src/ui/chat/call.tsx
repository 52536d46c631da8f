/** A call that needs nothing from the person: where it stands, what it was given, and what came of it. */

import { useContext, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { Call, Drawing, StreamingCall } from "../../chat";
import { Disclosure, type Tone } from "../controls";
import { useShownOrigin } from "../host";
import { Icon, type IconName } from "../icon";
import { reveal } from "../invisible";
import { Literal } from "../literal";
import { isRich, ResultView } from "../result";
import { own } from "../schema";
import { type LabelKey, useT } from "../words";
import { nameIn } from "./apps";
import { Applied, Arguments, HandleValue } from "./card";
import { ChatContext, type Renderers } from "./context";
import { useCallView } from "./outlet";

export const STATUSES: Record<Call["status"], [label: LabelKey, icon: IconName, tone: Tone]> = {
  queued: ["status.queued", "clock", "neutral"],
  waiting: ["status.waiting", "clock", "accent"],
  running: ["status.running", "spinner", "accent"],
  ok: ["status.ok", "done", "success"],
  error: ["status.error", "failed", "danger"],
  rejected: ["status.rejected", "blocked", "neutral"],
  not_run: ["status.not_run", "skipped", "neutral"],
  not_applied: ["status.not_applied", "skipped", "neutral"],
  unknown: ["status.unknown", "question", "warning"],
};

const UNDOS: Partial<Record<NonNullable<Call["undo"]>, (typeof STATUSES)["ok"]>> = {
  done: ["status.undone", "undo", "neutral"],
  failed: ["status.not_undone", "alert", "warning"],
};

const CORRECTED: (typeof STATUSES)["ok"] = ["status.corrected", "retry", "neutral"];

function drawnByHost(renderer: Renderers[string] | undefined, call: Call): Node | string | null | undefined {
  try {
    return call.status === "ok" ? renderer?.(call.result, call) : undefined;
  } catch (error) {
    console.error(`Tabwire: the renderer for ${call.name} threw, so its result is shown plainly.`, error);
    return undefined;
  }
}

function Foreign({ node }: { node: Node | string }) {
  const holder = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => holder.current?.replaceChildren(node), [node]);
  return <div ref={holder} />;
}

export function StreamingRow({ call }: { call: StreamingCall }) {
  const t = useT();
  const [slot] = useCallView(call);
  return (
    <div class="call tone-accent" data-status={call.status} part="call" aria-busy="true">
      <div class="row">
        <Icon name="spinner" />
        <span class="grow clip app-name">{reveal(call.title)}</span>
        <span class="call-status">{t("status.streaming")}</span>
      </div>
      {slot}
    </div>
  );
}

/** Whether the call was refused before it could start, and the model asked again in a later reply, with more success. */
export function wasCorrected(call: Call, callsOfTurn: Call[]): boolean {
  const refused = ({ status, started_at }: Call) => status === "error" && !started_at;
  const replaces = (later: Call) => later.batch !== call.batch && (later.tool === call.tool || !call.tool);
  return refused(call) && callsOfTurn.slice(callsOfTurn.indexOf(call)).some((each) => replaces(each) && !refused(each));
}

export function CallRow({ call, requestedBy, corrected }: { call: Call; requestedBy?: string; corrected?: boolean }) {
  const t = useT();
  const { chat, renderers } = useContext(ChatContext);
  const [label, icon, tone] = corrected ? CORRECTED : (call.undo && UNDOS[call.undo]) || STATUSES[call.status];
  const renderer = own(renderers, `${call.app?.name}/${call.name}`) ?? own(renderers, call.name);
  // <TabwireChat> turns its renderers into components.
  const component = renderer && "react" in renderer ? (renderer as unknown as Drawing["view"]) : undefined;
  const [slot, drawn] = useCallView(call, component);
  const custom = useMemo(() => (component ? undefined : drawnByHost(renderer, call)), [renderer, call]);
  const origin = useShownOrigin(call.app?.origin);
  const { result, result_handle: handle } = call;
  const rich = isRich(result);
  const note = (call.message || call.status === "unknown") && (
    <p class="call-note hint literal">
      {call.message && <Literal text={call.message.trim()} />}
      {call.status === "unknown" && ` ${t("step.check_app")}`}
    </p>
  );
  const summary = (
    <>
      <Icon name={icon} />
      <span class="grow clip">
        <span class="app-name">{reveal(call.title)}</span>
        {call.app && <span class="muted"> · {reveal(nameIn(chat.state.members, call.app))}</span>}
      </span>
      <span class="call-status">{t(label)}</span>
    </>
  );
  return (
    <div class={`call tone-${tone}`} data-status={call.status} part="call">
      <Disclosure summary={summary}>
        {() => (
          <div class="call-body stack">
            <p class="hint">
              <code>{reveal(call.name)}</code>
              {origin && ` ${t("step.at", { origin })}`}
              {call.destination && ` · ${reveal(call.destination)}`}
              {call.decided_by && ` · ${t("step.decided_by", { name: call.decided_by })}`}
            </p>
            {corrected && note}
            {call.withheld ? (
              <p class="hint">{t("step.withheld")}</p>
            ) : (
              <>
                <h3 class="caption">{call.edited ? t("step.arguments_edited") : t("step.arguments")}</h3>
                <Arguments call={call} />
                <Applied call={call} />
              </>
            )}
            {result !== undefined && (drawn || !rich) && (
              <>
                <h3 class="caption">{handle ? t("step.sample") : t("step.result")}</h3>
                <ResultView value={result} />
              </>
            )}
            {handle && (
              <Disclosure class="hint" summary={t("step.whole_result")}>
                {() => <HandleValue handle={handle} />}
              </Disclosure>
            )}
          </div>
        )}
      </Disclosure>
      {requestedBy && <p class="call-note hint">{t.rich("card.asked_by", { name: <Literal text={requestedBy} /> })}</p>}
      {!corrected && note}
      {!corrected && slot}
      {!drawn && (custom || rich) && (
        <div class="call-body stack">
          {custom ? (
            <Foreign node={custom} />
          ) : (
            <ResultView value={result} label={t("step.result_of", { title: call.title })} />
          )}
        </div>
      )}
    </div>
  );
}
