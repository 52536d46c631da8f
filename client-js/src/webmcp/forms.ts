/** Follows the forms that declare a tool, in the document and its open shadow roots. */

import { schemaOf } from "./fields";
import { heldBy } from "./held";
import { submit } from "./submission";
import { whenParsed } from "./tasks";
import type { PageTool, PageTools } from "./tools";

const WATCHED: MutationObserverInit = {
  childList: true,
  subtree: true,
  attributeFilter: [
    ...["toolname", "tooltitle", "tooldescription", "toolautosubmit", "toolparamtitle", "toolparamdescription"],
    ...["name", "type", "value", "form", "required", "disabled", "readonly", "multiple"],
    ...["min", "max", "step", "pattern", "minlength", "maxlength"],
  ],
};

function toolOf(form: HTMLFormElement): PageTool {
  const name = form.getAttribute("toolname") ?? "";
  return {
    name,
    title: form.getAttribute("tooltitle") ?? undefined,
    description: form.getAttribute("tooldescription") ?? "",
    inputSchema: schemaOf(form),
    attended: !form.hasAttribute("toolautosubmit"),
    holds: (input) => heldBy(form, input),
    execute: (input, { signal }, shown) => submit(form, name, input, signal, shown),
  };
}

/** `onMutation` is also how the caller learns that a script has come between two parts of the page. */
export function watchForms(tools: PageTools, onMutation: () => void): void {
  const roots = new WeakSet<Node>();
  /** Only roots that hold such forms, so that a page of a thousand components costs no more than a plain one. */
  const found = new Map<Node, HTMLFormElement[]>();
  let known: { form: HTMLFormElement; text: string }[] = [];

  function scan(root: Document | ShadowRoot): void {
    onMutation();
    const here = [...root.querySelectorAll<HTMLFormElement>("form[toolname]:not([toolname=''])")];
    if (here.length) found.set(root, here);
    else if (!found.delete(root) && root !== document) return;
    // Of two forms with one name, the first is the tool.
    const forms = [...found.values()].flat().filter((form) => form.isConnected);
    const declared = forms.map(toolOf);
    const now = forms.map((form, index) => ({ form, text: JSON.stringify(declared[index]) }));
    const same =
      now.length === known.length &&
      now.every(({ form, text }, at) => form === known[at]?.form && text === known[at].text);
    known = now;
    if (!same)
      tools.setForms(declared.filter(({ name }, at) => declared.findIndex((each) => each.name === name) === at));
  }

  function watch(root: Document | ShadowRoot): void {
    if (roots.has(root)) return;
    roots.add(root);
    new MutationObserver(() => scan(root)).observe(root, WATCHED);
    scan(root);
  }

  function watchWithin(root: Document | ShadowRoot): void {
    watch(root);
    for (const { shadowRoot } of root.querySelectorAll("*"))
      if (shadowRoot instanceof ShadowRoot) watchWithin(shadowRoot);
  }

  // Nothing else tells of a new shadow root.
  const { attachShadow } = Element.prototype;
  Element.prototype.attachShadow = function (options) {
    const root = attachShadow.call(this, options);
    if (options.mode === "open") watch(root);
    return root;
  };
  watch(document);
  whenParsed(() => watchWithin(document));
}
