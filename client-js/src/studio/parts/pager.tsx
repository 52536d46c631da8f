/** "Newer" and "Older", for a list that the API gives page by page. */

import { useState } from "preact/hooks";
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

/** A paged list's filters. `field` gives a field's props, and a change in one leads back to the first page. */
export function useFilters<Form extends Record<string, string>>(empty: Form) {
  const [form, setForm] = useState(empty);
  const [cursors, setCursors] = useState<string[]>([]);
  const field = (key: keyof Form) => ({
    value: form[key],
    onChange(value: string) {
      setForm({ ...form, [key]: value });
      setCursors([]);
    },
  });
  return { form, field, cursors, setCursors };
}
