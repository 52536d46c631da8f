/** Text from a model, an app or a server, shown so that nothing in it is hidden and it cannot reorder its neighbours. */

import { piecesOf } from "./invisible";

export function Literal({ text }: { text: string }) {
  return (
    <bdi class="literal">
      {piecesOf(text).map((piece, index) =>
        piece.note ? (
          <mark key={index} class="invisible" dir="ltr" title="This stands for characters that cannot be seen.">
            {piece.note}
          </mark>
        ) : (
          piece.text
        ),
      )}
    </bdi>
  );
}
