import { resolve } from 'node:path';
import type { INestApplicationContext } from '@nestjs/common';
import { folderPresence, openSqliteStore, type EventStore, type Presence } from '#libs/event-store';
import { openSqliteHistory, type History } from '#libs/history';
import type { Assignment } from '#libs/runtime';
import type { Settings } from '../settings.js';
import { ThreadedFeed } from './threaded-feed.js';

/** The other servers of a cluster. */
export interface Peers {
  /** They show this to prove who they are. */
  token: string;
  /** Gives the server that owns runs under this name, unless it is this one or has left. */
  find(owner: string): { url: string; token: string } | undefined;
}

/** All that differs between one machine and a cluster. */
export abstract class Infrastructure {
  abstract readonly store: EventStore;
  abstract readonly presence: Presence;
  abstract readonly history: History;
  /** In a cluster, this says which runs are this server's. */
  abstract readonly assignment?: Assignment;
  abstract readonly peers?: Peers;
  /** Throws the `Refusal` `lagging` while no new run should start. */
  abstract readonly demandRoom?: () => void;
  /** Called once the server can take on work. */
  abstract readonly join?: (app: INestApplicationContext) => void;
  abstract close(): Promise<void>;
}

export function openLocal({ data }: Settings): Promise<Infrastructure> {
  const presence = folderPresence(data);
  const store = openSqliteStore(data);
  // This makes the folder, without which the read models would be kept in memory.
  presence.enter();
  const feed = new ThreadedFeed(resolve(data));
  const history = openSqliteHistory(data, store, feed);
  const close = async (): Promise<void> => {
    presence.close();
    await feed.close();
    await history.close();
    await store.close();
  };
  return Promise.resolve({ store, presence, history, close });
}
