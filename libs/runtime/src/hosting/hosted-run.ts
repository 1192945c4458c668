import { RunActor, type Command, type News, type RunState, type StepError } from '#libs/engine';
import { ConflictError, StoreError } from '#libs/event-store';
import { demandCompensations, demandHandlers, missingHandlers } from './demand-handlers.js';
import { Inbox } from '../coordination/inbox.js';
import { Refusal } from '../refusal.js';
import { RunOwner, type OwnerListener } from './run-owner.js';
import { retryTransient } from '../streams/streams.js';
import type { Surroundings } from './surroundings.js';

/** How often a follower looks whether the owner has gone. It hears of appends as they come. */
const FOLLOW_MS = 200;

/**
 * A run that this process is carrying on. It owns the run when it can. While another process does, it follows the
 * stream, and takes over once that one has gone.
 */
export class HostedRun implements OwnerListener {
  state!: RunState;
  /** Why it cannot go on, for good or until the store is back. */
  error: Error | undefined;
  /** The last error that a caller was given, which needs no other report. */
  told: Error | undefined;
  /** Whether it has left memory, or is leaving. */
  gone = false;
  isFollowing = false;
  #owner: RunOwner | undefined;
  /** Whether the state has been stored or read. */
  #known = false;
  #inbox: Inbox | undefined;
  #inboxFed = 0;
  /** Commands on their way, and reads of the inbox. */
  #errands = 0;
  #heard = (): void => {};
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
    return this.#errands === 0 && (this.state.isHeld || this.passive) && (this.#owner?.isQuiet ?? this.isFollowing);
  }

  /** Whether it has only timers and outside answers to wait for. */
  get isIdle(): boolean {
    if (this.passive) return this.atRest;
    return this.isStored && this.#errands === 0 && (this.#owner?.isIdle ?? this.isFollowing);
  }

  get isOwned(): boolean {
    return this.#owner?.hasClaimed === true && !this.gone;
  }

  get watchers(): number {
    return this.#listeners.size;
  }

  /** Stores a new run. If the id turns out to be taken, it carries on the run that has it. */
  start(actor: RunActor, news: News[], lacksHandlers = false): void {
    this.state = actor.state;
    this.#owner = new RunOwner(this.around, actor, this.passive, this, lacksHandlers);
    this.#owner.begin(news);
  }

  /** Carries on a stored run. */
  carryOn(): void {
    this.#retrying(() => this.#acquire()).catch((error) => this.#abandon(error));
  }

  /** The listener is called after each append, and whenever the run may have come to rest. */
  listen(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => {
      this.#listeners.delete(listener);
      this.around.changed(this);
    };
  }

  /** Resolves, with what `read` then gives, once the state is durable and `holds`, or the run has gone from here. */
  when<Result>(
    holds: (state: RunState) => boolean,
    read: (state: RunState) => Result,
    signal?: AbortSignal,
  ): Promise<Result> {
    return new Promise((resolve, reject) => {
      const check = (): void => {
        const over = this.isStored && (holds(this.state) || this.gone || signal?.aborted);
        if (!over && !this.error) return;
        signal?.removeEventListener('abort', check);
        if (this.error) reject((this.told = this.error));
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
    const revision =
      this.isStored && this.state.ending ? Infinity : await this.#errand((inbox) => inbox.append(command));
    const { inboxRead, ending, refusals } = await this.verdict(revision);
    if (inboxRead >= revision || command.type === 'cancel_requested') return refusals.get(revision);
    if (!ending)
      throw new StoreError(`The command is stored, and run ${this.id} will take it when it is next carried on.`, true);
    return {
      code: command.type === 'approval_answered' ? 'not_waiting' : 'conflict',
      message: `Run ${this.id} has ended.`,
    };
  }

  /** Waits until the run has taken the command at a revision of its inbox, or never will here. */
  verdict(revision: number): Promise<RunState> {
    return this.when(
      ({ inboxRead, ending }) => inboxRead >= revision || ending !== undefined,
      (state) => state,
    );
  }

  /** Someone else has left a command. */
  readInbox(): void {
    this.#errand((inbox) => this.#retrying(() => inbox.sync())).catch((error) => this.#owner?.fail(error));
  }

  /** Someone else has appended to the run. */
  readStream(): void {
    this.#heard();
    if (this.#owner)
      this.#errand(() => this.#retrying(() => this.confirm())).catch((error) => this.#owner?.fail(error));
  }

  /** Resolves once it no longer takes itself for the owner of a run that another process had taken before this call. */
  async confirm(): Promise<void> {
    await this.#owner?.confirm();
  }

  notify(effect: string): void {
    this.#owner?.notify(effect);
  }

  tellTime(): void {
    this.#owner?.submit({ type: 'timer_fired' });
  }

  /** Leaves the run as it stands, for this process or another to carry on later. Says whether it is asleep. */
  async release(): Promise<boolean> {
    const idle = !this.passive && this.isIdle;
    this.gone = true;
    this.#heard();
    const asleep = await this.#owner?.release(idle);
    if (asleep) this.around.slept(this.id, this.state.nextDue);
    if (!this.isStored) this.error ??= letGo(this.id);
    this.#notify();
    return asleep ?? false;
  }

  stored(): void {
    const { state } = this;
    this.#known = true;
    this.error = undefined;
    // A release uses up the timers that are due and acts on none, so the alarm from before it stays.
    if (this.#owner && !this.gone)
      this.around.alarms.set(this.id, this.passive ? Infinity : state.nextDue, !state.isHeld);
    this.#notify();
  }

  troubled(error: Error): void {
    this.error = error;
    this.#notify();
  }

  stuck(error: Error): void {
    this.troubled(error);
    void this.around.release(this);
  }

  lost(error: unknown): void {
    this.#owner = undefined;
    this.#known = false;
    if (!(error instanceof ConflictError) || this.gone) return this.#abandon(error);
    this.around.ousted(this.id);
    this.carryOn();
  }

  #retrying(work: () => Promise<void>): Promise<void> {
    return retryTransient(
      async () => (this.gone ? undefined : work()),
      (error) => {
        this.troubled(error);
        return true;
      },
    );
  }

  async #acquire(): Promise<void> {
    const { reader } = this.around;
    const state = (this.state = await reader.load(this.id));
    while (!this.gone) {
      if (!state.ending && this.around.mayClaim(this.id, state.owner)) return this.#claim(state);
      this.isFollowing = true;
      this.stored();
      if (state.ending) return;
      await this.#pause();
      if (!this.gone) await reader.fold(state);
    }
  }

  #pause(): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, FOLLOW_MS);
      if (this.around.alarms.isInBackground(this.id)) timer.unref();
      this.#heard = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  async #claim(state: RunState): Promise<void> {
    const { reader, presence, handlers, store } = this.around;
    this.isFollowing = false;
    const inbox = (this.#inbox ??= new Inbox(store, this.id));
    const lacksHandlers = !this.passive && missingHandlers(state.program.bundle, handlers).length > 0;
    const isStopping = async (): Promise<boolean> => {
      await inbox.sync();
      const isCancelled = inbox.after(state.inboxRead).some(({ type }) => type === 'cancel_requested');
      return isCancelled || state.phase === 'unwinding' || state.phase === 'settling';
    };
    if (lacksHandlers) {
      if (await isStopping()) await demandCompensations(state, this.around);
      else demandHandlers(state.program.bundle, handlers);
    }
    const recall = await reader.recallFor(state.start).catch(async (error: Error) => {
      // A run whose source is gone can still be cancelled, or be turned away at its gate.
      if (error instanceof Refusal && (!state.accepted || (await isStopping()))) return undefined;
      throw error;
    });
    // A child never gets on while its parent sleeps, or the parent might not hear of its end.
    const { parent } = state.start;
    if (parent) await this.around.notify(parent.id, parent.key);
    await inbox.sync();
    if (this.gone) return;
    const commands = inbox.after(state.inboxRead);
    this.#inboxFed = state.inboxRead + commands.length;
    // An owner that ended in good order, but with no time to release the run, has it released here in its name.
    const isExcused = state.owner !== null && state.calling.size > 0 && presence.takeExcuse?.(state.owner, this.id);
    const claim: News[] = [{ type: 'run_claimed', owner: presence.enter() }];
    if (isExcused) claim.unshift({ type: 'run_released' });
    this.start(new RunActor(state, recall), [...claim, ...commands], lacksHandlers);
  }

  /** Does something with the inbox, and hands the owner whatever is new in it. */
  async #errand<Result>(work: (inbox: Inbox) => Promise<Result>): Promise<Result> {
    const inbox = (this.#inbox ??= new Inbox(this.around.store, this.id));
    this.#errands += 1;
    try {
      const result = await work(inbox);
      for (const command of this.#owner ? inbox.after(this.#inboxFed) : []) {
        this.#inboxFed = command.inbox;
        if (command.type === 'run_poked') this.notify(command.effect);
        this.#owner?.submit(command);
      }
      return result;
    } finally {
      this.#errands -= 1;
      if (this.#owner) this.#owner.nudge();
      else this.#notify();
    }
  }

  #abandon(error: unknown): void {
    this.error = error instanceof ConflictError ? letGo(this.id) : (error as Error);
    // One that was leaving anyway is still to be woken.
    if (!this.gone) this.around.alarms.set(this.id, Infinity);
    this.gone = true;
    this.#notify();
  }

  #notify(): void {
    for (const listener of this.#listeners) listener();
    this.around.changed(this);
  }
}

export function letGo(id: string): StoreError {
  return new StoreError(`Run ${id} was let go before it could be carried on.`, true);
}
