import { cursorOf, PAGE_SIZE, placeOf, type Page } from '#libs/history';
import type { Entry } from './catalogue.js';

export function pageByName(
  entries: Entry[],
  { cursor, limit = PAGE_SIZE }: { cursor?: string; limit?: number },
): Page<Entry> {
  const after = placeOf(cursor, 1)?.[1] ?? '';
  const rest = entries
    .filter(({ latest }) => latest.name > after)
    .sort((a, b) => (a.latest.name < b.latest.name ? -1 : 1));
  const items = rest.slice(0, limit);
  return { items, next_cursor: rest.length > limit ? cursorOf(0, items.at(-1)!.latest.name) : null };
}
