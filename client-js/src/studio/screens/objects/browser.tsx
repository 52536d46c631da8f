/** A type's objects: filtering, sorting, paging and editing them. */

import { Boxes, Funnel } from "lucide-preact";
import { useState } from "preact/hooks";
import { toJson } from "../../../core/numbers";
import type { Filter, ObjectType, Property } from "../../api-types";
import {
  api,
  attempt,
  Button,
  confirm,
  counted,
  Dialog,
  type Editor,
  Empty,
  IconButton,
  Loaded,
  removed,
  replaced,
  SchemaForm,
  Section,
  SelectField,
  Table,
  TextField,
  useQuery,
} from "../../kit";
import { schemaOfAll } from "./datatypes";
import { cellText, ImportButton } from "./importing";

type Row = Record<string, unknown>;

const PAGE = 25;
const OPERATORS = [
  ["=", "is"],
  ["!=", "is not"],
  ["contains", "contains"],
  ["<", "is below"],
  ["<=", "is at most"],
  [">", "is above"],
  [">=", "is at least"],
  ["empty", "is empty"],
  ["not_empty", "is not empty"],
] as const;
const needsValue = ({ op }: Filter) => op !== "empty" && op !== "not_empty";

function Filters({
  properties,
  value,
  onChange,
}: {
  properties: Property[];
  value: Filter[];
  onChange: (value: Filter[]) => void;
}) {
  const names = properties.map(({ name }) => [name, name] as const);
  return (
    <>
      {value.map((filter, at) => {
        const set = (patch: Partial<Filter>) => onChange(replaced(value, at, { ...filter, ...patch }));
        const choices = properties.find(({ name }) => name === filter.property)?.choices;
        return (
          <div key={at} class="row flow-filter">
            <SelectField
              hideLabel
              label="Property"
              options={names}
              value={filter.property}
              onChange={(property) => set({ property, value: "" })}
            />
            <SelectField
              hideLabel
              label="Test"
              options={OPERATORS}
              value={filter.op ?? "="}
              onChange={(op) => set({ op })}
            />
            {needsValue(filter) && (
              <TextField
                hideLabel
                label="Value"
                suggestions={choices}
                value={cellText(filter.value)}
                onChange={(value) => set({ value })}
              />
            )}
            <IconButton icon="close" label="Remove this filter" onClick={() => onChange(removed(value, at))} />
          </div>
        );
      })}
    </>
  );
}

function ObjectDialog(props: { type: ObjectType; before?: Row; onSaved: () => void; onClose: () => void }) {
  const { type, before, onSaved, onClose } = props;
  const [after, setAfter] = useState<Row>(
    Object.fromEntries(Object.entries(before ?? {}).filter(([, value]) => value !== null)),
  );
  const save = () => api("POST /objects/{type}/edit", { type: type.name, body: { before, after } }).then(onSaved);
  return (
    <Dialog title={`${before ? "Edit" : "New"} ${type.name}`} onSubmit={save} onClose={onClose}>
      <SchemaForm
        schema={schemaOfAll(type.properties ?? [{ name: "id" }])}
        locked={before && [type.key ?? "id"]}
        value={after}
        onChange={setAfter}
      />
    </Dialog>
  );
}

function Objects({ type, version }: { type: ObjectType; version: number }) {
  const { name, key = "id", properties = [{ name: "id" }] } = type;
  const [filters, setFilters] = useState<Filter[]>([]);
  const [order, setOrder] = useState("");
  const [offset, setOffset] = useState(0);
  const [open, setOpen] = useState<{ before?: Row }>();
  const where = filters.filter((filter) => !needsValue(filter) || filter.value);
  const body = { where, offset, limit: PAGE, order_by: order.slice(1) || null, descending: order.startsWith("-") };
  const found = useQuery(() => api("POST /objects/{type}/query", { type: name, body }), [toJson(body), version]);
  const total = found.value?.total ?? 0;
  function filter(next: Filter[]) {
    setFilters(next);
    setOffset(0);
  }
  async function remove(before?: Row) {
    const title = before ? `Delete ${cellText(before[key])}?` : `Delete every ${name}?`;
    if (!(await confirm({ title, text: "This cannot be undone.", action: "Delete" }))) return;
    await attempt(
      () =>
        before
          ? api("POST /objects/{type}/edit", { type: name, body: { before } })
          : api("DELETE /objects/{type}", { type: name }),
      "Deleted",
    );
    found.reload();
  }
  const columns = properties.map(({ name, title }) => ({
    title: title || name,
    cell: (row: Row) => (
      <span class="flow-cell clip" title={cellText(row[name])}>
        {cellText(row[name])}
      </span>
    ),
  }));
  const tools = (row: Row) => (
    <>
      <IconButton icon="pencil" label={`Edit ${cellText(row[key])}`} onClick={() => setOpen({ before: row })} />
      <IconButton icon="trash" label={`Delete ${cellText(row[key])}`} onClick={() => remove(row)} />
    </>
  );
  const orders = properties.flatMap(({ name }) => [
    [`+${name}`, `By ${name}, rising`] as const,
    [`-${name}`, `By ${name}, falling`] as const,
  ]);
  const actions = (
    <>
      <ImportButton type={name} reload={found.reload} />
      <Button icon="plus" onClick={() => setOpen({})}>
        New object
      </Button>
    </>
  );
  return (
    <Section
      title={found.value ? counted(total, where.length ? "matching object" : "object") : "Objects"}
      actions={actions}
    >
      <div class="row">
        <SelectField hideLabel label="Order" options={[["", "By key"], ...orders]} value={order} onChange={setOrder} />
        <Button icon={Funnel} onClick={() => filter([...filters, { property: key }])}>
          Add filter
        </Button>
        <span class="grow" />
        {total > 0 && !where.length && (
          <Button look="quiet" icon="trash" onClick={() => remove()}>
            Delete all
          </Button>
        )}
      </div>
      <Filters properties={properties} value={filters} onChange={filter} />
      <Loaded query={found}>
        {({ objects }) =>
          objects?.length ? (
            <Table
              label="Objects"
              rows={objects}
              idOf={(object) => object[type.key ?? "id"]}
              columns={[...columns, { title: "Actions", hidden: true, cell: tools }]}
            />
          ) : (
            <Empty icon={Boxes} title={where.length ? "Nothing matches" : "No objects yet"}>
              {where.length ? "Change or remove a filter." : "Import a file, or add one."}
            </Empty>
          )
        }
      </Loaded>
      {(total > PAGE || offset > 0) && (
        <div class="row">
          <span class="hint grow">
            {(offset + 1).toLocaleString()} to {Math.min(offset + PAGE, total).toLocaleString()}
          </span>
          <Button disabled={!offset} onClick={() => setOffset(offset - PAGE)}>
            Previous
          </Button>
          <Button disabled={offset + PAGE >= total} onClick={() => setOffset(offset + PAGE)}>
            Next
          </Button>
        </div>
      )}
      {open && (
        <ObjectDialog type={type} before={open.before} onSaved={found.reload} onClose={() => setOpen(undefined)} />
      )}
    </Section>
  );
}

export function Browser({ draft, stored }: Editor<ObjectType>) {
  if (!stored.version)
    return (
      <Empty icon={Boxes} title="Publish this type first">
        Then it can hold objects.
      </Empty>
    );
  if (stored.changed)
    return (
      <Empty icon={Boxes} title="This type has changes">
        Publish them, or go back to the published version under Versions, to see its objects.
      </Empty>
    );
  return (
    <div class="flow-wide">
      <Objects type={draft} version={stored.version} />
    </div>
  );
}
