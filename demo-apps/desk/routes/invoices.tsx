/** All invoices in a grid. The filter is in the URL's query. */
import { AG_GRID_LOCALE_DE, AG_GRID_LOCALE_EG, AG_GRID_LOCALE_JP } from "@ag-grid-community/locale";
import { CellStyleModule, ClientSideRowModelModule, type ColDef, LocaleModule, themeQuartz } from "ag-grid-community";
import { AgGridReact, type CustomCellRendererProps } from "ag-grid-react";
import { useMemo } from "react";
import { useNavigate, useSearchParams } from "react-router";
import { useAppState, useCommand } from "tabwire/react";
import { FILTER } from "../commands";
import { useLanguage, type Words } from "../language";
import { balance, CUSTOMERS, type Invoice, matching, owed, STATUSES, statusOf, useInvoices } from "../ledger";
import { CustomerName, InvoiceLink, PageHeading, StatusBadge } from "../parts";

const MODULES = [ClientSideRowModelModule, CellStyleModule, LocaleModule];
const GRID_TEXTS = { en: undefined, de: AG_GRID_LOCALE_DE, ja: AG_GRID_LOCALE_JP, ar: AG_GRID_LOCALE_EG };
const THEME = themeQuartz.withParams({
  accentColor: "var(--accent)",
  backgroundColor: "var(--surface)",
  borderColor: "var(--line)",
  browserColorScheme: "inherit",
  fontFamily: "inherit",
  foregroundColor: "var(--text)",
  headerBackgroundColor: "var(--surface)",
  headerColumnResizeHandleColor: "transparent",
  headerFontSize: 12.5,
  headerHeight: 40,
  headerTextColor: "var(--muted)",
  rowHeight: 44,
  wrapperBorderRadius: 12,
});

type Cell = CustomCellRendererProps<Invoice>;

const columnsIn = ({ t, date, money }: Words): ColDef<Invoice>[] => [
  { field: "id", headerName: t("invoice"), width: 108, cellRenderer: ({ value }: Cell) => <InvoiceLink id={value} /> },
  {
    field: "customer",
    headerName: t("customer"),
    flex: 1,
    minWidth: 190,
    cellRenderer: ({ value }: Cell) => <CustomerName name={value} />,
  },
  {
    headerName: t("status"),
    width: 134,
    valueGetter: ({ data }) => data && statusOf(data),
    cellRenderer: ({ value }: Cell) => <StatusBadge status={value} />,
  },
  { field: "due", headerName: t("due"), width: 124, cellDataType: false, valueFormatter: ({ value }) => date(value) },
  {
    headerName: t("balance"),
    width: 124,
    type: "rightAligned",
    valueGetter: ({ data }) => data && balance(data),
    valueFormatter: ({ value }) => money(value),
  },
];

export function Component() {
  const words = useLanguage();
  const { t, money, lang, dir } = words;
  const navigate = useNavigate();
  const [query, setQuery] = useSearchParams();
  const filter = useMemo(() => FILTER.safeParse(Object.fromEntries(query)).data ?? {}, [query]);
  const invoices = useInvoices();
  const rows = useMemo(() => matching(invoices, filter), [invoices, filter]);
  const columns = useMemo(() => columnsIn(words), [words]);
  const show = (next: Record<string, string | undefined>) =>
    setQuery(Object.entries(next).filter((entry): entry is [string, string] => !!entry[1]));

  useAppState("grid", { filter, count: rows.length, outstanding: owed(rows) / 100 });
  useCommand({
    name: "filter_invoices",
    title: t("filterInvoices"),
    description: "Show only some invoices in the grid. With no arguments it shows all.",
    input: FILTER,
    run: show,
  });

  return (
    <div className="page fills">
      <PageHeading title={t("invoices")} about={`${t("outstanding")}: ${money(owed(rows))}`} />
      <search>
        <fieldset className="segments" aria-label={t("status")}>
          {[undefined, ...STATUSES].map((status) => (
            <button
              key={status ?? "all"}
              type="button"
              aria-pressed={filter.status === status}
              onClick={() => show({ ...filter, status })}
            >
              {t(status ?? "all")}
            </button>
          ))}
        </fieldset>
        <select
          aria-label={t("customer")}
          value={filter.customer ?? ""}
          onChange={({ target }) => show({ ...filter, customer: target.value })}
        >
          <option value="">{t("allCustomers")}</option>
          {CUSTOMERS.map((customer) => (
            <option key={customer}>{customer}</option>
          ))}
        </select>
      </search>
      <div className="grid">
        <AgGridReact<Invoice>
          // The grid reads its language and direction only once.
          key={lang}
          modules={MODULES}
          theme={THEME}
          localeText={GRID_TEXTS[lang]}
          enableRtl={dir === "rtl"}
          columnDefs={columns}
          rowData={rows}
          getRowId={({ data }) => data.id}
          onCellKeyDown={({ event, data }) => {
            if ((event as KeyboardEvent).key === "Enter") void navigate(`/desk/invoices/${data?.id}`);
          }}
        />
      </div>
    </div>
  );
}
