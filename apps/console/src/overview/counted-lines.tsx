import type { ReactNode } from 'react';
import { useHeld } from '../runs/use-held.js';
import { numeral } from '../runs/words.js';
import { Link } from '../shell/router.js';
import type { Tone } from '../ui/tone.js';

interface CountedLinesProps<Item> {
  items: Item[];
  keyOf: (item: Item) => string;
  /** These words stand in for an empty list. */
  none: string;
  children: (item: Item) => ReactNode;
}

/** Lists links that a refresh may reorder, but not while the pointer is over them. */
export function CountedLines<Item>({ items, keyOf, none, children }: CountedLinesProps<Item>): ReactNode {
  const [rows, holding] = useHeld(items, keyOf);
  if (rows.length === 0) return <p className="muted">{none}</p>;
  return (
    <ul className="counted-lines" {...holding}>
      {rows.map((item) => (
        <li key={keyOf(item)}>{children(item)}</li>
      ))}
    </ul>
  );
}

interface CountedLineProps {
  count: number;
  tone: Tone;
  to: string;
  title: string;
  detail: ReactNode;
}

export function CountedLine({ count, tone, to, title, detail }: CountedLineProps): ReactNode {
  return (
    <Link to={to} data-tone={tone}>
      <b>{numeral(count)}</b>
      <span className="grow">
        <strong>{title}</strong>
        <small>{detail}</small>
      </span>
    </Link>
  );
}
