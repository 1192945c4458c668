import { RunActor, type Inspect, type News, type RunState } from '#libs/engine';
import type { Presence } from '#libs/event-store';
import type { Inbox } from '../coordination/inbox.js';
import type { Notify } from '../coordination/waiting-room.js';
import type { HandlerSource } from '../effects/calls.js';
import { handlersOnWorkers } from '../effects/worker-calls.js';
import type { RunReader } from '../reading/run-reader.js';
import { Refusal } from '../refusal.js';
import { demandCompensations, demandHandlers, mayCompensate, missingHandlers } from './demand-handlers.js';

/** All that an append loop needs to take over a stored run. */
export interface Claim {
  actor: RunActor;
  /** The facts that make this process the owner. */
  news: News[];
  /** If given, no effect is brought about until this says so. */
  mayAct?: () => boolean;
}

/** Does the reading and the checks that come before a claim. */
export class ClaimPreparer {
  constructor(
    private readonly reader: RunReader,
    private readonly handlers: HandlerSource,
    private readonly presence: Presence,
    private readonly notify: Notify,
    private readonly inspect: Inspect | undefined,
  ) {}

  /**
   * Leaves the inbox up to date, and gives a function that makes the claim, to be called only if the claim is appended.
   * @throws Refusal `unknown_handler` or `pruned`.
   */
  async prepare(state: RunState, inbox: Inbox, passive: boolean): Promise<(onStuck: (error: Error) => void) => Claim> {
    const { reader, handlers, presence } = this;
    const { id, parent } = state.start;
    if (handlers.refresh && missingHandlers(state.program.bundle, handlers).length > 0) await handlers.refresh();
    const lacksHandlers = !passive && missingHandlers(state.program.bundle, handlers).length > 0;
    if (lacksHandlers) {
      if (await isStopping(state, inbox)) await demandCompensations(state, handlers, reader);
      else demandHandlers(state.program.bundle, handlers);
    }
    const recall = await reader.recallFor(state.start).catch(async (error: Error) => {
      // A run whose source is gone can still be cancelled, or be turned away at its gate.
      if (error instanceof Refusal && (!state.accepted || (await isStopping(state, inbox)))) return undefined;
      throw error;
    });
    // A child never gets on while its parent sleeps, or the parent might not hear of its end.
    if (parent) await this.notify(parent.id, parent.key);
    await inbox.sync();

    return (onStuck) => {
      const on_workers = handlersOnWorkers(state.program.bundle, handlers);
      const news: News[] = [{ type: 'run_claimed', owner: presence.enter(), ...(on_workers && { on_workers }) }];
      // An owner that ended in good order, but with no time to release the run, has it released here in its name.
      if (state.owner !== null && state.calling.size > 0 && presence.takeExcuse?.(state.owner, id))
        news.unshift({ type: 'run_released' });
      const mayAct = lacksHandlers ? mayCompensate(state, handlers, onStuck) : undefined;
      return { actor: new RunActor(state, recall, this.inspect), news, mayAct };
    };
  }
}

async function isStopping(state: RunState, inbox: Inbox): Promise<boolean> {
  await inbox.sync();
  const isCancelled = inbox.after(state.inboxRead).some(({ type }) => type === 'cancel_requested');
  return isCancelled || state.phase === 'unwinding' || state.phase === 'settling';
}
