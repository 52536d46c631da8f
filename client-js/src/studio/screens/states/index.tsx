/** A bot's states as one table: which tool is available in which, and where it leads. */

import { Workflow } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Binding, Bot } from "../../api-types";
import {
  type Column,
  type Contribution,
  type Editor,
  Empty,
  IconButton,
  ListField,
  RenameButton,
  replaced,
  Section,
  SelectField,
  Table,
  toast,
} from "../../kit";
import { ConsequencesDialog } from "./consequences";
import { Keeping, Locks } from "./keeping";
import css from "./states.css";

const nameOf = ({ alias, tool }: Binding) => alias ?? tool.slice(tool.indexOf(":") + 1);

function summary({ model_may_call = true, roles = [], approver, sets = {}, tell_model }: Binding): string {
  const parts = [
    !model_may_call && "Not for the model",
    roles.length > 0 && `Only for ${roles.join(", ")}`,
    approver && `Approved by ${approver}`,
    Object.keys(sets).length > 0 && `Sets ${Object.keys(sets).join(", ")}`,
    tell_model && "Tells the model",
  ];
  return parts.filter(Boolean).join(" · ");
}

function Tools({ draft: { states = [], bindings = [], variables = [] }, set }: Editor<Bot>) {
  const [open, setOpen] = useState<number>();
  const put = (at: number, binding: Binding) => set({ bindings: replaced(bindings, at, binding) });
  const offeredIn = (binding: Binding) => (binding.states?.length ? binding.states : states);
  function toggle(binding: Binding, at: number, state: string) {
    const chosen = states.filter((each) => offeredIn(binding).includes(each) !== (each === state));
    if (chosen.length) put(at, { ...binding, states: chosen.length < states.length ? chosen : [] });
    else toast("A tool needs at least one state. Tick another first.", "danger");
    return chosen.length > 0;
  }
  const tool: Column<Binding> = {
    title: "Tool",
    cell: (binding, at) => (
      <span class="row">
        <span class="states-tool grow">
          <span class="strong">{nameOf(binding)}</span>
          <span class="hint">{summary(binding)}</span>
        </span>
        <IconButton small icon="pencil" label={`What follows ${nameOf(binding)}`} onClick={() => setOpen(at)} />
      </span>
    ),
  };
  const ticks = states.map<Column<Binding>>((state) => ({
    title: state,
    cell: (binding, at) => (
      <input
        type="checkbox"
        aria-label={`${nameOf(binding)} in ${state}`}
        checked={offeredIn(binding).includes(state)}
        onClick={(event) => toggle(binding, at, state) || event.preventDefault()}
      />
    ),
  }));
  const next: Column<Binding> = {
    title: "Moves to",
    cell: (binding, at) => (
      <SelectField
        hideLabel
        label={`${nameOf(binding)} moves to`}
        value={binding.next_state}
        options={[["", "Stays"], ...states.map((state) => [state, state] as const)]}
        onChange={(state) => put(at, { ...binding, next_state: state || undefined })}
      />
    ),
  };
  const opened = open === undefined ? undefined : bindings[open];
  return (
    <Section title="Tools" hint="The states in which each is available, and what follows when it succeeds.">
      {bindings.length ? (
        <div class="states-grid">
          <Table label="Tools by state" rows={bindings} columns={states.length ? [tool, next, ...ticks] : [tool]} />
        </div>
      ) : (
        <Empty icon={Workflow} title="No tools yet">
          Add some under Build.
        </Empty>
      )}
      {opened && open !== undefined && (
        <ConsequencesDialog
          title={`What follows ${nameOf(opened)}`}
          value={opened}
          variables={variables.filter(({ app }) => !app).map(({ name }) => name)}
          onChange={(binding) => put(open, binding)}
          onClose={() => setOpen(undefined)}
        />
      )}
    </Section>
  );
}

function States(editor: Editor<Bot>) {
  const { draft, set, fault, renamePart } = editor;
  function change(states: string[]) {
    const named = (binding: Binding) => [...(binding.states ?? []), binding.next_state];
    const user = draft.bindings?.find((binding) => named(binding).some((each) => each && !states.includes(each)));
    if (user) toast(`${nameOf(user)} uses that state. Change it first.`, "danger");
    else set({ states });
  }
  return (
    <>
      <ListField
        label="States"
        item="state"
        placeholder="A name, such as paid"
        hint="A conversation starts in the first."
        values={draft.states}
        error={fault("states")}
        onChange={change}
        tools={(state) => (
          <RenameButton
            small
            name={state}
            pattern="[a-zA-Z][a-zA-Z0-9_\-]{0,63}"
            about="The tools follow. Text that compares with it, and objects that are in this state, keep the old name."
            onRename={(name) => renamePart("state", state, name)}
          />
        )}
      />
      <Tools {...editor} />
      {(!!draft.states?.length || draft.state_on) && <Keeping {...editor} />}
      <Locks {...editor} />
    </>
  );
}

export default { botTabs: [{ id: "states", title: "States", order: 35, view: States }], css } satisfies Contribution;
