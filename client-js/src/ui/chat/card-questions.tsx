/** The parts of a card that ask the person for an answer. */

import { useState } from "preact/hooks";
import type { Ask, Question } from "../../protocol";
import { Button, Disclosure } from "../controls";
import { Icon } from "../icon";
import { Literal } from "../literal";
import { useT } from "../words";
import { Arguments, type PartProps, Where } from "./card";
import { useCallView } from "./outlet";

function AnswerForm({ onAnswer }: { onAnswer: (text: string) => void }) {
  const t = useT();
  const [text, setText] = useState("");
  return (
    <form
      class="row"
      onSubmit={(event) => {
        event.preventDefault();
        onAnswer(text);
      }}
    >
      <input
        class="input"
        aria-label={t("card.your_answer")}
        placeholder={t("card.your_answer")}
        maxLength={10_000}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      <Button type="submit" disabled={!text.trim()}>
        {t("card.answer")}
      </Button>
    </form>
  );
}

export function QuestionPart({ interrupt, decide }: PartProps<Question>) {
  return (
    <>
      <p class="row">
        <Icon name="question" />
        <span class="grow">
          <Literal text={interrupt.text.trim()} />
        </span>
      </p>
      {interrupt.choices.length > 0 && (
        <div class="row wrap">
          {interrupt.choices.map((choice) => (
            <Button key={choice} onClick={() => decide({ action: "answer", text: choice })}>
              <Literal text={choice} />
            </Button>
          ))}
        </div>
      )}
      <AnswerForm onAnswer={(text) => decide({ action: "answer", text })} />
    </>
  );
}

/** A command's own picker or form. A chat that lacks it, such as one in another app, takes the answer in words. */
export function AskPart({ call, decide }: PartProps<Ask>) {
  const t = useT();
  const [slot, drawn] = useCallView(call);
  return (
    <>
      <div>
        <h3 class="card-title">
          <Literal text={call.title} />
        </h3>
        <Where call={call} />
      </div>
      {slot}
      {drawn ? (
        <Disclosure class="hint" summary={t("card.exact_payload")}>
          {() => <Arguments call={call} />}
        </Disclosure>
      ) : (
        <>
          <Arguments call={call} />
          <AnswerForm onAnswer={(value) => decide({ action: "answer", value })} />
        </>
      )}
      <Button small class="start" part="reject" onClick={() => decide({ action: "reject" })}>
        {t("card.skip")}
      </Button>
    </>
  );
}
