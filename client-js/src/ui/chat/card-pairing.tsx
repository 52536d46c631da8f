import type { Pairing } from "../../protocol";
import { Button, Notice } from "../controls";
import { reveal } from "../invisible";
import { Literal } from "../literal";
import { useT } from "../words";
import { AppChoices } from "./app-list";
import type { PartProps } from "./card";
import { useChatState } from "./context";
import { LinkSites } from "./group";

export function PairingPart({ call, interrupt, decide, repeated }: PartProps<Pairing> & { repeated: boolean }) {
  const t = useT();
  const { app, origins, reason } = interrupt;
  const { apps = [] } = useChatState();
  const choices = apps.filter(({ name, origin }) => name === app && (!origins.length || origins.includes(origin)));
  const names = { title: <Literal text={call.title} />, app: reveal(app) };
  if (repeated) return <p class="hint">{t.rich("pairing.also_waits", names)}</p>;

  return (
    <>
      <div>
        <h3 class="card-title">{t("apps.choose")}</h3>
        <p class="hint">{t.rich(`pairing.${reason}`, names)}</p>
      </div>
      {choices.length ? (
        <AppChoices apps={choices} onPair={async (id) => decide({ action: "pair", app: id })} />
      ) : (
        <>
          <Notice icon="app">
            {t(origins.length ? "pairing.open_at" : "pairing.open", { app: names.app, origins: t.list(origins, "or") })}
          </Notice>
          <LinkSites />
        </>
      )}
      <Button small class="start" onClick={() => decide({ action: "reject" })}>
        {t("card.skip")}
      </Button>
    </>
  );
}
