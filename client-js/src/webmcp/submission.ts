/** One call of a form's tool: fill it in, have it submitted, and learn the page's answer. */

import { elementsOf, fieldsOf, fill } from "./fields";
import { changedIn, heldBy, submitterOf } from "./held";
import { notify } from "./spec";
import { leaving, navigationBegun, nextTask } from "./tasks";

const SUBMITTED = "The form was submitted.";
const NAVIGATED = "The form was submitted, and the tab is loading the next page.";

function complaints(form: HTMLFormElement): string {
  const invalid = (elementsOf(form) as HTMLInputElement[]).filter((each) => each.willValidate && !each.validity.valid);
  return [...new Set(invalid.map((each) => `${each.name || each.id}: ${each.validationMessage}`))].join(" ");
}

/** Calls `start`, and resolves with the page's answer to the next submission. */
function answer(form: HTMLFormElement, signal: AbortSignal, start: (submitted: () => boolean) => void) {
  return new Promise((resolve, reject) => {
    const root = form.getRootNode();
    const listen = (type: string, listener: (event: Event) => void) =>
      // As early as can be, so that the page's own listeners see what is added to the event.
      (root === document ? window : root).addEventListener(type, (event) => event.target === form && listener(event), {
        capture: true,
        signal,
      });
    let submitted = false;

    listen("submit", async (event) => {
      let response: Promise<unknown> | undefined;
      const respondWith = (given: unknown) => {
        response = Promise.resolve(given);
        response.then(resolve, reject);
      };
      for (const [name, value] of Object.entries({ agentInvoked: true, respondWith })) {
        Object.defineProperty(event, name, { value, configurable: true, writable: true });
      }
      submitted = true;
      await navigationBegun();
      if (!response) resolve(SUBMITTED);
    });
    // `form.submit()` fires no submit event, and a response that is still awaited will never come.
    let justRead = 0;
    listen("formdata", async () => {
      justRead++;
      await navigationBegun();
      justRead--;
    });
    const onLeaving = () => {
      if (submitted || justRead) resolve(NAVIGATED);
      // The person may yet choose to stay.
      else void leaving(signal).then(onLeaving);
    };
    void leaving(signal).then(onLeaving);

    listen("reset", () => submitted || reject(new Error("The form was reset before it was submitted.")));
    const removal = new MutationObserver(() => {
      if (!submitted && !form.isConnected) reject(new Error("The form left the page before it was submitted."));
    });
    for (const each of new Set([document, root])) removal.observe(each, { childList: true, subtree: true });
    signal.addEventListener("abort", () => {
      removal.disconnect();
      reject(signal.reason);
    });
    start(() => submitted);
  });
}

export async function submit(
  form: HTMLFormElement,
  toolName: string,
  input: Record<string, unknown>,
  call: AbortSignal,
  shown = false,
): Promise<unknown> {
  const held = heldBy(form, input);
  const missing = Object.keys(input).find((name) => !fieldsOf(form).has(name));
  if (missing) throw new Error(`The form has no field named "${missing}".`);
  for (const name of fieldsOf(form).keys()) {
    // Looked up afresh, and with a pause after each, since the page may draw the form again on any change.
    const field = Object.hasOwn(input, name) && fieldsOf(form).get(name);
    if (!field) continue;
    fill(field, input[name]);
    await nextTask();
  }
  call.throwIfAborted();
  if (!form.isConnected) throw new Error("The form left the page while it was being filled in.");

  const buttons = (elementsOf(form) as HTMLButtonElement[]).filter(({ type }) => type === "submit");
  const button = submitterOf(form);
  const automatic = form.hasAttribute("toolautosubmit");
  const unchecked = form.hasAttribute("novalidate") || button?.hasAttribute("formnovalidate");
  // A person can mend what is missing before they submit.
  const invalid = automatic && !unchecked && complaints(form);
  if (invalid) throw new Error(`The form was not submitted. ${invalid}`);
  if (automatic && buttons.length && !button) throw new Error("The form was not submitted: its button is disabled.");
  const changed = automatic && shown ? changedIn(form, input, held) : [];
  if (changed.length) {
    const what = `the page changed ${changed.join(", ")} as it was filled in, so it is no longer what was approved`;
    throw new Error(`The form was not submitted: ${what}. Call it again, to have it approved as it is now.`);
  }

  const done = new AbortController();
  try {
    return await answer(form, AbortSignal.any([call, done.signal]), (submitted) => {
      notify("toolactivated", toolName);
      // Some pages submit as soon as they hear of it.
      if (submitted()) return;
      if (automatic) return HTMLFormElement.prototype.requestSubmit.call(form, button);
      form.scrollIntoView({ block: "nearest" });
      button?.focus();
    });
  } catch (error) {
    notify("toolcancel", toolName);
    throw error;
  } finally {
    done.abort();
  }
}
