/** What the commands draw in the chat: a diff on a card, a picker, and a list of results. */
import { useState } from "react";
import type { AskProps } from "tabwire/react";
import { type Text, useLanguage, type Words } from "./language";
import {
  balance,
  CUSTOMERS,
  type Customer,
  type Invoice,
  matching,
  owed,
  statusOf,
  type summary,
  total,
  useInvoice,
  useInvoices,
} from "./ledger";
import { CustomerName, InvoiceLink, StatusBadge } from "./parts";

const shown = (invoice: Invoice, { t, date, money, percent }: Words): [Text, string][] => [
  ["due", date(invoice.due)],
  ["reference", invoice.reference],
  ["discount", percent(invoice.discount)],
  ["total", money(total(invoice))],
  ["paid", money(invoice.paid)],
  ["balance", money(balance(invoice))],
  ["status", t(statusOf(invoice))],
];

/** What would change, with all that follows from it. It is drawn from the live invoice. */
export function InvoiceDiff({ id, changes }: { id?: string; changes: (invoice: Invoice) => Partial<Invoice> }) {
  const words = useLanguage();
  const invoice = useInvoice(id);
  if (!invoice) return null;
  const before = new Map(shown(invoice, words));
  const rows = shown({ ...invoice, ...changes(invoice) }, words).filter(([field, now]) => now !== before.get(field));
  return (
    <div className="diff">
      <p>
        <CustomerName name={invoice.customer} /> <InvoiceLink id={invoice.id} />
      </p>
      <dl>
        {rows.map(([field, value]) => (
          <div key={field}>
            <dt>{words.t(field)}</dt>
            <dd>
              <del>{before.get(field)}</del> <ins>{value}</ins>
            </dd>
          </div>
        ))}
      </dl>
    </div>
  );
}

export function CustomerPicker({ respond }: AskProps<object, Customer>) {
  const { t, roundMoney } = useLanguage();
  const invoices = useInvoices();
  const [failed, setFailed] = useState(false);
  return (
    <div className="picker">
      {CUSTOMERS.map((customer) => (
        <button
          key={customer}
          type="button"
          disabled={!respond}
          onClick={() => respond?.(customer).catch(() => setFailed(true))}
        >
          <CustomerName name={customer} />
          <span className="amount">{roundMoney(owed(matching(invoices, { customer })))}</span>
        </button>
      ))}
      {failed && <p role="alert">{t("notSent")}</p>}
    </div>
  );
}

export interface Found {
  count: number;
  outstanding: number;
  largest: ReturnType<typeof summary>[];
}

export function FoundInvoices({ found }: { found: Found }) {
  const { t, money } = useLanguage();
  return (
    <ul className="found">
      {found.largest.map(({ id, customer, status, balance }) => (
        <li key={id}>
          <span>
            <InvoiceLink id={id} />
            <small>{customer}</small>
          </span>
          <StatusBadge status={status} />
          <span className="amount">{money(balance * 100)}</span>
        </li>
      ))}
      <li className="sum">
        <span>
          {t("outstanding")} ({found.count})
        </span>
        <span className="amount">{money(found.outstanding * 100)}</span>
      </li>
    </ul>
  );
}
