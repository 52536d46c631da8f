/** The three small elements. What they draw is in ./buttons, ./metric and ./pairing, which load on first use. */

import type { Connection } from "../core/connection";
import { Rare } from "../ui/rare";
import { TabwireElement } from "./element";

/** An element whose child `<button>`s run commands. */
abstract class WithButtons extends TabwireElement {
  protected override link() {
    const observer = new MutationObserver(() => this.refresh());
    observer.observe(this, { subtree: true, childList: true, attributes: true, characterData: true });
    return () => observer.disconnect();
  }

  protected buttons(connection: Connection) {
    const buttons = [...this.querySelectorAll<HTMLButtonElement>("button[data-command], button[data-macro]")];
    if (!buttons.length) return null;
    return (
      <Rare>
        {({ Buttons }) => (
          <Buttons
            connection={connection}
            buttons={buttons}
            app={this.attribute("app")}
            bot={this.attribute("bot")}
            onEnded={(call) => this.tell("call", call)}
          />
        )}
      </Rare>
    );
  }
}

/**
 * `<tabwire-buttons>`: each child button runs a command or a macro, with the same checks and approval as a bot's call.
 *
 * @example
 * <tabwire-buttons app="counter">
 *   <button data-command="add" data-arguments='{"n": 5}'>Add five</button>
 * </tabwire-buttons>
 */
export class ButtonsElement extends WithButtons {
  static readonly observedAttributes = ["app", "bot", "hub", "theme", "hide"];

  protected view(connection: Connection) {
    return this.buttons(connection);
  }
}

/**
 * `<tabwire-metric>`: shows one figure from another app's state, or from one of its read-only commands.
 *
 * @example
 * <tabwire-metric app="counter" state="count" label="Count"></tabwire-metric>
 */
export class MetricElement extends WithButtons {
  static readonly observedAttributes = [
    "label",
    "app",
    "state",
    "command",
    "arguments",
    "bot",
    "path",
    "unit",
    "hub",
    "theme",
    "hide",
  ];

  protected view(connection: Connection) {
    const [label, app, stateKey, command, json, bot, path, unit] = MetricElement.observedAttributes.map((name) =>
      this.attribute(name),
    );
    if (!app || !(stateKey || command)) throw new TypeError("<tabwire-metric> needs an app, and a state or a command.");
    return (
      <div class="stack">
        <Rare>
          {({ Metric }) => (
            <Metric
              key={`${app} ${stateKey} ${command}`}
              {...{ connection, label, app, stateKey, command, json, bot, path, unit }}
            />
          )}
        </Rare>
        {this.buttons(connection)}
      </div>
    );
  }
}

/**
 * `<tabwire-pairing>`: lets the person choose which apps a chat is paired with.
 *
 * @example
 * <tabwire-chat id="help"></tabwire-chat>
 * <tabwire-pairing for="help"></tabwire-pairing>
 */
export class PairingElement extends WithButtons {
  static readonly observedAttributes = ["for", "app", "bot", "hub", "theme", "hide"];

  protected view(connection: Connection) {
    return (
      <div class="stack">
        <Rare>
          {({ Pairing }) => (
            <Pairing connection={connection} chat={this.attribute("for")} bot={this.attribute("bot")} />
          )}
        </Rare>
        {this.buttons(connection)}
      </div>
    );
  }
}
