import { setTimeout as sleep } from 'node:timers/promises';
import {
  RunActor,
  type Command,
  type News,
  type Recall,
  type RunEvent,
  type RunState,
  type StepError,
} from '#libs/engine';
import { ConflictError, StoreError } from '#libs/event-store';
import { demandHandlers } from './demand-handlers.js';
import { Inbox } from './inbox.js';
import { Refusal } from './refusal.js';
import { RunOwner, type OwnerListener } from './run-owner.js';
import type { Surroundings } from './surroundings.js';

const FOLLOW_MS = 100;

/**
 * A run that this process is carrying on. It owns the run when it can. While another process does, it follows the
 * stream, and takes over once that one has gone.
 */
export class HostedRun implements OwnerListener {
  state!: RunState;
  /** Why it cannot go on, for good or until the store is back. */
  error: Error | undefined;
  /** Whether it has left memory, or is leaving. */
  gone = false;
  #owner: RunOwner | undefined;
  #following = false;
  /** Whether the state has been stored or read at least once. */
  #known = false;
  #inbox: Inbox | undefined;
  #inboxFed = 0;
  /** Commands on their way, and reads of the inbox. */
  #errands = 0;
  readonly #refusals = new Map<number, StepError>();
  readonly #listeners = new Set<() => void>();

  constructor(
    private readonly around: Surroundings,
    readonly id: string,
    readonly passive: boolean,
  ) {}

  get isStored(): boolean {
    return this.#known && (this.#owner?.isStored ?? true);
  }

