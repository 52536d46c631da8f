/** The text box, and the list and form for running a command with `/`. */

import type { RefObject } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Offer } from "../../protocol";
import { Button, Failure, IconButton } from "../controls";
import { useLoaded } from "../hooks";
import { useHidden } from "../host";
import { Rare } from "../rare";
import { useT } from "../words";
import { AttachButton } from "./attaching";
import { useChat, useChatAction, useChatState } from "./context";
import { isMacro, MacroButtons } from "./macros";

export function Composer({
  box,
  running,
  onSend,
}: {
  box: RefObject<HTMLTextAreaElement | null>;
  running: boolean;
  onSend: () => void;
}) {
  const t = useT();
  const chat = useChat();
  const { apps, info, members, choices, options, attachments } = useChatState();
  const [text, setText] = useState("");
  const [active, setActive] = useState(0);
  const [dismissed, setDismissed] = useState(false);
  const [chosen, setChosen] = useState<Offer>();
  const [tuning, setTuning] = useState(false);
  /** Send was pressed while files were uploading. If one then fails, the text is still here. */
  const [held, setHeld] = useState(false);
  const uploading = attachments.some(({ status }) => status === "uploading");
  const failed = attachments.some(({ status }) => status === "failed");
  const attachHidden = useHidden("attach");
  const stopping = useChatAction();
  const list = useId();

  const query = dismissed ? undefined : /^\/([^\n/]*)$/.exec(text)?.[1]?.trim().toLowerCase();
  const listing = query !== undefined;
  const offers = useLoaded(() => (listing && info ? chat.listOffers() : undefined), [listing, info, members, apps]);
  const macrosHidden = useHidden("macros");
  const offered = (listing && offers.value?.filter((offer) => !(macrosHidden && isMacro(offer)))) || [];
  const matches = offered.filter(({ alias, title }) => `${alias} ${title}`.toLowerCase().includes(query ?? ""));
  // A name typed in full comes before the longer names that contain it.
  matches.sort((one, other) => Number(other.alias.toLowerCase() === query) - Number(one.alias.toLowerCase() === query));
  const current = Math.min(active, matches.length - 1);

  function type(next: string) {
    setText(next);
    setHeld(false);
    setActive(0);
    if (!next.startsWith("/")) setDismissed(false);
  }

  function choose(offer: Offer) {
    setChosen(offer);
    type("");
  }

  function submit() {
    const offer = matches[current];
    if (offer) return choose(offer);
    const said = box.current?.value.trim() ?? "";
    // While the list loads, Enter is meant for a command and not for the model.
    if (!(said || attachments.length) || (listing && !offers.value && !offers.error) || failed) return;
    if (uploading) return setHeld(true);
    chat.send(said);
    setTuning(false);
    type("");
    onSend();
    box.current?.focus();
  }

  useLayoutEffect(() => {
    if (!held || uploading) return;
    setHeld(false);
    // The files are gone if the person has moved to another conversation.
    if (attachments.length) submit();
  }, [uploading]);

  function onKeyDown(event: KeyboardEvent) {
    // Safari ends the composition before the Enter that confirms it, and marks that key only by this code.
    if (event.isComposing || event.keyCode === 229) return;
    const step = event.key === "ArrowDown" ? 1 : event.key === "ArrowUp" ? -1 : 0;
    // The waiting card's buttons are next in line, before whatever lies between them and the text box.
    const back = event.key === "Tab" && event.shiftKey && !chosen && !tuning && event.target === box.current;
    const approve = back
      ? [...(box.current?.closest(".chat")?.querySelectorAll<HTMLElement>("[part=approve]") ?? [])].at(-1)
      : undefined;
    if (event.key === "Enter" && !event.shiftKey) submit();
    else if (approve?.offsetParent) approve.focus();
    else if (event.key === "Escape" && listing) setDismissed(true);
    else if (step && matches.length) setActive((current + step + matches.length) % matches.length);
    else return;
    event.preventDefault();
  }

  const menu = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const option = menu.current?.children[current] as HTMLElement | undefined;
    if (option) menu.current?.scrollTo({ top: option.offsetTop - 80 });
  }, [current]);

  return (
    <div class="dock">
      <MacroButtons onChoose={choose} />
      {chosen && !listing && (
        <Rare key={chosen.alias}>
          {({ OfferForm }) => (
            <OfferForm
              offer={chosen}
              onClose={() => {
                setChosen(undefined);
                box.current?.focus();
              }}
            />
          )}
        </Rare>
      )}
      {listing && !matches.length && (
        <p class="popover offer hint" role="status">
          {offers.error ??
            (!offers.value
              ? t("composer.loading")
              : offered.length
                ? t("composer.no_match")
                : t("composer.no_commands"))}
        </p>
      )}
      {matches.length > 0 && (
        <div
          ref={menu}
          id={list}
          class="popover"
          role="listbox"
          aria-label={t("composer.commands")}
          tabIndex={0}
          onKeyDown={onKeyDown}
        >
          {matches.map((offer, index) => (
            // biome-ignore lint/a11y/useKeyWithClickEvents: the keys are handled by the text box and the list
            <div
              key={offer.alias}
              id={`${list}-${index}`}
              class="option"
              role="option"
              tabIndex={-1}
              aria-selected={index === current}
              onClick={() => choose(offer)}
            >
              <div class="row">
                <span class="grow clip app-name">/{offer.alias}</span>
                <span class="hint clip">{offer.source}</span>
              </div>
              <div class="hint clip">{offer.description || offer.title}</div>
            </div>
          ))}
        </div>
      )}
      {choices && tuning && !listing && (
        <fieldset
          class="popover stack offer"
          aria-label={t("options.title")}
          onKeyDown={(event) => {
            if (event.key !== "Escape" || event.isComposing) return;
            event.preventDefault();
            setTuning(false);
            box.current?.focus();
          }}
        >
          <Rare>
            {({ OptionsForm }) => (
              <OptionsForm choices={choices} value={options ?? {}} onChange={(next) => chat.setOptions(next)} />
            )}
          </Rare>
        </fieldset>
      )}
      {options && !tuning && (
        <div class="row">
          <span class="grow clip hint">
            <Rare>{({ summaryOf }) => summaryOf(t, options) || t("options.filled")}</Rare>
          </span>
          <Button small look="quiet" onClick={() => chat.setOptions()}>
            {t("action.reset")}
          </Button>
        </div>
      )}
      {running && <Failure error={stopping.error} />}
      {attachments.length > 0 && (
        <Rare>
          {({ DraftFiles }) => (
            <DraftFiles
              files={attachments}
              onRemove={() => {
                setHeld(false);
                box.current?.focus();
              }}
            />
          )}
        </Rare>
      )}
      <div class="composer" part="composer">
        <textarea
          ref={box}
          part="input"
          rows={1}
          dir="auto"
          aria-label={t("composer.message")}
          placeholder={t("composer.placeholder")}
          enterkeyhint="send"
          aria-controls={matches.length ? list : undefined}
          aria-activedescendant={matches.length ? `${list}-${current}` : undefined}
          value={text}
          onInput={(event) => type(event.currentTarget.value)}
          onKeyDown={onKeyDown}
        />
        {!attachHidden && <AttachButton box={box} />}
        {choices && (
          <IconButton
            icon="sliders"
            label={t("options.title")}
            aria-expanded={tuning}
            onClick={() => setTuning(!tuning)}
          />
        )}
        {running && (
          <IconButton
            icon="stop"
            label={t("composer.stop")}
            part="stop"
            look={undefined}
            onClick={() => {
              box.current?.focus();
              stopping.run(chat.stop);
            }}
          />
        )}
        <IconButton
          icon={held ? "spinner" : "send"}
          label={t("composer.send")}
          part="send"
          look="primary"
          disabled={failed || !(text.trim() || attachments.length)}
          onClick={submit}
        />
      </div>
    </div>
  );
}
