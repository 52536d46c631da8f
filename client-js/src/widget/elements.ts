/** Defines the three small elements. */

import { ButtonsElement } from "./buttons-element";
import { define } from "./element";
import { MetricElement } from "./metric-element";
import { PairingElement } from "./pairing-element";

export type { Call } from "../chat";
export type { EventDetails } from "./events";
export { ButtonsElement, MetricElement, PairingElement };

declare global {
  interface HTMLElementTagNameMap {
    "tabwire-buttons": ButtonsElement;
    "tabwire-metric": MetricElement;
    "tabwire-pairing": PairingElement;
  }
}

define("tabwire-buttons", ButtonsElement);
define("tabwire-metric", MetricElement);
define("tabwire-pairing", PairingElement);
