/** Tests: suites of regression cases, and the button that makes them from a conversation. */

import { FlaskConical } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Suite } from "../../api-types";
import {
  api,
  Button,
  type Contribution,
  counted,
  Dialog,
  definitionScreen,
  type TestedConversation,
  TextField,
  toast,
  useQuery,
} from "../../kit";
import { Cases } from "./cases";
import css from "./tests.css";

function SaveDialog({ bot, conversation, onClose }: TestedConversation & { onClose: () => void }) {
  const [name, setName] = useState(bot);
  const { value: suites = [] } = useQuery(() => api("GET /definitions/{kind}", { kind: "suite" }), []);
  async function save() {
    const { added } = await api("POST /suites/{name}/cases", { name, body: { conversation } });
    toast(added.length ? `Saved ${counted(added.length, "case")} under Tests` : "These turns are saved already");
  }
  return (
    <Dialog title="Save as test" onSubmit={save} onClose={onClose}>
      <p class="muted">
        Each turn becomes a case that expects the same calls. Its messages, results and app state are kept after the
        conversation expires.
      </p>
      <TextField
        mono
        required
        label="Suite"
        hint="A new name makes a new suite."
        pattern="[a-zA-Z][a-zA-Z0-9_\-]{0,63}"
        suggestions={suites.filter(({ draft }) => draft.bot === bot).map(({ draft }) => String(draft.name))}
        value={name}
        onChange={setName}
      />
    </Dialog>
  );
}

function SaveAsTest(props: TestedConversation) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button small icon={FlaskConical} onClick={() => setOpen(true)}>
        Save as test
      </Button>
      {open && <SaveDialog {...props} onClose={() => setOpen(false)} />}
    </>
  );
}

export default {
  screens: [
    definitionScreen<Suite>({
      kind: "suite",
      path: "tests",
      title: "Tests",
      noun: "suite",
      renamable: true,
      icon: FlaskConical,
      order: 70,
      about: "Check that a bot still makes the right calls after you change it, its apps or its model.",
      tabs: [{ id: "cases", title: "Cases", view: Cases }],
    }),
  ],
  conversationActions: [SaveAsTest],
  css,
} satisfies Contribution;
