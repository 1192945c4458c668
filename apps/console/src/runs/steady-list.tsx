import { useState, type ReactNode } from 'react';
import { Button } from '../ui/button.js';
import { Badge } from '../ui/states.js';

interface SteadyListProps<Item> {
  items: readonly Item[];
  keyOf: (item: Item) => string;
  children: (item: Item) => ReactNode;
}

/**
 * Lists things to answer, and never moves one under the pointer. A new one goes at the end, and one that no longer waits
 * keeps its place until the user clears it.
 */
export function SteadyList<Item>({ items, keyOf, children }: SteadyListProps<Item>): ReactNode {
  const [seen, setSeen] = useState<ReadonlyMap<string, Item>>(new Map());
  const waiting = new Map(items.map((item) => [keyOf(item), item]));
  const shown = new Map([...seen, ...waiting]);
  if (shown.size > seen.size) setSeen(shown);
  const settled = shown.size - waiting.size;
  return (
    <>
      {[...shown].map(([key, item]) => (
        <div key={key} className="steady">
          <div inert={!waiting.has(key)} aria-hidden={!waiting.has(key)}>
            {children(item)}
          </div>
          {!waiting.has(key) && <Badge>No longer waiting</Badge>}
        </div>
      ))}
      {settled > 0 && (
        <div className="row">
          <Button onClick={() => setSeen(new Map([...shown].filter(([key]) => waiting.has(key))))}>
            Clear what no longer waits
          </Button>
        </div>
      )}
    </>
  );
}
