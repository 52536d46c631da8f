/** One sender's conversation as they see it, and what staff can do in it. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { randomId } from "../../../core/identity";
import { toJson } from "../../../core/numbers";
import type { ReplyButton, StateAction, ThreadLine } from "../../api-types";
import {
  ApiError,
  api,
  attempt,
  Badge,
  Button,
  Dialog,
  href,
  Icon,
  Loading,
  Notice,
  SCROLLS,
  SchemaForm,
  useQuery,
} from "../../kit";

const POLL_MS = 700;

async function load(name: string, conversation: string) {
  try {
    const thread = await api("GET /channels/{name}/conversations/{conversation}", { name, conversation });
    return { ...thread, ...(await api("GET /conversations/{conversation}/state", { conversation })) };
  } catch (error) {
    if (error instanceof ApiError && error.code === "not_found") return null;
    throw error;
  }
}

function StaffAction({ conversation, action }: { conversation: string; action: StateAction }) {
  const [given, setGiven] = useState<Record<string, unknown>>();
  const [busy, setBusy] = useState(false);
  // A request keeps its id until the hub has answered, so sending it again cannot run the action twice.
  const unanswered = useRef<{ id: string; about: string } | null>(null);
  async function run(values = {}) {
    const about = toJson([conversation, values]);
    if (unanswered.current?.about !== about) unanswered.current = { id: randomId(), about };
    setBusy(true);
    const { call } = await api("POST /conversations/{conversation}/actions/{alias}", {
      conversation,
      alias: action.alias,
      wait: 5,
      body: { arguments: values, id: unanswered.current.id },
    }).finally(() => setBusy(false));
    unanswered.current = null;
    if (call.status !== "ok" && call.message) throw new Error(call.message);
  }
  const asks = Object.keys(action.input.properties ?? {}).length > 0;
  function press(event: MouseEvent) {
    // The hub may have answered the first click of a double click before the second arrives.
    if (event.detail > 1 || busy) return;
    if (asks) setGiven({});
    else attempt(() => run());
  }
  return (
    <>
      <Button small icon="bolt" aria-busy={busy} onClick={press}>
        {action.title}
      </Button>
      {given && (
        <Dialog title={action.title} submit="Run" onSubmit={() => run(given)} onClose={() => setGiven(undefined)}>
          <SchemaForm schema={action.input} value={given} onChange={setGiven} />
        </Dialog>
      )}
    </>
  );
}

function Line({ line, onPress }: { line: ThreadLine; onPress?: (button: ReplyButton) => void }) {
  return (
    <div class={line.inbound ? "channel-line channel-inbound" : "channel-line"}>
      <p>
        <span class="unseen">{line.inbound ? "Sender: " : "Bot: "}</span>
        {line.text}
      </p>
      {!!line.buttons?.length && (
        <div class="row channel-wrap">
          {line.buttons.map((button) => (
            <Button key={button.id} small disabled={!onPress} onClick={() => onPress?.(button)}>
              {button.title}
            </Button>
          ))}
        </div>
      )}
      {!onPress && line.status && (
        <span class={line.error ? "hint channel-failed" : "hint"}>
          {[line.status, line.error].filter(Boolean).join(": ")}
        </span>
      )}
    </div>
  );
}

interface Props {
  name: string;
  conversation: string;
  /** Given for a trial, in which whoever looks is the sender. */
  onPress?: (button: ReplyButton) => void;
}

export function Thread({ name, conversation, onPress }: Props) {
  const { value, error } = useQuery(() => load(name, conversation), [name, conversation], POLL_MS);
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(
    () => scroller.current?.scrollTo(0, scroller.current.scrollHeight),
    [value?.lines.length, value?.busy, value?.with_staff],
  );
  const actions = value?.actions.filter(({ model_may_call, roles }) => !model_may_call || roles.length) ?? [];
  return (
    <>
      {(value?.state || actions.length > 0) && (
        <div class="row channel-wrap channel-state">
          {value?.state && <Badge>State: {value.state}</Badge>}
          <span class="grow" />
          {actions.length > 0 && <span class="hint">As staff</span>}
          {actions.map((action) => (
            <StaffAction key={action.alias} conversation={conversation} action={action} />
          ))}
        </div>
      )}
      <div class="channel-lines" role="log" aria-label="Messages" ref={scroller} {...SCROLLS}>
        {error && <Notice tone="danger">{error}</Notice>}
        {value === undefined && !error && <Loading />}
        {value === null && <p class="hint">There is nothing here yet, or it has expired.</p>}
        {value?.lines.map((line, at) => (
          <Line key={at} line={line} onPress={onPress} />
        ))}
        {value?.failure && <Notice tone="danger">{value.failure}</Notice>}
        {value?.busy && (
          <p class="row hint">
            <Icon name="spinner" /> Answering…
          </p>
        )}
        {value?.with_staff && <Notice action={<a href={href("inbox")}>Open the Inbox</a>}>Waiting for staff.</Notice>}
      </div>
    </>
  );
}
