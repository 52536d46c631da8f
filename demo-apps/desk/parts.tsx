/** Small pieces that several routes and commands share. */
import type { ReactNode } from "react";
import { Link } from "react-router";
import config from "/config.js";
import { useLanguage } from "./language";
import { CUSTOMERS, type Customer, type Status } from "./ledger";

export const BOT = "desk";

export function usePrompts(): string[] {
  const { t, lang } = useLanguage();
  if (config.smallModel) return lang === "en" ? [t("promptOverdue"), t("promptEdit")] : [];
  return [t("promptOverdue"), t("promptEdit"), t("promptPick")];
}

export function PageHeading({ title, about, children }: { title: ReactNode; about: string; children?: ReactNode }) {
  return (
    <div className="page-heading">
      <div>
        <h1>{title}</h1>
        <p>{about}</p>
      </div>
      {children}
    </div>
  );
}

export function StatusBadge({ status }: { status: Status }) {
  return <span className={`badge ${status}`}>{useLanguage().t(status)}</span>;
}

export function InvoiceLink({ id }: { id: string }) {
  return <Link to={`/desk/invoices/${id}`}>{id}</Link>;
}

export function CustomerName({ name }: { name: Customer }) {
  return (
    <span className="customer">
      <span aria-hidden="true" style={{ filter: `hue-rotate(${CUSTOMERS.indexOf(name) * 45}deg)` }}>
        {name.replace(/[^A-Z]/g, "")}
      </span>
      <bdi>{name}</bdi>
    </span>
  );
}
