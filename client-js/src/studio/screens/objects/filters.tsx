/** The filters over a type's objects, each with the tests and the input that suit its property. */

import type { Filter, Property } from "../../api-types";
import { IconButton, removed, replaced, SelectField, TextField } from "../../kit";
import { cellText, titleOf } from "./cells";

type Tests = Partial<Record<NonNullable<Filter["op"]>, string>>;

const EQUAL = { "=": "is", "!=": "is not" };
const EMPTY = { empty: "is empty", not_empty: "is not empty" };
const SIZE = { "<": "is below", "<=": "is at most", ">": "is above", ">=": "is at least" };
const TIME = { "<": "is before", "<=": "is on or before", ">": "is after", ">=": "is on or after" };
const YES_OR_NO = [
  ["true", "true"],
  ["false", "false"],
] as const;

const isDated = (type?: string) => type === "date" || type === "timestamp";

function testsFor({ type = "string" }: Partial<Property> = {}): Tests {
  if (type === "string") return { ...EQUAL, contains: "contains", ...SIZE, ...EMPTY };
  if (type === "boolean") return { ...EQUAL, ...EMPTY };
  if (type === "array" || type === "object" || type === "any") return { contains: "contains", ...EMPTY };
  return { ...EQUAL, ...(isDated(type) ? TIME : SIZE), ...EMPTY };
}

export const needsValue = ({ op }: Filter) => op !== "empty" && op !== "not_empty";

interface FiltersProps {
  properties: Property[];
  value: Filter[];
  onChange: (value: Filter[]) => void;
}

export function Filters({ properties, value, onChange }: FiltersProps) {
  const names = properties.map((each) => [each.name, titleOf(each)] as const);
  const named = (name: string) => properties.find((each) => each.name === name);
  function row(filter: Filter, at: number) {
    const set = (patch: Partial<Filter>) => onChange(replaced(value, at, { ...filter, ...patch }));
    const property = named(filter.property);
    function choose(name: string) {
      const tests = Object.keys(testsFor(named(name))) as Filter["op"][];
      set({ property: name, op: tests.includes(filter.op) ? filter.op : tests[0], value: "" });
    }
    const input = {
      hideLabel: true,
      label: "Value",
      value: cellText(filter.value),
      onChange: (value: string) => set({ value }),
    };
    return (
      <div key={at} class="row flow-filter">
        <SelectField hideLabel label="Property" options={names} value={filter.property} onChange={choose} />
        <SelectField
          hideLabel
          label="Test"
          options={Object.entries(testsFor(property))}
          value={filter.op ?? "="}
          onChange={(op) => set({ op: op as Filter["op"] })}
        />
        {needsValue(filter) &&
          (property?.type === "boolean" ? (
            <SelectField {...input} options={YES_OR_NO} />
          ) : (
            <TextField {...input} type={isDated(property?.type) ? "date" : "text"} suggestions={property?.choices} />
          ))}
        <IconButton icon="close" label="Remove this filter" onClick={() => onChange(removed(value, at))} />
      </div>
    );
  }
  return <>{value.map(row)}</>;
}
