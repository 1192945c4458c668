import { childOf, refusalOf, type Command, type RunState, type StepError } from '#libs/engine';
import { StoreError } from '#libs/event-store';
import type { Clock } from '../clock.js';
import { leaveCommand } from '../coordination/inbox.js';
import type { HandlerSource } from '../effects/calls.js';
import { demandCompensations, missingHandlers } from '../hosting/demand-handlers.js';
import type { Host } from '../hosting/host.js';
import type { HostedRun } from '../hosting/hosted-run.js';
import type { RunMemory } from '../hosting/run-memory.js';
import type { RunReader } from '../reading/run-reader.js';
import { Refusal } from '../refusal.js';
import { rootOf } from '../run-id.js';
import type { Streams } from '../streams/organisation-store.js';

export type Answer = Extract<Command, { type: 'approval_answered' }>;

export interface SteeringOptions {
  store: Streams;
  clock: Clock;
  handlers: HandlerSource;
  reader: RunReader;
  memory: RunMemory;
  serves: boolean;
  host: Pick<Host, 'claims' | 'runs' | 'waker' | 'open' | 'resume' | 'watchRun'>;
}

/** Sends commands to runs that exist. Each call resolves once the run's owner, whoever that is, has taken the command. */
export class Steering {
  constructor(private readonly options: SteeringOptions) {}

  async answer(id: string, answer: Answer): Promise<HostedRun> {
    let target = id;
    const path = answer.key.split('/');
    while (path.length > 1) {
      const child = await this.#peek(target, (state) => childOf(state, path[0]!));
      if (!child) break;
      target = child;
      path.shift();
    }
    const run = await this.command(target, { ...answer, key: path.join('/') });
    return target === id ? run : this.options.host.resume(id);
  }

  /** @throws Refusal if the run cannot obey the command now. */
  async command(id: string, command: Command): Promise<HostedRun> {
    const { host, clock, serves } = this.options;
    const { refusal, isOverdue } = await this.#peek(id, (state) => {
      const now = clock.now();
      return { refusal: refusalOf(state, command, now), isOverdue: state.nextDue <= now };
    });
    if (refusal) {
      // With no server to do it, a deadline that has passed is applied even though the command is refused.
      if (isOverdue && !serves) await host.watchRun(await host.resume(id), { until: 'rest', read: () => {} });
      refuse(refusal);
    }
    const run = await host.resume(id);
    const revision = run.isStored && run.state.ending ? Infinity : await run.send(command);
    // The run may have left memory while the command was on its way.
    if (run.isGone && revision < Infinity) host.waker.onCommand(id);
    const { inboxRead, ending, refusals } = await this.#taken(run, revision);
    if (inboxRead >= revision) return refusals.has(revision) ? refuse(refusals.get(revision)!) : run;
    if (!ending)
      throw new StoreError(`The command is stored, and run ${id} will take it when it is next carried on.`, true);
    refuse({
      code: command.type === 'approval_answered' ? 'not_waiting' : 'conflict',
      message: `Run ${id} has ended.`,
    });
  }

  /**
   * Without `compensate`, the compensations wait for whoever next carries the run on.
   * @throws Refusal `unknown_handler`, having stored nothing, if this process would have to compensate and cannot.
   */
  async cancel(id: string, compensate: boolean): Promise<HostedRun> {
    const { store, host } = this.options;
    const { hasEnded, lacksHandlers } = await this.#checkCancel(id, compensate);
    // The cancel is left before the run is claimed, so that it comes before any step is called again.
    const revision = hasEnded ? 0 : await leaveCommand(store, id, { type: 'cancel_requested' });
    // A child's parent goes on, which takes every handler.
    if (compensate && !lacksHandlers && rootOf(id) !== id) await host.resume(rootOf(id));
    const run = await host.open(id, !compensate);
    run.readInbox();
    await this.#taken(run, revision);
    return run;
  }

  async #checkCancel(id: string, compensate: boolean): Promise<{ hasEnded: boolean; lacksHandlers: boolean }> {
    const { handlers, reader, host } = this.options;
    const state = await this.#peek(id, (state) => state);
    const hasEnded = state.ending !== undefined;
    const lacksHandlers = missingHandlers(state.program.bundle, handlers).length > 0;
    // A process that is running the run has its handlers. The servers of a cluster are taken to have the same ones.
    if (compensate && lacksHandlers && !hasEnded && (host.claims.isClustered || host.claims.mayClaim(id, state.owner)))
      await demandCompensations(state, handlers, reader);
    return { hasEnded, lacksHandlers };
  }

  /** Waits until the run has taken the command at a revision of its inbox, or never will. */
  #taken(run: HostedRun, revision: number): Promise<RunState> {
    return this.options.host.watchRun(run, {
      until: ({ inboxRead, ending }) => inboxRead >= revision || ending !== undefined,
      read: (state) => state,
    });
  }

  /** Reads the run as it is stored, and no older than this call, since a refusal may rest on what is read. */
  async #peek<Result>(id: string, read: (state: RunState) => Result): Promise<Result> {
    const { host, reader, memory } = this.options;
    const run = host.runs.get(id);
    if (host.claims.isClustered) await run?.confirm();
    return run?.isOwned ? host.watchRun(run, { read }) : memory.whenRoom(async () => read(await reader.load(id)));
  }
}

function refuse({ code, message }: StepError): never {
  throw Refusal.of(code, message);
}
