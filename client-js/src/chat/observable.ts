/** An immutable state, with listeners that are called each time it is replaced. */

import { Listeners, type Unsubscribe } from "../core/listeners";

export class Observable<State extends object> {
  private readonly listeners = new Listeners();
  state: State;

  constructor(state: State) {
    this.state = state;
  }

  subscribe(listener: () => void): Unsubscribe {
    return this.listeners.add(listener);
  }

  protected update(changes: Partial<State>): void {
    this.state = { ...this.state, ...changes };
    this.listeners.tell();
  }
}
