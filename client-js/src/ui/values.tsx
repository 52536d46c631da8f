/** JSON for people: labelled values, with the raw text a click away. */

import { type ComponentChildren, Fragment } from "preact";
import { useState } from "preact/hooks";
import { Badge, Button, Disclosure, SCROLLS } from "./controls";
import { decimalMark, readableTime } from "./formats";
import { useHidden } from "./host";
import { reveal, revealedJson } from "./invisible";
import { Literal } from "./literal";
import { isRecord, itemOf, labelsOf, own, propertyOf, resolve, type Schema, variantFor, variantsOf } from "./schema";
import { Grid } from "./table";
import { cellText } from "./value-text";
import { useT } from "./words";

/** A summary of each string that stands for a large value, such as "5,000 items". */
export type Handles = Record<string, string>;

/** The start of a long list, a button that shows more of it, and a function that shows it all. */
export function useFirst<Item>(items: Item[], first = 10): [Item[], ComponentChildren, () => void] {
  const t = useT();
  const [count, setCount] = useState(first);
  const left = items.length - count;
  const more = left > 0 && (
    <Button small look="quiet" class="start" onClick={() => setCount(count + 200)}>
      {t("value.more", { count: left })}
    </Button>
  );
  return [items.slice(0, count), more, () => setCount(Math.max(count, items.length + 1))];
}

interface ValueProps {
  value: unknown;
  /** Gives fields their titles. */
  schema?: Schema;
  root?: unknown;
  handles?: Handles;
  /** Lets the person look behind a handle. */
  showHandle?: (handle: string, summary: string) => ComponentChildren;
}

const isScalar = (value: unknown) => typeof value !== "object" || value === null;
/** Short enough for one line. Text with a separator is not, or "a, b" could pass for two items. */
const isInline = (value: unknown) =>
  Array.isArray(value) &&
  value.length <= 12 &&
  value.every((item) => isScalar(item) && /^[^,;\n]{1,24}$/.test(String(item)));

export function Value(props: ValueProps) {
  const t = useT();
  const { value, schema = {}, root, handles, showHandle } = props;
  const summary = typeof value === "string" && own(handles, value);
  if (summary) return <>{showHandle?.(value as string, summary) ?? <Badge>{reveal(summary)}</Badge>}</>;
  if (value === "" || (!isScalar(value) && !Object.keys(value as object).length))
    return <span class="muted">{t("value.empty")}</span>;
  // Text that only looks like a day may be an id, so a day with no time needs its schema to say that it is one.
  const time =
    typeof value === "string" && (value.includes("T") || schema.format === "date") && readableTime(value, t.locale);
  if (time)
    return (
      <time dateTime={value} title={value}>
        {time}
      </time>
    );
  if (isScalar(value)) return <Literal text={typeof value === "string" ? value : cellText(t, value)} />;
  if (Array.isArray(value) && isInline(value) && !value.some((item) => own(handles, String(item)))) {
    const separator = decimalMark(t.locale) === "," ? "; " : ", ";
    return <span>{value.map((item, index) => [index > 0 && separator, <Value key={index} value={item} />])}</span>;
  }
  const variants = variantsOf(schema, root);
  const shape = variants[variantFor(variants, value, root)] ?? {};
  const columns = Array.isArray(value) && columnsOf(value);
  if (columns) return <Rows {...props} schema={shape} columns={columns} />;
  return Array.isArray(value) ? <List {...props} schema={shape} /> : <Labelled {...props} schema={shape} />;
}

/** The fields of a list of like objects: flat ones, each with most of the fields that any has. */
function columnsOf(items: unknown[]): string[] | undefined {
  if (items.length < 2 || !items.every(isRecord)) return undefined;
  const columns = [...new Set(items.flatMap(Object.keys))];
  const fits = (item: object) =>
    Object.keys(item).length > columns.length / 2 &&
    Object.values(item).every((part) => isScalar(part) || isInline(part));
  return items.every(fits) ? columns : undefined;
}

function Rows({ value, schema = {}, columns, ...rest }: ValueProps & { columns: string[] }) {
  const [items, more] = useFirst(value as Record<string, unknown>[], 5);
  const labels = labelsOf(itemOf(schema, 0, rest.root), columns, rest.root);
  const cells = (item: Record<string, unknown>) =>
    columns.map((key) => Object.hasOwn(item, key) && <Value key={key} {...rest} value={item[key]} />);
  return (
    <>
      <Grid columns={columns.map((key) => <bdi key={key}>{labels.get(key)}</bdi>)} rows={items.map(cells)} />
      {more}
    </>
  );
}

function List({ value, schema = {}, ...rest }: ValueProps) {
  const [items, more] = useFirst(value as unknown[], 5);
  return (
    <>
      <ol class="plain value-list">
        {items.map((item, index) => (
          <li key={index}>
            <Value {...rest} value={item} schema={itemOf(schema, index, rest.root)} />
          </li>
        ))}
      </ol>
      {more}
    </>
  );
}

function Labelled({ value, schema = {}, ...rest }: ValueProps) {
  const [entries, more] = useFirst(Object.entries(value as object), 40);
  const labels = labelsOf(schema, Object.keys(value as object), rest.root);
  return (
    <>
      <dl class="values">
        {entries.map(([key, part]) => {
          const property = propertyOf(schema, key, rest.root);
          const wide = isRecord(part) || (Array.isArray(part) && part.some(isRecord)) ? "wide" : undefined;
          return (
            <Fragment key={key}>
              <dt class={wide}>
                <bdi>{labels.get(key)}</bdi>
              </dt>
              <dd class={wide}>
                <Value {...rest} value={part} schema={property} />
              </dd>
            </Fragment>
          );
        })}
      </dl>
      {more}
    </>
  );
}

/** Stands in for the schema of a call that no longer carries one, so that its arguments keep their labels. */
export function parametersOf(given: object): Schema {
  return { properties: Object.fromEntries(Object.keys(given).map((key) => [key, {}])) };
}

export function Code({ text }: { text: string }) {
  return (
    <pre class="code" {...SCROLLS}>
      <code>{text}</code>
    </pre>
  );
}

export function Values({ schema, ...rest }: Omit<ValueProps, "schema" | "root"> & { schema?: unknown }) {
  const t = useT();
  const raw = !useHidden("raw-json");
  return (
    <div class="field">
      <div>
        <Value {...rest} schema={resolve(schema, schema)} root={schema} />
      </div>
      {raw && (
        <Disclosure class="hint" summary={t("value.raw")}>
          {() => <Code text={revealedJson(rest.value, 2)} />}
        </Disclosure>
      )}
    </div>
  );
}
