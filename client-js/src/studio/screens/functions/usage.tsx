/** Who may run a function or a chain, and how. */

import { toJson } from "../../../core/numbers";
import type { Typed } from "../../api-types";
import { type Editor, HUB, Section, Snippet } from "../../kit";
import { Roles } from "../objects/datatypes";

export function Usage({ draft, set }: Editor<{ name: string; roles?: string[]; inputs?: Typed[] }>) {
  const input = Object.fromEntries((draft.inputs ?? []).map(({ name, type }) => [name, `<${type ?? "string"}>`]));
  const headers = '-H "Authorization: Bearer $TOKEN" -H "Content-Type: application/json"';
  return (
    <>
      <Section
        title="As a tool"
        hint="Once it is published, any bot, function or chain can add it as a tool. It runs with the permissions of the person who invoked it."
      />
      <Section title="By name">
        <Snippet label="Command line" text={`tabwire run ${draft.name} --input '${toJson(input)}'`} />
        <Snippet
          label="REST"
          text={`curl ${HUB}/api/run/${draft.name} \\\n  ${headers} \\\n  -d '${toJson({ input })}'`}
        />
        <Roles value={draft.roles} onChange={(roles) => set({ roles })} />
      </Section>
    </>
  );
}
