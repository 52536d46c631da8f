/** The earlier and later states of a draft, for Undo and Redo. */

const MOST_STEPS = 200;
const TYPING_PAUSE = 1500;

/** The paths at which two JSON values differ. Parts that an edit left alone are the same objects, so this is quick. */
function differences(before: unknown, after: unknown, path = ""): { path: string; typed: boolean }[] {
  if (before === after) return [];
  if (!before || !after || typeof before !== "object" || typeof after !== "object") {
    const typed = [before, after].every((each) => each == null || typeof each === "string" || typeof each === "number");
    return [{ path, typed }];
  }
  if (Array.isArray(before) && before.length !== (after as unknown[]).length) return [{ path, typed: false }];
  const [old, now] = [before, after] as [Record<string, unknown>, Record<string, unknown>];
  return Object.keys({ ...old, ...now }).flatMap((key) => differences(old[key], now[key], `${path}/${key}`));
}

export class History {
  readonly past: object[] = [];
  readonly future: object[] = [];
  private typing?: { path: string; at: number };

  /** Typing in one field is one step, until it pauses. */
  record(before: object, after: object): void {
    const [first, ...others] = differences(before, after);
    if (!first) return;
    const { typing } = this;
    this.typing = first.typed && !others.length ? { path: first.path, at: Date.now() } : undefined;
    this.future.length = 0;
    if (typing && this.typing?.path === typing.path && this.typing.at - typing.at < TYPING_PAUSE) return;
    if (this.past.push(before) > MOST_STEPS) this.past.shift();
  }

  /** What is recorded next begins a step of its own. */
  endStep(): void {
    this.typing = undefined;
  }

  /** The draft to show in place of `current`, if there is one that way. */
  move(way: "undo" | "redo", current: object): object | undefined {
    const [from, to] = way === "undo" ? [this.past, this.future] : [this.future, this.past];
    this.endStep();
    if (from.length) to.push(current);
    return from.pop();
  }
}
