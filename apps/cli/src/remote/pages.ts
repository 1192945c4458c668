export const PAGE = 1000;

export async function* itemsOf<Item>(read: ReadPage<Item>): AsyncGenerator<Item> {
  for (let cursor: string | null | undefined; cursor !== null;) {
    const page = await read(cursor);
    yield* page.items;
    cursor = page.next_cursor;
  }
}

type ReadPage<Item> = (cursor: string | undefined) => Promise<{ items: Item[]; next_cursor: string | null }>;
