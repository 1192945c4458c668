import { WriteQueue } from '#libs/event-store';

const AT_ONCE = 100;
/** This many rows fit in one statement of any database. */
const CHUNK_ITEMS = 500;

interface Call<Item, Result> {
  item: Item;
  resolve: (result: Result) => void;
  reject: (error: unknown) => void;
}

/**
 * Runs `work` on one batch at a time, and the calls that come meanwhile share the next batch. So no call is answered by
 * work that began before it. `work` gives one result for each item.
 */
export function batched<Item, Result>(work: (items: Item[]) => Promise<Result[]>): (item: Item) => Promise<Result> {
  const queue = new WriteQueue<Call<Item, Result>>({
    async write(waiting) {
      const calls = waiting.splice(0);
      try {
        const results = await work(calls.map(({ item }) => item));
        calls.forEach(({ resolve }, index) => resolve(results[index]!));
      } catch (error) {
        for (const { reject } of calls) reject(error);
      }
    },
  });
  return (item) => new Promise((resolve, reject) => queue.push({ item, resolve, reject }));
}

export function* inChunks<Item>(items: Item[], size = CHUNK_ITEMS): Generator<Item[]> {
  for (let from = 0; from < items.length; from += size) yield items.slice(from, from + size);
}

/** Does the work for every item, a limited number at a time. */
export async function forEachLimited<Item>(items: Item[], work: (item: Item) => Promise<unknown>): Promise<void> {
  for (const some of inChunks(items, AT_ONCE)) await Promise.all(some.map((item) => work(item)));
}
