/** Making or editing one object, while others may be editing it too. */

import { useState } from "preact/hooks";
import { toJson } from "../../../core/numbers";
import type { ObjectType } from "../../api-types";
import { ApiError, api, Cancelled, Dialog, Notice, SchemaForm } from "../../kit";
import { CaseLog } from "../states/case-log";
import { cellText, propertiesOf, type Row, titleOf } from "./cells";
import { schemaOfAll } from "./datatypes";

const filled = (row: Row = {}) => Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null));
const differ = (one: unknown, other: unknown) => toJson(one ?? null) !== toJson(other ?? null);

interface ObjectProps {
  type: ObjectType;
  /** As it was listed. */
  object?: Row;
  /** It has been saved, or found to have changed. */
  onChange: () => void;
  onClose: () => void;
}

export function ObjectDialog({ type, object, onChange, onClose }: ObjectProps) {
  const { name, key = "id" } = type;
  const properties = propertiesOf(type);
  const [before, setBefore] = useState(object);
  const [after, setAfter] = useState(filled(object));
  const [news, setNews] = useState<string>();

  /** Takes up the other person's changes, in every field that has not been edited here. */
  function catchUp(seen: Row, now: Row | undefined) {
    setBefore(now);
    if (!now) return setNews("Someone else has deleted it. Save to make it again.");
    const theirs = properties.filter(({ name }) => differ(seen[name], now[name]));
    const untouched = theirs.filter(({ name }) => !differ(seen[name], after[name]));
    setAfter(filled({ ...after, ...Object.fromEntries(untouched.map(({ name }) => [name, now[name]])) }));
    const changes = theirs.map((each) => `${titleOf(each)} to ${cellText(now[each.name]) || "empty"}`).join(", ");
    setNews(`Someone else has changed ${changes}. Your own edits are kept below. Save again to store them.`);
  }
  async function save() {
    try {
      await api("POST /objects/{type}/edit", {
        type: name,
        body: { before, after: { ...after, ...(object && { [key]: object[key] }) } },
      });
    } catch (error) {
      if (!before || !(error instanceof ApiError) || error.code !== "conflict") throw error;
      const now = await api("GET /objects/{type}/{key}", { type: name, key: cellText(before[key]) }).catch(
        (missing: ApiError) => (missing.code === "not_found" ? undefined : Promise.reject(error)),
      );
      if (!differ(now, before)) throw error;
      catchUp(before, now);
      throw new Cancelled();
    } finally {
      onChange();
    }
  }
  // An object may keep a value that its type has stopped allowing, so that its other values can still be edited.
  const fields = properties
    .filter((each) => each.name !== key || !(object || each.generated))
    .map((each) => {
      const stored = before?.[each.name];
      const choices =
        each.choices && typeof stored === "string" ? [...new Set([...each.choices, stored])] : each.choices;
      return { ...each, choices, optional: each.optional || stored === null };
    });
  return (
    <Dialog title={object ? `Edit ${cellText(object[key])}` : `New ${name}`} onSubmit={save} onClose={onClose}>
      {news && (
        <div role="alert">
          <Notice tone="warning">{news}</Notice>
        </div>
      )}
      {object && <CaseLog type={name} id={String(object[key])} />}
      <SchemaForm key={news} schema={schemaOfAll(fields)} value={after} onChange={setAfter} />
    </Dialog>
  );
}
