import type { EventStore } from '#libs/event-store';
import { History } from './queries/history.js';
import type { Projection } from './projection/projection.js';
import { StoreFeed, type Feed } from './projection/store-feed.js';

/** Queries on tables that another process may be rebuilding, by default fed straight from the store. */
export function historyOn(
  projection: Projection,
  store: EventStore,
  feed: Feed = new StoreFeed(store, projection),
): History {
  projection.refillFrom(feed);
  return new History(projection, feed, store);
}
