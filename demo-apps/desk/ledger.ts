/** The invoices, which are invented and last as long as the tab. Amounts are in cents, and dates are ISO days. */
import { useSyncExternalStore } from "react";
import { sessionSlot } from "../shared/session";

export const CUSTOMERS = [
  "Dummy Dairy",
  "Example Bakery",
  "Foobar Foundry",
  "Ipsum Interiors",
  "Lorem Logistics",
  "Mockup Mills",
  "Placeholder Press",
  "Sample Freight",
] as const;
export const STATUSES = ["open", "overdue", "paid", "written_off"] as const;
const SERVICES = { consulting: 14_000, support: 9_500, licences: 4_900, training: 62_000, hosting: 21_000 };

export type Customer = (typeof CUSTOMERS)[number];
export type Status = (typeof STATUSES)[number];
type Service = keyof typeof SERVICES;

export interface Invoice {
  id: string;
  customer: Customer;
  issued: string;
  due: string;
  reference: string;
  /** In percent. */
  discount: number;
  lines: { service: Service; quantity: number; price: number }[];
  paid: number;
  writtenOff: boolean;
}

const DAY_MS = 86_400_000;
const INVOICES = 120;
const PAYMENT_DAYS = 30;

/** A day on the person's own calendar, counted from today. */
function day(offset: number): string {
  const now = new Date();
  return new Date(Date.UTC(now.getFullYear(), now.getMonth(), now.getDate() + offset)).toISOString().slice(0, 10);
}

export const subtotal = ({ lines }: Invoice) => lines.reduce((sum, line) => sum + line.quantity * line.price, 0);
export const total = (invoice: Invoice) => Math.round((subtotal(invoice) * (100 - invoice.discount)) / 100);
export const balance = (invoice: Invoice) => (invoice.writtenOff ? 0 : total(invoice) - invoice.paid);
export const owed = (invoices: Invoice[]) => invoices.reduce((sum, invoice) => sum + balance(invoice), 0);
export const daysLate = ({ due }: Invoice) => (Date.parse(day(0)) - Date.parse(due)) / DAY_MS;

export function statusOf(invoice: Invoice): Status {
  if (invoice.writtenOff) return "written_off";
  if (balance(invoice) <= 0) return "paid";
  return daysLate(invoice) > 0 ? "overdue" : "open";
}

export interface Filter {
  status?: Status;
  customer?: Customer;
}

export const matching = (invoices: Invoice[], { status, customer }: Filter) =>
  invoices.filter((each) => (!status || statusOf(each) === status) && (!customer || each.customer === customer));

/** An invoice as the model is told of it, with amounts in euros. */
export function summary(invoice: Invoice) {
  const { id, customer, due, reference, discount } = invoice;
  const amounts = { total: total(invoice) / 100, balance: balance(invoice) / 100 };
  return { id, customer, status: statusOf(invoice), due, reference, discount, ...amounts };
}

/** The same invoices each time, dated back from today. The newest comes first. */
function generate(): Invoice[] {
  let seed = 7;
  const below = (limit: number) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % limit;
  };
  const services = Object.keys(SERVICES) as Service[];
  return Array.from({ length: INVOICES }, (_, age) => {
    const chosen = services.filter((_, index) => index === age % services.length || below(3) === 0);
    const invoice: Invoice = {
      id: `INV-${1000 + INVOICES - age}`,
      customer: CUSTOMERS[below(CUSTOMERS.length)] as Customer,
      issued: day(-age),
      due: day(PAYMENT_DAYS - age),
      reference: `PO-${4000 + below(5000)}`,
      discount: 0,
      lines: chosen.map((service) => ({ service, quantity: 1 + below(9), price: SERVICES[service] })),
      paid: 0,
      writtenOff: false,
    };
    return age > 2 && below(100) < 30 + age / 2 ? { ...invoice, paid: total(invoice) } : invoice;
  });
}

const saved = sessionSlot<Invoice[]>("desk.invoices");
const listeners = new Set<() => void>();
let invoices = saved.load() ?? generate();

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const useInvoices = () => useSyncExternalStore(subscribe, () => invoices);
export const useInvoice = (id: string | undefined) => useInvoices().find((invoice) => invoice.id === id);

export function invoiceWith(id: string): Invoice {
  const found = invoices.find((invoice) => invoice.id === id);
  if (!found) throw new Error(`There is no invoice ${id}. They run from ${invoices.at(-1)?.id} to ${invoices[0]?.id}.`);
  return found;
}

/** Changes some of an invoice's fields, and returns a function that puts those fields back. */
export function change(id: string, fields: Partial<Invoice>): () => void {
  const before = invoiceWith(id);
  const after = { ...before, ...fields };
  if (after.paid > total(after))
    throw new Error(`More would be paid on ${id} than its total of ${total(after) / 100}.`);
  invoices = invoices.map((invoice) => (invoice === before ? after : invoice));
  saved.save(invoices);
  for (const listener of listeners) listener();
  const old = Object.fromEntries(Object.entries(before).filter(([field]) => field in fields));
  return () => void change(id, old);
}
