/** One card for the calls of a batch that wait for a person: approvals, choices of app, and questions. */

import type { ComponentChildren } from "preact";
import { useContext, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Approval, Call, Card, Decision } from "../../protocol";
import { Badge, Button, Disclosure, Failure } from "../controls";
import { useLoaded } from "../hooks";
import { HostContext, useShownOrigin } from "../host";
import { piecesOf, reveal } from "../invisible";
import { Literal } from "../literal";
import { Rare } from "../rare";
import { ResultView } from "../result";
import { type Fields, propertyOf, resolve, same } from "../schema";
import { parametersOf, Values } from "../values";
import { useT } from "../words";
import { type Allow, AllowButtons, Reasons } from "./allowing";
import { nameIn } from "./apps";
import { textBoxOf, useChat, useChatAction } from "./context";
import { useEdits } from "./edits";
import { useCallView } from "./outlet";
import { Preview } from "./preview";

export interface PartProps<Kind> {
  call: Call;
  interrupt: Kind;
  decide: (decision: Omit<Decision, "interrupt">) => void;
}

/** What the person has typed on a card. One that asks again starts afresh, from the arguments as they are now. */
interface Draft {
  edited?: Fields;
  reason?: string;
}

/** An argument is shown `plain`: drawn as an image or a chart, some of its fields would be left out. */
export function HandleValue({ handle, plain }: { handle: string; plain?: boolean }) {
  const t = useT();
  const chat = useChat();
  const { value, error } = useLoaded(() => chat.readHandle(handle), [handle]);
  if (typeof value === "string" && value.startsWith("tabwire-file:"))
    return <Rare>{({ FileArgument }) => <FileArgument reference={value} />}</Rare>;
  return value === undefined ? (
    error ? (
      <Failure error={error} />
    ) : (
      <p class="hint">{t("chat.loading")}</p>
    )
  ) : plain ? (
    <Values value={value} />
  ) : (
    <ResultView value={value} />
  );
}

interface ArgumentsProps {
  call: Call;
  schema?: unknown;
  /** In place of the call's arguments. */
  values?: Fields;
}

export function Arguments({ call, schema, values = call.arguments }: ArgumentsProps) {
  const t = useT();
  if (!Object.keys(values).length) return <p class="hint">{t("card.no_arguments")}</p>;
  const showHandle = (handle: string, summary: string) => (
    <Disclosure summary={<Badge>{reveal(summary)}</Badge>}>{() => <HandleValue handle={handle} plain />}</Disclosure>
  );
  return (
    <Values value={values} schema={schema ?? parametersOf(values)} handles={call.handles} showHandle={showHandle} />
  );
}

/** What the tool uses beside or in place of the arguments, such as a form's hidden inputs. */
export function Applied({ children, ...props }: ArgumentsProps & { children?: ComponentChildren }) {
  const t = useT();
  const { applied = {} } = props.call;
  if (!Object.keys(applied).length) return null;
  return (
    <div class="payload">
      <p class="caption">{t("card.applied")}</p>
      <Arguments {...props} values={applied} />
      {children}
    </div>
  );
}

/** An empty box leaves an argument unset, so it cannot clear text that a form already holds. */
function clearable({ applied = {} }: Call, { input, locked }: Approval, edited: Fields): string[] {
  const isText = (key: string) => propertyOf(resolve(input, input), key, input).type === "string";
  return Object.keys(applied).filter((key) => isText(key) && !Object.hasOwn(edited, key) && !locked.includes(key));
}

/** The first click of a double click may put another call's button under the pointer. */
function ignoreSecondClick(event: MouseEvent) {
  const target = event.target as Element;
  if (event.detail > 1 && target.closest(".card-part .button") && !target.closest("form")) event.stopPropagation();
}

