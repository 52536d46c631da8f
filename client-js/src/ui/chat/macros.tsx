/** The buttons that run macros. */

import type { Offer } from "../../protocol";
import { Button } from "../controls";
import { useHidden } from "../host";
import { useChatState } from "./context";

export const isMacro = ({ alias }: Offer) => alias.startsWith("macro:");

export function MacroButtons({ onChoose }: { onChoose: (offer: Offer) => void }) {
  const { macros } = useChatState();
  if (useHidden("macros") || !macros.length) return null;
  return (
    <div class="row macros">
      {macros.slice(0, 6).map((offer) => (
        <Button small key={offer.alias} icon="bolt" onClick={() => onChoose(offer)}>
          {offer.title}
        </Button>
      ))}
    </div>
  );
}
