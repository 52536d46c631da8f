/** What a form would submit that its call does not set: what was left in it, and its hidden and read-only inputs. */

import { elementsOf, fieldsOf } from "./fields";

const BUTTONS = ["submit", "reset", "button", "image"];
/** A card is stored, and may be for someone else to approve, so it says only that such a value is sent. */
const SECRET = /csrf|xsrf|nonce|token|^__(viewstate|eventvalidation)/i;
const MASK = "(not shown)";

/** The button that a call submits the form with. */
export const submitterOf = (form: HTMLFormElement) =>
  (elementsOf(form) as HTMLButtonElement[]).find((each) => each.type === "submit" && each.matches(":enabled"));

/** Not through FormData, which would fire the page's `formdata` listeners. */
function valuesOf(element: Element): string[] {
  if (element instanceof HTMLSelectElement) return [...element.selectedOptions].map(({ value }) => value);
  const { type, value, checked, files } = element as HTMLInputElement;
  if (type === "file") return [...(files ?? [])].map(({ name }) => name);
  return (type === "checkbox" || type === "radio") && !checked ? [] : [value];
}

export function heldBy(form: HTMLFormElement, input: Record<string, unknown>): Record<string, string | string[]> {
  const set = new Set<Element>(
    [...fieldsOf(form)].flatMap(([name, field]) => (Object.hasOwn(input, name) ? field : [])),
  );
  const submitter: Element | undefined = submitterOf(form);
  const held = new Map<string, string[]>();
  for (const control of elementsOf(form) as HTMLInputElement[]) {
    const { name, type } = control;
    const sent = control.matches("[name]:enabled:not(fieldset)") && (!BUTTONS.includes(type) || control === submitter);
    if (!sent || !name || set.has(control)) continue;
    const secret = type === "password" || (type === "hidden" && SECRET.test(name));
    for (const value of valuesOf(control))
      if (value) held.set(name, [...(held.get(name) ?? []), secret ? MASK : value]);
  }
  return Object.fromEntries([...held].map(([name, values]) => [name, values.length > 1 ? values : values.join()]));
}

/** A browser writes these in its own way, with the same meaning. */
const RESPELLED = ["time", "datetime-local", "color"];

/** The names whose values are no longer those of `input` and `held`, which a card has shown. */
export function changedIn(form: HTMLFormElement, input: Record<string, unknown>, held: object): string[] {
  const spelling = (values: unknown[]) =>
    JSON.stringify(
      values
        .map((value) => String(value ?? "").replace(/\r\n?/g, "\n"))
        .filter(Boolean)
        .sort(),
    );
  const [fields, now] = [fieldsOf(form), heldBy(form, input)];
  const altered = Object.entries(input).filter(([name, value]) => {
    const field = fields.get(name);
    if (!field) return true;
    const values = field.flatMap(valuesOf);
    if (typeof value === "boolean") return value !== values.length > 0;
    return !RESPELLED.includes(field[0].type) && spelling(values) !== spelling([value].flat());
  });
  const others = Object.keys({ ...held, ...now }).filter(
    (name) => spelling([Reflect.get(held, name)].flat()) !== spelling([now[name]].flat()),
  );
  return [...altered.map(([name]) => name), ...others];
}