/** Enter in a one-line field or a menu, or Ctrl+Enter in a box of several lines. A key that is held down acts once. */
const onEnter = (act: () => void) => (event: KeyboardEvent) => {
  const oneLine = (event.target as Element).matches("input, select");
  if (event.key !== "Enter" || event.isComposing || event.keyCode === 229 || event.defaultPrevented) return;
  if (!oneLine && !event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  if (!event.repeat) act();
};

export function DecisionCard({ calls, requestedBy }: { calls: Call[]; requestedBy?: string }) {
  const t = useT();
  const chat = useChat();
  const [edits, edit] = useEdits();
  const [reasons, setReasons] = useState<Record<string, string>>({});
  const draftOf = (id: string): Draft => ({ edited: edits[id], reason: reasons[id] });
  const [refused, setRefused] = useState<string>();
  const { run, error } = useChatAction();
  const card = useRef<HTMLFieldSetElement>(null);
  const { watchCard } = useContext(HostContext);
  useLayoutEffect(() => watchCard?.(), [watchCard]);
  const approvals = calls.filter(({ interrupt }) => interrupt?.kind === "approval");

  function submit(decisions: Decision[]) {
    setRefused(decisions.length === 1 ? decisions[0]?.interrupt : undefined);
    const root = card.current?.getRootNode() as Document | ShadowRoot;
    const box = textBoxOf(card.current);
    // A button that is about to vanish would drop the keyboard's place to the top of the page.
    const next =
      root.activeElement?.matches(":focus-visible") && (decisions.length < calls.length ? card.current : box);
    run(async () => {
      await chat.decide(decisions);
      for (const { interrupt } of decisions) edit(interrupt);
      if (next) next.focus();
    });
  }

  /** Made from the calls as they are drawn now, so that one which arrives later is not covered. */
  function verdict(chosen: Call[], action: "approve" | "reject", allow?: Allow) {
    const forms = [...(card.current?.querySelectorAll("form") ?? [])].filter(({ dataset }) =>
      chosen.some(({ id }) => id === dataset.call),
    );
    if (action === "approve" && !forms.every((form) => form.reportValidity())) return;
    submit(
      chosen.map((call) => {
        const interrupt = call.interrupt?.id as string;
        const { edited, reason } = draftOf(interrupt);
        if (action === "reject") return { interrupt, action, text: reason?.trim() || undefined };
        return { interrupt, action, ...allow, arguments: same(edited, call.arguments) ? undefined : edited };
      }),
    );
  }

  const heading =
    approvals.length > 1
      ? t("card.needs_approvals", { count: approvals.length })
      : approvals.length
        ? t("card.needs_approval")
        : t("card.needs_answer");
  return (
    <fieldset class="card" part="card" onClickCapture={ignoreSecondClick} ref={card} tabIndex={-1} aria-label={heading}>
      <div class="card-head row" part="card-header">
        <span class="dot tone-accent" />
        <span class="grow">
          {heading}
          {requestedBy && (
            <span class="muted"> · {t.rich("card.asked_by", { name: <Literal text={requestedBy} /> })}</span>
          )}
        </span>
      </div>
      {calls.map((call) => {
        const { interrupt } = call;
        if (!interrupt) return null;
        const part = {
          call,
          decide: (decision: Omit<Decision, "interrupt">) => submit([{ ...decision, interrupt: interrupt.id }]),
        };
        return (
          <div class="card-part stack" key={call.id}>
            {interrupt.kind === "approval" && (
              <ApprovalPart
                {...part}
                interrupt={interrupt}
                alone={approvals.length === 1}
                draft={draftOf(interrupt.id)}
                error={refused === interrupt.id ? error : undefined}
                onDraft={({ edited, reason }) => {
                  if (reason !== undefined) return setReasons((old) => ({ ...old, [interrupt.id]: reason }));
                  setRefused("");
                  edit(interrupt.id, edited);
                }}
                onVerdict={(action, allow) => verdict([call], action, allow)}
              />
            )}
            {interrupt.kind === "pairing" && (
              <Rare>
                {({ PairingPart }) => (
                  <PairingPart
                    {...part}
                    interrupt={interrupt}
                    repeated={
                      calls.find(
                        (other) => other.interrupt?.kind === "pairing" && other.interrupt.app === interrupt.app,
                      ) !== call && interrupt.reason !== "ambiguous"
                    }
                  />
                )}
              </Rare>
            )}
            {interrupt.kind === "question" && (
              <Rare>{({ QuestionPart }) => <QuestionPart {...part} interrupt={interrupt} />}</Rare>
            )}
            {interrupt.kind === "ask" && <Rare>{({ AskPart }) => <AskPart {...part} interrupt={interrupt} />}</Rare>}
            {interrupt.kind !== "approval" && refused === interrupt.id && <Failure error={error} />}
          </div>
        );
      })}
      {approvals.length > 1 && (
        <div class="card-part stack card-actions">
          <div class="row wrap">
            <Button look="primary" icon="check" part="approve" onClick={() => verdict(approvals, "approve")}>
              {t("card.approve_all")}
            </Button>
            <Button part="reject" onClick={() => verdict(approvals, "reject")}>
              {t("card.reject_all")}
            </Button>
          </div>
          {refused === undefined && <Failure error={error} />}
        </div>
      )}
    </fieldset>
  );
}

interface ApprovalProps extends PartProps<Approval> {
  alone: boolean;
  /** Why the hub refused the last decision. */
  error: string | undefined;
  draft: Draft;
  onDraft: (changes: Draft) => void;
  onVerdict: (action: "approve" | "reject", allow?: Allow) => void;
}

/** Whether a value holds a character that cannot be seen, other than spaces and line breaks. */
function hidesCharacters(value: unknown): boolean {
  if (typeof value === "string") return piecesOf(value).some(({ note, blank }) => note && !blank);
  return !!value && typeof value === "object" && Object.entries(value).flat().some(hidesCharacters);
}

export function Where({ call: { app } }: { call: Call }) {
  const { members } = useChat().state;
  const origin = useShownOrigin(app?.origin);
  return app ? (
    <p class="hint card-origin">
      <Literal text={nameIn(members, app)} />
      {origin && ` · ${origin}`}
    </p>
  ) : null;
}

function ApprovalPart({ call, interrupt, alone, error, draft, onDraft, onVerdict }: ApprovalProps) {
  const t = useT();
  const { edited } = draft;
  const form = useRef<HTMLFormElement>(null);
  const focusForm = () => form.current?.querySelector<HTMLElement>("input, select, textarea")?.focus();
  const proposed = useMemo(
    () => (edited ? { ...call, arguments: { ...call.applied, ...edited }, applied: undefined } : call),
    [call, edited],
  );
  const [slot, drawn] = useCallView(proposed);
  // The app's component would not show characters that cannot be seen, so then ours stays in view too.
  const folded = useMemo(() => drawn && !hidesCharacters([call.arguments, call.applied]), [drawn, call]);
  const payload = () => (
    <div class="payload" part="payload">
      <Arguments call={call} schema={interrupt.input} />
    </div>
  );
  const applied = (
    <Applied call={call} schema={interrupt.input}>
      {edited &&
        clearable(call, interrupt, edited).map((key) => (
          <Button key={key} small look="quiet" onClick={() => onDraft({ edited: { ...edited, [key]: "" } })}>
            {t("action.clear_named", { name: reveal(key) })}
          </Button>
        ))}
    </Applied>
  );
  const editable = Object.keys(call.arguments).length > 0 || Object.keys(interrupt.input.properties ?? {}).length > 0;
  return (
    <>
      <div>
        <div class="row wrap">
          <h3 class="card-title">
            <Literal text={call.title} />
          </h3>
          {call.title !== call.name && <code class="hint">{reveal(call.name)}</code>}
        </div>
        <div class="row wrap">
          <Where call={call} />
          {call.destination && (
            <p class="hint card-origin">
              <Literal text={call.destination} />
            </p>
          )}
          {call.read_only ? (
            <Badge icon="eye">{t("card.read_only")}</Badge>
          ) : call.undoable ? (
            <Badge tone="success" icon="undo">
              {t("card.reversible")}
            </Badge>
          ) : (
            <Badge tone="warning" icon="alert">
              {t("card.irreversible")}
            </Badge>
          )}
          {interrupt.role && <Badge icon="lock">{t("card.only_role", { role: interrupt.role })}</Badge>}
        </div>
      </div>
      <Reasons call={call} interrupt={interrupt} />
      {interrupt.changes.length > 0 && <Rare>{({ Changes }) => <Changes call={call} interrupt={interrupt} />}</Rare>}
      {slot}
      {edited ? (
        <form
          ref={form}
          data-call={call.id}
          onKeyDown={onEnter(() => onVerdict("approve"))}
          onSubmit={(event) => event.preventDefault()}
        >
          <Rare onDrawn={focusForm}>
            {({ SchemaForm }) => (
              <SchemaForm
                schema={interrupt.input}
                value={edited}
                locked={interrupt.locked}
                handles={call.handles}
                onChange={(next) => onDraft({ edited: next })}
              />
            )}
          </Rare>
        </form>
      ) : folded ? (
        <Disclosure class="hint" summary={t("card.exact_payload")}>
          {() => (
            <div class="stack">
              {payload()}
              {applied}
            </div>
          )}
        </Disclosure>
      ) : (
        payload()
      )}
      {(edited || !folded) && applied}
      <div key="actions" class={alone ? "stack card-actions" : "stack"}>
        <Preview
          app={call.app?.id}
          interrupt={interrupt}
          edited={same(edited, call.arguments) ? undefined : edited}
          refused={!!error}
        />
        <Failure error={error} />
        <div class="row wrap">
          <Button look={alone ? "primary" : undefined} icon="check" part="approve" onClick={() => onVerdict("approve")}>
            {t("card.approve")}
          </Button>
          <div class="joined">
            <Button part="reject" onClick={() => onVerdict("reject")}>
              {t("card.reject")}
            </Button>
            <input
              class="input"
              aria-label={t("card.reason_optional")}
              placeholder={t("card.reason")}
              maxLength={10_000}
              value={draft.reason ?? ""}
              onKeyDown={onEnter(() => onVerdict("reject"))}
              onInput={(event) => onDraft({ reason: event.currentTarget.value })}
            />
          </div>
        </div>
        <div class="row wrap card-more">
          {editable && (
            <Button
              small
              look="quiet"
              icon={edited ? "close" : "pencil"}
              onClick={() => onDraft({ edited: edited ? undefined : call.arguments })}
            >
              {edited ? t("card.discard_edits") : t("card.edit")}
            </Button>
          )}
          <AllowButtons interrupt={interrupt} onAllow={(allow) => onVerdict("approve", allow)} />
        </div>
      </div>
    </>
  );
}

/** Cards from outside the chat: an API token's calls, a page button's, or those for the person's role. */
export function InboxCards({ cards }: { cards: Card[] }) {
  const batches = new Map<string, Card[]>();
  for (const card of cards) {
    const key = `${card.conversation} ${card.call.batch}`;
    batches.set(key, [...(batches.get(key) ?? []), card]);
  }
  return (
    <>
      {[...batches].map(([key, batch]) => {
        const { requested_by, own } = batch[0] as Card;
        return (
          <DecisionCard key={key} requestedBy={own ? undefined : requested_by} calls={batch.map(({ call }) => call)} />
        );
      })}
    </>
  );
}
