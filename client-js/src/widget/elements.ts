/** Defines the three small elements. */

import { define } from "./element";
import { ButtonsElement, MetricElement, PairingElement } from "./small-elements";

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
