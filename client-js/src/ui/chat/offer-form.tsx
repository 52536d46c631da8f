/** The form that runs a command or a macro with no model. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Chat, callsOf } from "../../chat";
import { randomId } from "../../core/identity";
import type { Offer } from "../../protocol";
import { Button, Failure } from "../controls";
import { type Fields, isRecord, resolve, type Schema, startingValue } from "../schema";
import { SchemaForm } from "../schema-form";
import { useT } from "../words";
import { until, useChat, useChatAction } from "./context";
import { isMacro } from "./macros";

/** Why a run failed before any step of it got through. It is empty as soon as one waits for the person or succeeds. */
function refusalOf(chat: Chat, run: string): Promise<string> {
  const asked = chat.state.conversation;
  return until(chat, ({ conversation, pages }) => {
    const section = pages.flat().findLast((each) => each.run === run);
    const calls = callsOf(section);
    if (conversation !== asked || calls.some(({ interrupt, status }) => interrupt || status === "ok")) return "";
    return section?.ended && (calls.findLast(({ status }) => status === "error")?.message ?? section.ended.error ?? "");
  });
}

export function OfferForm({ offer, onClose }: { offer: Offer; onClose: () => void }) {
  const t = useT();
  const chat = useChat();
  const [values, setValues] = useState<Fields>(() => {
    const start = startingValue(offer.input);
    // A macro's defaults are the values that it was saved with.
    const properties = Object.entries(isMacro(offer) ? (resolve(offer.input, offer.input).properties ?? {}) : {});
    const saved = properties.map(([key, property]) => [key, (property as Schema).default]);
    return { ...Object.fromEntries(saved.filter(([, value]) => value != null)), ...(isRecord(start) && start) };
  });
  // The same values keep the same id, so that trying again after a lost answer cannot run them twice.
  const id = useRef(randomId());
  const form = useRef<HTMLFormElement>(null);
  const { run, busy, error } = useChatAction();
  useLayoutEffect(() => form.current?.querySelector<HTMLElement>(".input, [type=submit]")?.focus(), []);
  const submit = async () => {
    const refusal = await refusalOf(chat, await chat.runOffer(offer.alias, values, id.current));
    if (!refusal) return onClose();
    id.current = randomId();
    throw new Error(refusal);
  };
  return (
    <form
      ref={form}
      class="popover stack offer"
      aria-label={t("composer.run_command")}
      onSubmit={(event) => {
        event.preventDefault();
        run(submit);
      }}
      onKeyDown={(event) => {
        if (event.key === "Escape" && !event.isComposing) {
          event.preventDefault();
          onClose();
        }
      }}
    >
      <div>
        <h3 class="card-title">{offer.title}</h3>
        <p class="hint">{offer.description}</p>
      </div>
      <SchemaForm
        schema={offer.input}
        value={values}
        onChange={(next) => {
          id.current = randomId();
          setValues(next);
        }}
      />
      <Failure error={error} />
      <div class="row">
        <Button type="submit" look="primary" icon="bolt" disabled={busy}>
          {t("action.run")}
        </Button>
        <Button onClick={onClose}>{t("action.cancel")}</Button>
        <DeleteMacro offer={offer} onDeleted={onClose} />
      </div>
    </form>
  );
}

function DeleteMacro({ offer, onDeleted }: { offer: Offer; onDeleted: () => void }) {
  const t = useT();
  const chat = useChat();
  const action = useChatAction();
  const [sure, setSure] = useState(false);
  async function remove() {
    if (!sure) return setSure(true);
    await chat.deleteMacro(offer.alias);
    onDeleted();
  }
  return isMacro(offer) ? (
    <>
      <Button
        look={sure ? "danger" : "quiet"}
        icon="trash"
        onClick={({ detail }) => detail < 2 && action.run(remove)}
        onBlur={() => setSure(false)}
      >
        {t(sure ? "history.delete_for_good" : "macro.delete")}
      </Button>
      <Failure error={action.error} />
    </>
  ) : null;
}
