/** Totals, the age of what is owed, and who owes it. */
import { Link } from "react-router";
import { useAppState } from "tabwire/react";
import { type Text, useLanguage } from "../language";
import { CUSTOMERS, daysLate, matching, owed, useInvoices } from "../ledger";
import { CustomerName, PageHeading } from "../parts";

/** Each with the first and last day past the due date that it holds. */
const AGES: [Text, number, number][] = [
  ["notDue", -Infinity, 0],
  ["days30", 1, 30],
  ["days60", 31, 60],
  ["daysMore", 61, Infinity],
];

export function Component() {
  const { t, roundMoney } = useLanguage();
  const invoices = useInvoices();
  const totals = {
    outstanding: owed(invoices),
    overdue: owed(matching(invoices, { status: "overdue" })),
    collected: invoices.reduce((sum, { paid }) => sum + paid, 0),
  };
  useAppState("totals", Object.fromEntries(Object.entries(totals).map(([name, cents]) => [name, cents / 100])));
  const ages = AGES.map(([text, from, to]) => ({
    text,
    amount: owed(invoices.filter((invoice) => daysLate(invoice) >= from && daysLate(invoice) <= to)),
  }));
  const debtors = CUSTOMERS.map((customer) => ({
    customer,
    amount: owed(matching(invoices, { customer })),
    late: owed(matching(invoices, { customer, status: "overdue" })),
  })).sort((a, b) => b.amount - a.amount);
  return (
    <div className="page">
      <PageHeading title={t("overview")} about={t("aboutOverview")} />
      <dl className="totals">
        {Object.entries(totals).map(([name, amount]) => (
          <div key={name} className="panel">
            <dt>{t(name as keyof typeof totals)}</dt>
            <dd className={name}>{roundMoney(amount)}</dd>
          </div>
        ))}
      </dl>
      <section className="panel ageing">
        <h2>{t("ageing")}</h2>
        <div className="bar">
          {ages.map(({ text, amount }) => (
            <span key={text} className={text} style={{ flexGrow: amount }} />
          ))}
        </div>
        <dl>
          {ages.map(({ text, amount }) => (
            <div key={text} className={text}>
              <dt>{t(text)}</dt>
              <dd>{roundMoney(amount)}</dd>
            </div>
          ))}
        </dl>
      </section>
      <section className="panel flush">
        <table>
          <thead>
            <tr>
              <th>{t("customer")}</th>
              <th className="amount optional">{t("overdue")}</th>
              <th className="amount">{t("outstanding")}</th>
            </tr>
          </thead>
          <tbody>
            {debtors.map(({ customer, amount, late }) => (
              <tr key={customer}>
                <td>
                  <Link to={`/desk/invoices?${new URLSearchParams({ customer })}`}>
                    <CustomerName name={customer} />
                  </Link>
                </td>
                <td className="amount optional">{late ? roundMoney(late) : "–"}</td>
                <td className="amount">{roundMoney(amount)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </section>
    </div>
  );
}
