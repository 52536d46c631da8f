/** The desk's routes as the model knows them, and the commands that work on every route. */
import { useLocation, useNavigate } from "react-router";
import { type AppRoute, useAppRoutes, useAppState, useCommand } from "tabwire/react";
import { z } from "zod";
import { useLanguage } from "./language";
import {
  balance,
  CUSTOMERS,
  type Customer,
  change,
  invoiceWith,
  matching,
  owed,
  STATUSES,
  summary,
  useInvoices,
} from "./ledger";
import { useUser } from "./users";
import { CustomerPicker, type Found, FoundInvoices, InvoiceDiff } from "./views";

const ROUTES: AppRoute[] = [
  { path: "/desk/", description: "Totals, ageing and the largest debtors.", commands: [] },
  { path: "/desk/invoices", description: "The grid of all invoices.", commands: ["filter_invoices"] },
  { path: "/desk/invoices/:id", description: "One invoice.", commands: ["open_payment_form", "record_payment"] },
  { path: "/desk/assistant", description: "This conversation, on a page of its own.", commands: [] },
];
const MOST_FOUND = 5;

export const FILTER = z.object({ status: z.enum(STATUSES).optional(), customer: z.enum(CUSTOMERS).optional() });
export const INVOICE_ID = z
  .string()
  .regex(/^INV-\d{4}$/)
  .describe("Such as INV-1042.");

function WriteOff() {
  useCommand({
    name: "write_off",
    title: useLanguage().t("writeOff"),
    description: "Give up on the balance of an invoice. Only the controller may.",
    input: z.object({ id: INVOICE_ID }),
    undoable: true,
    card: ({ args }) => <InvoiceDiff id={args.id} changes={() => ({ writtenOff: true })} />,
    run({ id }, call) {
      if (!balance(invoiceWith(id))) throw new Error(`Nothing is owed on ${id}.`);
      call.undo(change(id, { writtenOff: true }));
      return summary(invoiceWith(id));
    },
  });
  return null;
}

export function DeskCommands() {
  const { t } = useLanguage();
  const { role } = useUser();
  const navigate = useNavigate();
  const invoices = useInvoices();
  useAppRoutes(ROUTES, navigate);
  useAppState("route", useLocation().pathname);
  useAppState("role", role);

  useCommand({
    name: "go_to",
    title: t("goTo"),
    description: "Open one of the desk's routes.",
    input: z.object({ path: z.string().regex(/^\/desk\/(invoices(\/INV-\d{4})?|assistant)?$/) }),
    // The router changes the URL only once the route's code has loaded.
    navigates: true,
    run({ path }) {
      const id = /INV-\d+/.exec(path)?.[0];
      if (id) invoiceWith(id);
      void navigate(path);
    },
  });

  useCommand<z.infer<typeof FILTER>, Found>({
    name: "find_invoices",
    title: t("findInvoices"),
    description: `Count invoices and what is owed on them in euros, and list the ${MOST_FOUND} largest balances.`,
    input: FILTER,
    readOnly: true,
    render: ({ status, result }) => (status === "done" ? <FoundInvoices found={result} /> : null),
    run(filter) {
      const found = matching(invoices, filter).sort((a, b) => balance(b) - balance(a));
      return { count: found.length, outstanding: owed(found) / 100, largest: found.slice(0, MOST_FOUND).map(summary) };
    },
  });

  useCommand({
    name: "edit_invoice",
    title: t("editInvoice"),
    description: "Change an invoice's due date, order reference or discount. Give only what changes.",
    input: z.object({
      id: INVOICE_ID,
      due: z.iso.date().optional(),
      reference: z.string().max(40).optional(),
      discount: z.number().min(0).max(100).describe("In percent.").optional(),
    }),
    undoable: true,
    card: ({ args: { id, ...fields } }) => <InvoiceDiff id={id} changes={() => fields} />,
    run({ id, ...fields }, call) {
      call.undo(change(id, fields));
      return summary(invoiceWith(id));
    },
  });

  useCommand<object, Customer>({
    name: "pick_customer",
    title: t("pickCustomer"),
    description: "Let the person choose a customer from a list. Use it when they have not named one.",
    ask: CustomerPicker,
  });

  return role === "controller" && <WriteOff />;
}
