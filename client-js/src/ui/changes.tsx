/** How a value has changed, in words and values. */

import type { ComponentChildren } from "preact";
import { fromJson } from "../core/numbers";
import type { Change } from "../protocol";
import { isRecord, labelsOf, own, same } from "./schema";
import { parametersOf, Value } from "./values";
import { useT } from "./words";

/** The hub gives a long value as its size and the start of its JSON. Of a list or an object, only the size reads well. */
function parsed(text: string): unknown {
  try {
    return fromJson(text);
  } catch {
    return text.replace(/: [[{].*/s, "");
  }
}

const labelOf = (key: string) => labelsOf(parametersOf({ [key]: 0 }), [key], undefined).get(key);
const isNested = (value: unknown) => isRecord(value) || (Array.isArray(value) && value.some(isRecord));

function Difference({ name, before, after }: { name: ComponentChildren; before: unknown; after: unknown }) {
  const t = useT();
  const show = (value: unknown) =>
    value === undefined ? <span class="muted">{t("form.not_set")}</span> : <Value value={value} />;
  if (same(before, after)) return <p>{t.rich("value.changed", { name })}</p>;
  if (isRecord(before) && isRecord(after)) {
    const keys = Object.keys({ ...before, ...after }).filter((key) => !same(own(before, key), own(after, key)));
    return (
      <>
        {keys.map((key) => (
          <Difference
            key={key}
            name={[name, " › ", <Value key="key" value={key} />]}
            before={own(before, key)}
            after={own(after, key)}
          />
        ))}
      </>
    );
  }
  if (!isNested(before) && !isNested(after)) {
    return <div>{t.rich("card.value_change", { name, before: show(before), after: show(after) })}</div>;
  }
  return (
    <div>
      {t.rich("value.changed", { name })}
      <p class="caption">{t("value.before")}</p>
      {show(before)}
      <p class="caption">{t("value.now")}</p>
      {show(after)}
    </div>
  );
}

export function ValueChange({ change: { key, before, after }, label }: { change: Change; label?: string }) {
  return <Difference name={<bdi>{label ?? labelOf(key)}</bdi>} before={parsed(before)} after={parsed(after)} />;
}
