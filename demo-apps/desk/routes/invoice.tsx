/** One invoice, with a modal dialog that records a payment. */
import { type FormEvent, useEffect, useId, useRef, useState } from "react";
import { useParams } from "react-router";
import { useAppState, useCommand } from "tabwire/react";
import { z } from "zod";
import { INVOICE_ID } from "../commands";
import { type Text, useLanguage } from "../language";
import { balance, change, type Invoice, invoiceWith, statusOf, subtotal, summary, total, useInvoice } from "../ledger";
import { PageHeading, StatusBadge } from "../parts";
import { Missing } from "../shell";
import { useUser } from "../users";
import { InvoiceDiff } from "../views";

const withPayment = ({ paid }: Invoice, euros: number) => ({ paid: paid + Math.round(euros * 100) });

function PaymentDialog({ invoice, onClose }: { invoice: Invoice; onClose(): void }) {
  const { t, money } = useLanguage();
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useEffect(() => dialog.current?.showModal(), []);
  const record = ({ currentTarget }: FormEvent<HTMLFormElement>) =>
    change(invoice.id, withPayment(invoice, Number(new FormData(currentTarget).get("amount"))));
  const most = balance(invoice) / 100;
  return (
    <dialog ref={dialog} onClose={onClose} aria-labelledby={heading}>
      <form method="dialog" onSubmit={record}>
        <h2 id={heading}>{t("recordPayment")}</h2>
        <p>
          {invoice.id} · {t("balance")}: {money(balance(invoice))}
        </p>
        <label>
          {t("amount")} (€)
          <input
            name="amount"
            type="number"
            min={0.01}
            max={most}
            step={0.01}
            defaultValue={most.toFixed(2)}
            required
          />
        </label>
        <div className="actions">
          <button type="button" className="button" onClick={() => dialog.current?.close()}>
            {t("cancel")}
          </button>
          <button type="submit" className="button primary">
            {t("save")}
          </button>
        </div>
      </form>
    </dialog>
  );
}

function Facts({ className, rows }: { className: string; rows: [Text, string][] }) {
  const { t } = useLanguage();
  return (
    <dl className={className}>
      {rows.map(([text, value]) => (
        <div key={text}>
          <dt>{t(text)}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function Lines({ invoice }: { invoice: Invoice }) {
  const { t, money } = useLanguage();
  return (
    <table>
      <thead>
        <tr>
          <th>{t("service")}</th>
          <th className="amount">{t("quantity")}</th>
          <th className="amount optional">{t("price")}</th>
          <th className="amount">{t("amount")}</th>
        </tr>
      </thead>
      <tbody>
        {invoice.lines.map(({ service, quantity, price }) => (
          <tr key={service}>
            <td>{t(service)}</td>
            <td className="amount">{quantity}</td>
            <td className="amount optional">{money(price)}</td>
            <td className="amount">{money(quantity * price)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function InvoicePage({ invoice }: { invoice: Invoice }) {
  const { t, money, date, percent } = useLanguage();
  const { role } = useUser();
  const [paying, setPaying] = useState(false);
  const unpaid = balance(invoice) > 0;
  useAppState("invoice", summary(invoice));
  useCommand({
    name: "open_payment_form",
    title: t("openPaymentForm"),
    description: "Open the dialog in which the person records a payment on this invoice.",
    run() {
      if (!unpaid) throw new Error(`Nothing is owed on ${invoice.id}.`);
      setPaying(true);
    },
  });
  useCommand({
    name: "record_payment",
    title: t("recordPayment"),
    description: "Record a payment on an invoice.",
    input: z.object({ id: INVOICE_ID, amount: z.number().min(0.01).describe("In euros.") }),
    undoable: true,
    card: ({ args }) => <InvoiceDiff id={args.id} changes={(before) => withPayment(before, args.amount ?? 0)} />,
    run({ id, amount }, call) {
      if (!balance(invoiceWith(id))) throw new Error(`Nothing is owed on ${id}.`);
      change(id, withPayment(invoiceWith(id), amount));
      // Only this payment is taken back, whatever has been paid since.
      call.undo(() => change(id, withPayment(invoiceWith(id), -amount)));
      setPaying(false);
      return summary(invoiceWith(id));
    },
  });

  const title = (
    <>
      {invoice.id} <StatusBadge status={statusOf(invoice)} />
    </>
  );
  return (
    <div className="page">
      <PageHeading title={title} about={invoice.customer}>
        {unpaid && (
          <div className="actions">
            {role === "controller" && (
              <button type="button" className="button" onClick={() => change(invoice.id, { writtenOff: true })}>
                {t("writeOff")}
              </button>
            )}
            <button type="button" className="button primary" onClick={() => setPaying(true)}>
              {t("recordPayment")}
            </button>
          </div>
        )}
      </PageHeading>
      <Facts
        className="panel facts"
        rows={[
          ["issued", date(invoice.issued)],
          ["due", date(invoice.due)],
          ["reference", invoice.reference],
        ]}
      />
      <section className="panel flush">
        <Lines invoice={invoice} />
        <Facts
          className="sums"
          rows={[
            ["subtotal", money(subtotal(invoice))],
            ["discount", percent(invoice.discount)],
            ["total", money(total(invoice))],
            ["paid", money(invoice.paid)],
            ["balance", money(balance(invoice))],
          ]}
        />
      </section>
      {paying && <PaymentDialog invoice={invoice} onClose={() => setPaying(false)} />}
    </div>
  );
}

export function Component() {
  const invoice = useInvoice(useParams().id);
  return invoice ? <InvoicePage key={invoice.id} invoice={invoice} /> : <Missing text="noSuchPage" />;
}
