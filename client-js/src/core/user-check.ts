/** Decides when to ask "is this still the same user?", and holds work back until the answer. It does no I/O. */

/** `checking` lasts until the answer. `doubtful` means that a check failed, so the user's data should not be shown. */
export type Certainty = "confirmed" | "checking" | "doubtful";

/** React gives a new token function at each render. Unless work is waiting, those are asked at most this often. */
const SPACING_MS = 1_000;

export class UserCheck {
  /** A question has come up that the running check, if there is one, began too early to answer. */
  due = false;

  private urgentAsked = false;
  private running = false;
  private startedAt = Number.NEGATIVE_INFINITY;
  private checkTimer: ReturnType<typeof setTimeout> | undefined;
  /** Work in the order that it came. The running check answers for the first `covered` items. */
  private readonly held: { work: () => void; acts: boolean }[] = [];
  private covered = 0;

  constructor(
    public certainty: Certainty,
    /** Starts a check, which calls `begin`, then `confirm` or `doubt`, then `finish`. */
    private readonly start: () => void,
    private readonly onChanged: () => void,
  ) {}

  get pending(): boolean {
    return this.due || this.certainty !== "confirmed";
  }

  /** Asks for a check. An urgent one starts as soon as the running one has finished. */
  ask(urgent: boolean): void {
    this.due = true;
    this.urgentAsked ||= urgent;
    if (urgent) this.suspend();
    this.next();
  }

  /** Does `work` now, or after the answer. Work that `acts` for the user also waits for a check that is only due. */
  after(work: () => void, acts: boolean): void {
    if (this.certainty === "confirmed" && !this.held.length && !(acts && this.due)) {
      work();
      return;
    }
    this.held.push({ work, acts });
    this.next();
  }

  begin(): void {
    const asked = this.due;
    this.due = this.urgentAsked = false;
    this.running = true;
    this.startedAt = Date.now();
    this.covered = this.held.length;
    clearTimeout(this.checkTimer);
    if (asked) this.suspend();
  }

  suspend(): void {
    if (this.certainty === "confirmed") this.become("checking");
  }

  /** The question is settled, so held work goes ahead, except for what a later question still holds. */
  confirm(): void {
    const stillHeld = this.urgentAsked || (this.due && this.held.slice(this.covered).some(({ acts }) => acts));
    const released = this.held.splice(0, stillHeld ? this.covered : this.held.length);
    this.covered = 0;
    for (const { work } of released) work();
    this.become(this.urgentAsked ? "checking" : "confirmed");
  }

  doubt(): void {
    this.become("doubtful");
  }

  finish(): void {
    this.running = false;
    this.next();
  }

  private next(): void {
    if (!this.due || this.running) return;
    clearTimeout(this.checkTimer);
    const wait = Math.min(this.startedAt + SPACING_MS - Date.now(), SPACING_MS);
    if (this.urgentAsked || this.held.length || wait <= 0) this.start();
    else this.checkTimer = setTimeout(this.start, wait);
  }

  private become(certainty: Certainty): void {
    if (certainty === this.certainty) return;
    this.certainty = certainty;
    this.onChanged();
  }
}
