/** "Newer" and "Older", for a list that the API gives page by page. */

import { Button } from "../../ui/controls";

interface PagerProps {
  /** Those that led to this page, the last of them last. */
  cursors: string[];
  older: string | null | undefined;
  onChange: (cursors: string[]) => void;
}

export function Pager({ cursors, older, onChange }: PagerProps) {
  if (!older && !cursors.length) return null;
  return (
    <div class="row pushed">
      <Button disabled={!cursors.length} onClick={() => onChange(cursors.slice(0, -1))}>
        Newer
      </Button>
      <Button disabled={!older} onClick={() => older && onChange([...new Set([...cursors, older])])}>
        Older
      </Button>
    </div>
  );
}
