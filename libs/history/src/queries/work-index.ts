import type { DueRun, WorkIndex } from '#libs/runtime';
import type { Projection } from '../projection/projection.js';
import type { Feed } from '../projection/store-feed.js';

/** Answers the dispatcher's questions from the read models. */
export function workIndexOn(projection: Projection, feed: Feed): WorkIndex {
  return {
    catchUp: () => feed.catchUp(),

    async dueRuns({ dueBy, sleptAfter, organisation }) {
      const runs = projection.database
        .selectFrom('runs')
        .select(['organisation', 'id', 'owner', 'due', 'revision', 'inbox_length'])
        .$if(organisation !== undefined, (query) => query.where('organisation', '=', organisation!))
        .$narrowType<Pick<DueRun, 'due'>>();
      const falling = await runs.where('due', '<=', dueBy).orderBy('due').execute();
      const misled = await runs.where('slept_at', '>', sleptAfter).execute();
      return [...falling, ...misled.filter(({ due }) => due > dueBy).map((run) => ({ ...run, due: 0 }))];
    },

    async backlog(organisations, dueBy) {
      const runs = projection.database.selectFrom('runs').select(({ fn }) => fn.countAll().as('count'));
      const queued = runs.where('organisation', 'in', organisations).where('status', '=', 'queued');
      // A run that has an owner, or a command to read, is due at 0.
      const overdue = runs.where('due', '>', 0).where('due', '<=', dueBy);
      const count = async (query: typeof runs): Promise<number> =>
        Number((await query.executeTakeFirstOrThrow()).count);
      return { queued: await count(queued), overdue: await count(overdue) };
    },

    untoldWaiters: () => projection.database.selectFrom('untold_waiters').select(['stream', 'ended']).execute(),
  };
}
