/** The draft as the YAML that `tabwire export` writes. */

import { Button, Failure } from "../../ui/controls";
import { useAction } from "../../ui/hooks";
import { api } from "../api";
import { confirm } from "../parts/dialog";
import { TextField } from "../parts/fields";
import { Loaded, Section } from "../parts/layout";
import { useQuery } from "../query";
import type { Draft } from "./draft";

export function YamlView({ store }: { store: Draft }) {
  const { yaml: typed, stored } = store.state;
  const { run, error } = useAction();
  const saved = useQuery(
    () => store.flush().then(() => api("GET /definitions/{kind}/{name}/yaml", store.key)),
    [stored?.revision],
  );
  async function discard() {
    const text = "What you typed here and did not apply is lost. The draft stays as it is.";
    if (await confirm({ title: "Discard this text?", text, action: "Discard" })) store.typeYaml(undefined);
  }
  const actions = typed && (
    <>
      <Button onClick={() => run(discard)}>Discard</Button>
      <Button look="primary" onClick={() => run(() => store.applyYaml())}>
        Apply
      </Button>
    </>
  );
  const hint =
    "The same draft, as a file. Edits here count once you apply them, and this browser keeps them until then.";
  return (
    <Section title="YAML" hint={hint} actions={actions}>
      <Failure error={error} />
      <Loaded query={typed ? { ...saved, value: typed, error: undefined } : saved}>
        {({ revision, text }) => (
          <TextField
            mono
            hideLabel
            label="Draft as YAML"
            lines={24}
            value={text}
            onChange={(text) => {
              const untouched = text === saved.value?.text;
              store.typeYaml(untouched ? undefined : { revision, text });
            }}
          />
        )}
      </Loaded>
    </Section>
  );
}
