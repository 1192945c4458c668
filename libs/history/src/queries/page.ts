import { Refusal } from '#libs/runtime';

export interface Page<Item> {
  items: Item[];
  /** The cursor is null on the last page. A page before the last may be short, or even empty. */
  next_cursor: string | null;
}

export interface PageOptions {
  cursor?: string;
  limit?: number;
}

export const PAGE_SIZE = 100;

export function cursorOf(...place: (string | number)[]): string {
  return Buffer.from(JSON.stringify(place)).toString('base64url');
}

/** The place that a cursor names, which is a whole number and then `texts` strings. */
export function placeOf(cursor: string | undefined, texts = 0): [number, ...string[]] | undefined {
  if (cursor === undefined) return undefined;
  try {
    const [first, ...rest] = JSON.parse(Buffer.from(cursor, 'base64url').toString()) as unknown[];
    if (
      Number.isSafeInteger(first) &&
      (first as number) >= 0 &&
      rest.length === texts &&
      rest.every((text) => typeof text === 'string')
    ) {
      return [first as number, ...rest];
    }
  } catch {
    // It is refused below, like any other cursor that is not ours.
  }
  throw Refusal.of('usage', 'The cursor is not one that this list gave.');
}

/** `rows` were asked for with one more than the limit. */
export function pageOf<Row, Item>(
  rows: Row[],
  limit: number,
  place: (row: Row) => (string | number)[],
  item: (row: Row) => Item,
): Page<Item> {
  const kept = rows.slice(0, limit);
  return { items: kept.map(item), next_cursor: rows.length > limit ? cursorOf(...place(kept.at(-1)!)) : null };
}
