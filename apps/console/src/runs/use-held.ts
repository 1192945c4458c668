import { useState, type DOMAttributes } from 'react';

/** While the pointer is over the element that has `holding`, its items are brought up to date but keep their places. */
export function useHeld<Item>(
  items: Item[],
  keyOf: (item: Item) => string,
): [rows: Item[], holding: DOMAttributes<Element>] {
  const [held, setHeld] = useState<Item[]>();
  const rows = held?.map((old) => items.find((item) => keyOf(item) === keyOf(old)) ?? old) ?? items;
  return [rows, { onPointerMove: () => held ?? setHeld(items), onPointerLeave: () => setHeld(undefined) }];
}
