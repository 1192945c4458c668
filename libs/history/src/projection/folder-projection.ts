import type { Kysely } from 'kysely';
import { eraseUnusedSpace, type EventStore } from '#libs/event-store';
import { Changes } from './changes.js';
import { Projection } from './projection.js';
import { STORE_SOURCE } from './store-feed.js';
import type { Tables } from './tables.js';

/** The row of `positions` that holds the id of the last append that was projected. */
const LAST_APPEND = 'last-append';
/** This row holds the position and id of an earlier append, for when a checkpoint has trimmed the last. */
const LASTING_APPEND = 'lasting-append';

/**
 * Read models in a file beside the events, which can be restored or removed without it. Positions are then used again,
 * so only the id of an append tells whether the store still has the past that the tables were made from.
 */
export class FolderProjection extends Projection {
  constructor(
    database: Kysely<Tables>,
    private readonly store: EventStore,
    /** The tables have no file while they are in memory. */
    private readonly file: string | undefined,
  ) {
    super(database);
  }

  override async eraseDeleted(): Promise<void> {
    if (this.file !== undefined) await eraseUnusedSpace(this.file);
  }

  override save(source: string, from: string, to: string, changes: Changes): Promise<boolean> {
    return this.saveMoves([{ source, from, to }], changes, async (tables) => {
      const rows = [{ source: LAST_APPEND, position: this.store.idAt?.(to) ?? '' }];
      const { lasting } = changes;
      if (lasting) rows.push({ source: LASTING_APPEND, position: `${lasting} ${this.store.idAt?.(lasting) ?? ''}` });
      await tables.replaceInto('positions').values(rows).execute();
    });
  }

  protected override async prepare(anew: boolean): Promise<void> {
    await super.prepare(anew);
    const rows = await this.tables.selectFrom('positions').selectAll().execute();
    const [reached, id, lasting = ''] = [STORE_SOURCE, LAST_APPEND, LASTING_APPEND].map(
      (name) => rows.find((row) => row.source === name)?.position,
    );
    if (!reached || !this.store.idAt || this.#isStored(reached, id)) return;
    const [position = '', lastingId] = lasting.split(' ');
    if (this.#isStored(position, lastingId)) await this.save(STORE_SOURCE, reached, position, new Changes());
    else await super.prepare(true);
  }

  #isStored(position: string, id: string | undefined): boolean {
    return !!id && id === this.store.idAt?.(position);
  }
}
