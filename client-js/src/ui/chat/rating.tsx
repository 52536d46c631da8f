/** Thumbs under a reply. A press counts at once, and then offers a comment and sharing the conversation. */

import { useRef, useState } from "preact/hooks";
import type { Rated } from "../../protocol";
import { Button, Checkbox, Failure, Field, IconButton } from "../controls";
import { useHidden } from "../host";
import { useT } from "../words";
import { useChat, useChatAction } from "./context";

const THUMB = "M7 11v9H4v-9zM7 11l4-8a2.5 2.5 0 0 1 2.5 3L13 9h5a2 2 0 0 1 2 2.4l-1.4 7A2 2 0 0 1 16.6 20H7";

const thumb = (transform?: string) => () => (
  <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
    <path d={THUMB} transform={transform} />
  </svg>
);

const ICONS = { good: thumb(), bad: thumb("rotate(180 12 12)") };

export function RatingButtons({ run, rated }: { run: string; rated: Rated | undefined }) {
  const t = useT();
  const chat = useChat();
  const action = useChatAction();
  const pressed = useRef<HTMLElement>(undefined);
  const [step, setStep] = useState<"asking" | "thanked">();
  const [comment, setComment] = useState(rated?.comment ?? "");
  const [share, setShare] = useState(!!rated?.share);
  if (useHidden("feedback")) return null;

  function press(button: HTMLElement, rating: "good" | "bad") {
    const chosen = rating === rated?.rating ? undefined : rating;
    pressed.current = button;
    action.run(async () => {
      await chat.rate(run, chosen, { comment: rated?.comment, share: rated?.share });
      setStep(chosen && "asking");
    });
  }

  function leave(next?: "thanked") {
    pressed.current?.focus(); // The form is about to go, and would take the keyboard's place with it.
    setStep(next);
  }

  function submit(event: Event) {
    event.preventDefault();
    action.run(async () => {
      await chat.rate(run, rated?.rating ?? undefined, { comment: comment.trim() || undefined, share });
      leave("thanked");
    });
  }

  return (
    <>
      {(["good", "bad"] as const).map((rating) => (
        <IconButton
          small
          part="reply-action"
          key={rating}
          icon={ICONS[rating]}
          label={t(`rating.${rating}`)}
          aria-pressed={rated?.rating === rating}
          onClick={({ currentTarget }) => press(currentTarget, rating)}
        />
      ))}
      {(step || action.error) && (
        <div class="stack rating-form" part="rating-form">
          {step === "asking" && rated?.rating && (
            <form class="stack" onSubmit={submit}>
              <Field label={t("rating.comment")}>
                {(links) => (
                  <textarea
                    {...links}
                    class="input"
                    dir="auto"
                    rows={2}
                    maxLength={5000}
                    value={comment}
                    onInput={({ currentTarget }) => setComment(currentTarget.value)}
                  />
                )}
              </Field>
              <Checkbox label={t("rating.share")} checked={share} onChange={setShare} />
              {share && <p class="hint">{t("rating.share_hint")}</p>}
              <div class="row">
                <Button small look="primary" type="submit" disabled={action.busy}>
                  {t("rating.submit")}
                </Button>
                <Button small look="quiet" onClick={() => leave()}>
                  {t("rating.skip")}
                </Button>
              </div>
            </form>
          )}
          {step === "thanked" && (
            <p class="hint" role="status">
              {t("rating.thanks")}
            </p>
          )}
          <Failure error={action.error} />
        </div>
      )}
    </>
  );
}
