/** A type's objects: filtering, sorting, paging and editing them. */

import { Boxes, Download, Funnel } from "lucide-preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { toJson } from "../../../core/numbers";
import type { Filter, ObjectType } from "../../api-types";
import {
  api,
  attempt,
  Button,
  confirm,
  counted,
  Dialog,
  download,
  type Editor,
  Empty,
  IconButton,
  Loaded,
  Notice,
  Section,
  SelectField,
  Table,
  TextField,
  useQuery,
} from "../../kit";
import { Cell, cellText, propertiesOf, type Row, titleOf } from "./cells";
import { Filters, needsValue } from "./filters";
import { ImportButton } from "./importing";
import { ObjectDialog } from "./object-dialog";
import { usePublished } from "./published";

const PAGE = 25;
const TYPING_PAUSE = 150;
const FORMATS = [
  ["xlsx", "Excel (xlsx)"],
  ["csv", "CSV"],
] as const;

/** Lags while keys are being pressed, so that a large type is not searched for each one. */
function useSettled(text: string): string {
  const [settled, setSettled] = useState(text);
  useLayoutEffect(() => {
    const timer = setTimeout(() => setSettled(text), TYPING_PAUSE);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}

function ExportDialog({ type, onClose }: { type: string; onClose: () => void }) {
  const [format, setFormat] = useState<"xlsx" | "csv">("xlsx");
  const save = () => download("GET /object-exports/{type}", { type, format }, `${type}.${format}`);
  const hint = "All of the objects, in a file that can be imported again. Excel drops the leading zeros of a CSV.";
  return (
    <Dialog title="Export objects" submit="Download" onSubmit={save} onClose={onClose}>
      <SelectField label="Format" hint={hint} options={FORMATS} value={format} onChange={setFormat} />
    </Dialog>
  );
}

function Objects({ type }: { type: ObjectType }) {
  const { name, key = "id" } = type;
  const properties = propertiesOf(type);
  const [sought, setSought] = useState("");
  const [exporting, setExporting] = useState(false);
  const [filters, setFilters] = useState<Filter[]>([]);
  const [order, setOrder] = useState("");
  const [offset, setOffset] = useState(0);
  const [open, setOpen] = useState<{ before?: Row }>();
  const where = filters.filter((filter) => !needsValue(filter) || filter.value);
  const search = useSettled(sought).trim();
  const narrowed = where.length > 0 || search !== "";
  const body = {
    where,
    search,
    offset,
    limit: PAGE,
    order_by: order.slice(1) || null,
    descending: order.startsWith("-"),
  };
  const found = useQuery(() => api("POST /objects/{type}/query", { type: name, body }), [toJson(body), type]);
  const total = found.value?.total ?? 0;
  // The last page is gone when its only row has been deleted.
  const pastTheEnd = !!found.value && offset > 0 && offset >= total;
  useLayoutEffect(() => {
    if (pastTheEnd) setOffset(Math.max(0, Math.ceil(total / PAGE) - 1) * PAGE);
  }, [pastTheEnd]);
  useLayoutEffect(() => setOffset(0), [search, order]);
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
  const columns = properties.map((each) => ({
    title: titleOf(each),
    cell: (row: Row) => <Cell value={row[each.name]} />,
  }));
  const tools = (row: Row) => (
    <>
      <IconButton icon="pencil" label={`Edit ${cellText(row[key])}`} onClick={() => setOpen({ before: row })} />
      <IconButton icon="trash" label={`Delete ${cellText(row[key])}`} onClick={() => remove(row)} />
    </>
  );
  const orders = properties.flatMap((each) => [
    [`+${each.name}`, `By ${titleOf(each)}, rising`] as const,
    [`-${each.name}`, `By ${titleOf(each)}, falling`] as const,
  ]);
  const actions = (
    <>
      <ImportButton type={name} reload={found.reload} />
      <Button icon={Download} onClick={() => setExporting(true)}>
        Export
      </Button>
      <Button icon="plus" onClick={() => setOpen({})}>
        New object
      </Button>
    </>
  );
  return (
    <Section
      title={found.value ? counted(total, narrowed ? "matching object" : "object") : "Objects"}
      actions={actions}
    >
      <div class="row wrap">
        <TextField
          hideLabel
          type="search"
          label="Search objects"
          placeholder="Search…"
          value={sought}
          onChange={setSought}
        />
        <SelectField hideLabel label="Order" options={[["", "By key"], ...orders]} value={order} onChange={setOrder} />
        <Button icon={Funnel} onClick={() => filter([...filters, { property: key }])}>
          Add filter
        </Button>
        <span class="grow" />
        {total > 0 && !narrowed && (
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
          ) : total ? null : (
            <Empty icon={Boxes} title={narrowed ? "Nothing matches" : "No objects yet"}>
              {narrowed ? "Change the search, or remove a filter." : "Import a file, or add one."}
            </Empty>
          )
        }
      </Loaded>
      {total > PAGE && !pastTheEnd && (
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
      {exporting && <ExportDialog type={name} onClose={() => setExporting(false)} />}
      {open && (
        <ObjectDialog type={type} object={open.before} onChange={found.reload} onClose={() => setOpen(undefined)} />
      )}
    </Section>
  );
}

export function Browser(editor: Editor<ObjectType>) {
  const { stored } = editor;
  const published = usePublished(editor);
  if (!stored.version)
    return (
      <Empty icon={Boxes} title="Publish this type first">
        Then it can hold objects.
      </Empty>
    );
  return (
    <div class="flow-wide stack roomy">
      {stored.changed && (
        <Notice>These are the objects as they are now. They change when you publish the draft.</Notice>
      )}
      <Loaded query={published}>{(type) => <Objects type={type} />}</Loaded>
    </div>
  );
}
