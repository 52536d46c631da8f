/**
 * Keeps a card answerable while the page has a modal `<dialog>` open, which makes everything outside it inert.
 * Only a later modal dialog escapes that, so the element's content moves into one until its cards are answered.
 */

/** The page's open modal dialogs. One in a shadow root is found by the focus, which a modal dialog holds. */
function openModals(): Element[] {
  const found = [...document.querySelectorAll("dialog:modal")];
  for (let root = document.activeElement?.shadowRoot; root; root = root.activeElement?.shadowRoot) {
    found.push(...root.querySelectorAll("dialog:modal:not(.lifted)"));
  }
  return found;
}

/** Whether a node is drawn inside an element, through any slots and shadow roots. */
function isInside(node: Node | null, outer: Element): boolean {
  if (!node || node === outer) return !!node;
  return isInside((node as Element).assignedSlot ?? node.parentNode ?? (node as ShadowRoot).host ?? null, outer);
}

export class AboveModals {
  private cards = 0;
  private dialog: HTMLDialogElement | undefined;
  /** The page's dialogs that the content has been lifted above, or that the person has chosen to go back to. */
  private passed: Element[] = [];
  private watching: AbortController | undefined;

  constructor(
    private readonly root: ShadowRoot,
    private readonly content: HTMLElement,
    private readonly label: () => string,
  ) {}

  /** Called when a card appears. The returned function is called when it goes. */
  readonly watchCard = (): (() => void) => {
    this.cards++;
    if (!this.dialog) this.passed = [];
    this.watching ??= this.watch();
    queueMicrotask(this.check);
    return () => {
      this.cards--;
      queueMicrotask(this.check);
    };
  };

  /** Puts the content back. It is lifted again for the next card, or the next dialog. */
  lower(): void {
    const { dialog } = this;
    if (!dialog) return;
    this.dialog = undefined;
    dialog.close();
    dialog.replaceWith(this.content);
  }

  private watch(): AbortController {
    const watching = new AbortController();
    const observer = new MutationObserver(this.check);
    observer.observe(document, { subtree: true, childList: true, attributeFilter: ["open"] });
    watching.signal.onabort = () => observer.disconnect();
    document.addEventListener("focusin", () => queueMicrotask(this.check), { signal: watching.signal });
    return watching;
  }

  private readonly check = (): void => {
    const { host } = this.root;
    if (!this.cards) {
      this.watching?.abort();
      this.watching = undefined;
    }
    const known = this.passed.filter((modal) => modal.matches(":modal"));
    // A dialog around the element does not block it, and one inside it belongs to a card's own component.
    const fresh = openModals().filter(
      (modal) => !known.includes(modal) && !isInside(host, modal) && !isInside(modal, host),
    );
    this.passed = [...known, ...fresh];
    if (!this.cards || !this.passed.length || fresh.length) this.lower();
    if (this.cards && fresh.length) this.lift();
  };

  private lift(): void {
    // A modal dialog that cannot be seen would block the whole page.
    if (!this.content.querySelector(".card")?.getClientRects().length) return;
    const dialog = Object.assign(document.createElement("dialog"), { className: "lifted", ariaLabel: this.label() });
    dialog.onclose = () => this.dialog === dialog && this.lower();
    // A click beside it goes back to the page's dialog, as Escape does.
    dialog.onclick = ({ target }) => void (target === dialog && this.lower());
    this.dialog = dialog;
    this.content.replaceWith(dialog);
    dialog.append(this.content);
    dialog.showModal();
    // Not a button: a key that was meant for the page's dialog must not answer the card.
    this.content.querySelector<HTMLElement>(".card")?.focus();
  }
}
