/** Each request to the model as it was sent, and each call, with timings and tokens. */

import { ScanSearch } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { toJson } from "../../../core/numbers";
import type { RequestStep } from "../../api-types";
import {
  api,
  CallFacts,
  Code,
  counted,
  Disclosure,
  Empty,
  Loaded,
  lasting,
  Outcome,
  SCROLLS,
  useQuery,
} from "../../kit";

type Parts = Record<string, unknown>;

/** A block, a result or a message, as the text in it. */
function wordsOf(part: Parts): string {
  const inner = (part.blocks ?? part.results ?? []) as Parts[];
  const own = part.type === "call" ? `${part.name}(${part.arguments})` : part.text;
  const pieces =
    part.role === "tool" ? [...inner.map(wordsOf), part.context] : [part.context, own, ...inner.map(wordsOf)];
  return pieces.filter(Boolean).join("\n\n");
}

function Captioned({ caption, children }: { caption: string; children: ComponentChildren }) {
  return (
    <div class="field">
      <p class="caption">{caption}</p>
      {children}
    </div>
  );
}

function Sent({ conversation, step }: { conversation: string; step: RequestStep }) {
  const sent = useQuery(
    () => api("GET /conversations/{conversation}/requests/{number}", { conversation, number: step.number }),
    [],
  );
  return (
    <Loaded query={sent}>
      {(request) => (
        <div class="stack roomy">
          <Captioned caption={`System prompt, to ${step.model}`}>
            <Code text={request.system} />
          </Captioned>
          <Captioned caption={counted(request.tools.length, "tool")}>
            {request.tools.map(({ name, description, input }) => (
              <Disclosure key={name} summary={<code>{name}</code>}>
                {() => <Code text={`${description}\n\n${toJson(input, 2)}`} />}
              </Disclosure>
            ))}
          </Captioned>
          {request.messages.map((message, at) => (
            <Captioned key={at} caption={`Message ${at + 1}: ${message.role}`}>
              <Code text={wordsOf(message)} />
            </Captioned>
          ))}
          <Captioned caption="Reply">
            <Code text={wordsOf({ blocks: step.reply })} />
          </Captioned>
          <Disclosure class="hint" summary="The request as JSON">
            {() => <Code text={toJson(request, 2)} />}
          </Disclosure>
        </div>
      )}
    </Loaded>
  );
}

function Totals({ requests }: { requests: RequestStep[] }) {
  const sum = (key: "input_tokens" | "output_tokens" | "milliseconds") =>
    requests.reduce((total, step) => total + step[key], 0);
  return (
    <p class="hint">
      {counted(requests.length, "request")} · {sum("input_tokens").toLocaleString()} tokens in,{" "}
      {sum("output_tokens").toLocaleString()} out · {lasting(sum("milliseconds"))}
    </p>
  );
}

export function Inspector({ conversation, seq, running }: { conversation: string; seq: number; running: boolean }) {
  // A request's record brings no event with it, so a turn in progress is also polled.
  const steps = useQuery(
    () => api("GET /conversations/{conversation}/steps", { conversation }),
    [seq],
    running ? 1500 : undefined,
  );
  return (
    <div class="test-view inspector stack" {...SCROLLS}>
      <Loaded query={steps}>
        {(found) =>
          found.length ? (
            <>
              <Totals requests={found.filter((step) => "model" in step)} />
              <ol class="rows">
                {found.map((step) =>
                  "call" in step ? (
                    <li key={step.call.id}>
                      <Disclosure
                        summary={
                          <>
                            <span class="grow clip">{step.call.title}</span>
                            <Outcome status={step.call.status} />
                            {step.call.started_at && step.call.ended_at && (
                              <span class="hint">{lasting(step.call.ended_at - step.call.started_at)}</span>
                            )}
                          </>
                        }
                      >
                        {() => <CallFacts call={step.call} />}
                      </Disclosure>
                    </li>
                  ) : (
                    <li key={step.number}>
                      <Disclosure
                        summary={
                          <>
                            <span class="grow clip strong">Request {step.number}</span>
                            <span class="hint">
                              {step.input_tokens.toLocaleString()} in · {step.output_tokens.toLocaleString()} out ·{" "}
                              {lasting(step.milliseconds)}
                            </span>
                          </>
                        }
                      >
                        {() => <Sent conversation={conversation} step={step} />}
                      </Disclosure>
                    </li>
                  ),
                )}
              </ol>
            </>
          ) : (
            <Empty icon={ScanSearch} title="Nothing to inspect yet">
              Send a message under Test. What the model was sent, and each call, will be here.
            </Empty>
          )
        }
      </Loaded>
    </div>
  );
}
