/** Ratings with their comments, and the conversations that people shared with them. */

import { FlaskConical, MessageSquareText, ThumbsDown, ThumbsUp } from "lucide-preact";
import { useState } from "preact/hooks";
import { toJson } from "../../../core/numbers";
import { reveal } from "../../../ui/invisible";
import type { CaseMessage, RatingRow } from "../../api-types";
import {
  api,
  attempt,
  Badge,
  Button,
  Dialog,
  Empty,
  go,
  Loaded,
  Markdown,
  Pager,
  Section,
  SelectField,
  Time,
  toast,
  useQuery,
} from "../../kit";

function Said({ message: { role, type, content, name, ...call } }: { message: CaseMessage }) {
  if (type === "functioncall" || type === "functionresponse") {
    const value = toJson(type === "functioncall" ? call.arguments : call.response) ?? "";
    return (
      <p class="hint shared-call">
        {type === "functioncall" ? "Called" : "Result of"} <code>{name}</code> {reveal(value.slice(0, 2000))}
      </p>
    );
  }
  return role === "user" ? <p class="box literal">{content}</p> : <Markdown text={content ?? ""} />;
}

function SharedDialog({ id, name, onClose }: RatingRow & { onClose: () => void }) {
  const shared = useQuery(() => api("GET /feedback/{id}/conversation", { id }), [id]);
  return (
    <Dialog wide title={`Shared by ${name}`} onClose={onClose}>
      <Loaded query={shared}>{(messages) => messages.map((message, at) => <Said key={at} message={message} />)}</Loaded>
    </Dialog>
  );
}

async function saveAsTest({ id, rating }: RatingRow) {
  const { suite, added } = await api("POST /feedback/{id}/test", { id });
  const next = rating === "bad" ? ". Now edit it to expect what should have happened" : "";
  toast(added.length ? `Saved as a test${next}` : "This turn is saved already");
  go("tests", suite);
}

function Rating({ row }: { row: RatingRow }) {
  const [reading, setReading] = useState(false);
  const good = row.rating === "good";
  return (
    <li class="box stack">
      <div class="row wrap">
        <Badge tone={good ? "success" : "danger"} icon={good ? ThumbsUp : ThumbsDown}>
          {good ? "Good" : "Bad"}
        </Badge>
        <span class="grow hint">
          {reveal(row.name)} · <Time at={row.at} />
          {row.bot && ` · ${row.version ? `version ${row.version}` : "draft"}`}
        </span>
        {row.shared && (
          <Button small icon={MessageSquareText} onClick={() => setReading(true)}>
            Read conversation
          </Button>
        )}
        {row.shared && row.bot && (
          <Button small icon={FlaskConical} onClick={() => attempt(() => saveAsTest(row))}>
            Save as test
          </Button>
        )}
      </div>
      {row.comment && (
        <p class="literal" dir="auto">
          {row.comment}
        </p>
      )}
      {reading && <SharedDialog {...row} onClose={() => setReading(false)} />}
    </li>
  );
}

export function RatingList({ bot }: { bot: string }) {
  const [shown, setShown] = useState("");
  const [cursors, setCursors] = useState<string[]>([]);
  const rating = (shown || null) as RatingRow["rating"] | null;
  const page = useQuery(() => api("GET /feedback", { bot, rating, cursor: cursors.at(-1) }), [shown, cursors], 15_000);
  const filter = (
    <SelectField
      hideLabel
      label="Show"
      options={[
        ["", "Good and bad"],
        ["bad", "Only bad"],
        ["good", "Only good"],
      ]}
      value={shown}
      onChange={(value) => {
        setShown(value);
        setCursors([]);
      }}
    />
  );
  return (
    <Section title="Ratings" actions={filter}>
      <Loaded query={page}>
        {({ rows, older }) => (
          <>
            {rows.length ? (
              <ul class="plain stack">
                {rows.map((row) => (
                  <Rating key={row.id} row={row} />
                ))}
              </ul>
            ) : (
              <Empty icon={ThumbsUp} title={shown ? `No ${shown} ratings` : "No ratings yet"}>
                People rate a reply with the thumbs under it.
              </Empty>
            )}
            <Pager cursors={cursors} older={older} onChange={setCursors} />
          </>
        )}
      </Loaded>
    </Section>
  );
}
