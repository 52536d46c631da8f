/** Embeds the two apps. The chat pairs with them by itself, so this page needs no SDK. */
import { config, start } from "../shared/page";

const SINGLE_STEPS = [
  "Draw a 20 km circle around Brussels",
  "Show the critical incidents in Paris",
  "Sort by severity, worst first",
];
const JOBS = [
  "Plot the selected rows, draw a zone around them and flag everything inside it",
  "Select the critical incidents in Paris",
  "Plot all the incidents",
];
const PROMPTS = config.smallModel ? SINGLE_STEPS : JOBS;

start(() => {
  for (const frame of document.querySelectorAll("iframe")) {
    // `?map=https://maps.example` takes the map from another site, but only from one that the hub's owner allowed.
    const asked = new URLSearchParams(location.search).get(frame.name);
    const origin = config.allow.find((allowed) => allowed === asked);
    if (asked && !origin)
      console.warn(`${asked} is not allowed as the ${frame.name}'s site. Add it with --allow-origin.`);
    frame.src = `${origin ?? location.origin}/${frame.name}/?embedded`;
  }
}, PROMPTS);