  /** Whether it has ended, or will not get any further here until something comes from outside. */
  get atRest(): boolean {
    if (!this.isStored) return false;
    if (this.state.ending) return true;
    if (this.#errands > 0) return false;
    if (this.#owner) return (this.state.isWaiting || this.passive) && this.#owner.isQuiet;
    return this.#following && (this.state.isWaiting || this.passive);
  }

  /** Whether it has only timers and outside answers to wait for. */
  get isIdle(): boolean {
    if (this.passive) return this.atRest;
    if (!this.isStored || this.#errands > 0) return false;
    return this.#owner ? this.#owner.isIdle : this.#following;
  }

  get isOwned(): boolean {
    return this.#owner !== undefined;
  }

  get watchers(): number {
    return this.#listeners.size;
  }

  /** Stores a new run. If the id turns out to be taken, it carries on the run that has it. */
  start(actor: RunActor, news: News[]): void {
    this.#own(actor, news);
  }

  /** Carries on a stored run. */
  carryOn(): void {
    this.#acquire().catch((error) => this.#abandon(error));
  }

  listen(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => {
      this.#listeners.delete(listener);
      this.around.changed(this);
    };
  }

  /** Resolves at the first moment when the state is durable and `holds`, with what `read` then gives. */
  when<Result>(holds: () => boolean, read: (state: RunState) => Result, signal?: AbortSignal): Promise<Result> {
    return new Promise((resolve, reject) => {
      const check = (): void => {
        const over = this.isStored && (holds() || this.gone || signal?.aborted);
        if (!over && !this.error) return;
        signal?.removeEventListener('abort', check);
        if (this.error) reject(this.error);
        else resolve(read(this.state));
        unlisten();
      };
      const unlisten = this.listen(check);
      signal?.addEventListener('abort', check);
      check();
    });
  }

  /** Leaves a command in the run's inbox, and gives the reason if the run's owner, whoever that is, refuses it. */
  async command(command: Command): Promise<StepError | undefined> {
    if (this.state?.ending) return undefined;
    const revision = await this.#errand(async (inbox) => inbox.append(command));
    const { inboxRead, ending } = await this.when(
      () => this.state.inboxRead >= revision || this.state.ending !== undefined,
      (state) => state,
    );
    if (inboxRead >= revision) return this.#refusals.get(revision);
    if (command.type === 'cancel_requested') return undefined;
    if (ending)
      return { code: 'not_waiting', message: `Run ${this.id} ended before it took the answer to ${command.key}.` };
    throw new StoreError(`The answer is stored, and run ${this.id} will take it when it is next carried on.`, true);
  }

  /** Another process has left a command. */
  readInbox(): void {
    this.#errand((inbox) => inbox.sync()).catch((error) => this.#owner?.fail(error));
  }

  tellTime(): void {
    this.#owner?.submit({ type: 'timer_fired' });
  }

  /** Leaves the run as it stands, for this process or another to carry on later. */
  async release(): Promise<void> {
    this.gone = true;
    await this.#owner?.release();
    if (!this.isStored) this.error ??= Refusal.of('usage', 'The engine was closed.');
    this.#notify();
  }

  stored(events: RunEvent[]): void {
    const { state } = this;
    this.#known = true;
    this.error = undefined;
    if (this.#inbox) {
      for (const event of events) if (event.type === 'command_refused') this.#refusals.set(event.inbox, event);
    }
    if (this.#owner) this.around.alarms.set(this.id, this.passive ? Infinity : state.nextDue, !state.isWaiting);
    this.#notify();
  }

  troubled(error: Error): void {
    this.error = error;
    this.#notify();
  }

  lost(error: unknown): void {
    this.#owner = undefined;
    this.#known = false;
    if (error instanceof ConflictError && !this.gone) this.carryOn();
    else this.#abandon(error);
  }

  async #acquire(): Promise<void> {
    const { reader, presence } = this.around;
    const state = (this.state = await reader.begin(this.id));
    for (const events: RunEvent[] = []; !this.gone; await sleep(FOLLOW_MS)) {
      await reader.catchUp(state, Infinity, this.#inbox && ((read) => events.push(...read.filter(isRefusal))));
      const { owner, ending } = state;
      if (!ending && (owner === null || owner === presence.enter() || !presence.isAlive(owner)))
        return this.#claim(state);
      this.#following = true;
      this.stored(events.splice(0));
      if (ending) return;
    }
  }

  async #claim(state: RunState): Promise<void> {
    const { reader, presence, handlers } = this.around;
    const { retry_of, from } = state.start;
    this.#following = false;
    if (!this.passive) demandHandlers(state.program.bundle, handlers);
    const recall: Recall | undefined =
      retry_of === undefined ? undefined : (await reader.precedents(retry_of, from)).recall;
    const inbox = (this.#inbox ??= new Inbox(this.around.store, this.id));
    await inbox.sync();
    if (this.gone) return;
    const commands = inbox.after(state.inboxRead);
    this.#inboxFed = state.inboxRead + commands.length;
    this.#own(new RunActor(state, recall), [{ type: 'run_claimed', owner: presence.enter() }, ...commands]);
  }

  #own(actor: RunActor, news: News[]): void {
    this.state = actor.state;
    this.#owner = new RunOwner(this.around, actor, this.passive, this);
    this.#owner.begin(news);
  }

  /** Does something with the inbox, and hands the owner whatever is new in it. */
  async #errand<Result>(work: (inbox: Inbox) => Promise<Result>): Promise<Result> {
    const inbox = (this.#inbox ??= new Inbox(this.around.store, this.id));
    this.#errands += 1;
    try {
      const result = await work(inbox);
      for (const command of this.#owner ? inbox.after(this.#inboxFed) : []) {
        this.#inboxFed = command.inbox;
        this.#owner?.submit(command);
      }
      return result;
    } finally {
      this.#errands -= 1;
      this.#owner?.nudge();
    }
  }

  #abandon(error: unknown): void {
    this.error = error as Error;
    this.gone = true;
    this.around.alarms.set(this.id, Infinity);
    this.#notify();
  }

  #notify(): void {
    for (const listener of this.#listeners) listener();
    this.around.changed(this);
  }
}

function isRefusal(event: RunEvent): boolean {
  return event.type === 'command_refused';
}
