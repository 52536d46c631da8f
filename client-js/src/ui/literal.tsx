/** Text from a model, an app or a server, shown so that nothing in it is hidden and it cannot reorder its neighbours. */

import { piecesOf } from "./invisible";
import { useT } from "./words";

export function Literal({ text }: { text: string }) {
  const t = useT();
  return (
    <bdi class="literal">
      {piecesOf(text, t).map((piece, index) =>
        piece.note ? (
          <mark key={index} class="invisible" dir="ltr" title={t("invisible.explanation")}>
            {piece.note}
          </mark>
        ) : (
          piece.text
        ),
      )}
    </bdi>
  );
}
