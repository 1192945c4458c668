import type { ReactNode } from 'react';
import { numeral } from '../runs/words.js';
import { Field } from '../ui/field.js';
import { Badge } from '../ui/states.js';

/** Shows how many places are taken. */
export function Usage({ running, places }: { running: number; places: number | null }): ReactNode {
  if (places === null) return numeral(running);
  return (
    <span className="row usage">
      <meter aria-hidden value={running} max={places} high={places * 0.9} />
      {numeral(running)} of {numeral(places)}
    </span>
  );
}

export function QueueLength({ waiting }: { waiting: number }): ReactNode {
  return waiting > 0 ? <Badge tone="warning">{numeral(waiting)} waiting</Badge> : <span className="muted">None</span>;
}

/** Says so if the server gave only the first of a list. */
export function Shortened({ items, total }: { items: unknown[]; total: number }): ReactNode {
  return (
    total > items.length && (
      <p className="hint">
        These are the first {numeral(items.length)} of {numeral(total)}.
      </p>
    )
  );
}

/** Asks for the name of a variable or a secret. */
export function NameField({ name, onChange }: { name: string; onChange: (name: string) => void }): ReactNode {
  return (
    <Field label="Name" hint="Letters, digits and `_`, not starting with a digit.">
      {(id) => (
        <input
          id={id}
          className="mono"
          required
          pattern="[A-Za-z_]\w*"
          maxLength={200}
          autoCapitalize="off"
          value={name}
          onChange={({ target }) => onChange(target.value)}
        />
      )}
    </Field>
  );
}
