/** What only a long conversation shows: where the model's summary ends, and the way to the turns not yet drawn. */

import { Button } from "../controls";
import { styledWith } from "../styles";
import { useT } from "../words";
import css from "./earlier-turns.css" with { type: "text" };

const styled = styledWith(css);

export const SummaryMark = () => (
  <p class="summary-mark hint" part="summary-mark" role="note" ref={styled}>
    <span>{useT()("transcript.summarized")}</span>
  </p>
);

export function ShowEarlier({ show }: { show: () => void }) {
  const t = useT();
  // What the person was reading stays where it is, and takes the focus, since the button moves out of view or goes.
  const showAbove = ({ currentTarget }: Event) => {
    const reading = (currentTarget as Element).parentElement?.nextElementSibling as HTMLElement;
    const area = reading.closest(".scroller") as HTMLElement;
    const { top } = reading.getBoundingClientRect();
    show();
    requestAnimationFrame(() => {
      area.scrollTop += reading.getBoundingClientRect().top - top;
      reading.tabIndex = -1;
      reading.focus({ preventScroll: true });
    });
  };
  return (
    <div class="show-earlier" ref={styled}>
      <Button small onClick={showAbove}>
        {t("transcript.earlier")}
      </Button>
    </div>
  );
}
