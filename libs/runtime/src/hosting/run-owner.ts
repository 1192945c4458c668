import { owedBy, refusalOf, type Command, type Fact, type News, type RunActor, type RunState } from '#libs/engine';
import { ConflictError, type StoreError } from '#libs/event-store';
import { CLOCK_SKEW_MS } from '../clock.js';
import { cannotCompensate } from './demand-handlers.js';
import { Effects } from '../effects/effects.js';
import { Snapshotter } from '../reading/snapshots.js';
import { appendTo, RUN_PREFIX } from '../streams/streams.js';
import type { Client, Surroundings } from './surroundings.js';

/** Past this many events, the facts that are still queued go into the next append. */
const APPEND_EVENTS_MAX = 4000;
/** For each so many events in an append, a run owes shorter ones a turn, so that they do not wait for it at every step. */
const EVENTS_PER_TURN_OWED = 50;

export interface OwnerListener {
  /** Also called when only the effects have changed. */
  stored(): void;
  /** The store keeps failing. The owner goes on trying. */
  troubled(error: StoreError): void;
  /** The run cannot go on in this process, and is to be released for another. */
  stuck(error: Error): void;
  /** The owner is finished, and its state may hold what was never stored. */
  lost(error: unknown): void;
}

/**
 * Drives a run that this process owns: facts into the actor, its events into the store, and only then its effects into
 * the world. One append is in flight at a time, and the facts that come meanwhile share the next.
 */
export class RunOwner implements Client {
  readonly state: RunState;
  readonly #effects: Effects;
  readonly #snapshotter: Snapshotter;
  readonly #stream: string;
  #queue: News[] = [];
  #revision: number;
  /** Whether its first append is stored. Until then, another process may win the run. */
  hasClaimed = false;
  /** The writing that is scheduled or under way. */
  #writing: Promise<void> | undefined;
  #turnsOwed = 0;
  #leaving = false;
  #gone = false;
  #hasChecked = false;

  constructor(
    private readonly around: Surroundings,
    private readonly actor: RunActor,
    readonly passive: boolean,
    private readonly listener: OwnerListener,
    /** Whether it was claimed only to be stopped, without the handlers of all its steps. */
    private readonly lacksHandlers: boolean,
  ) {
    this.state = actor.state;
    this.#effects = new Effects(around, this);
    this.#snapshotter = new Snapshotter(around.store, this.state);
    this.#stream = RUN_PREFIX + this.state.start.id;
    this.#revision = this.state.revision - actor.pending;
  }

  /** Whether all that the state holds is durable, so that it may be shown. */
  get isStored(): boolean {
    return this.state.revision === this.#revision;
  }

  /** Whether it has nothing to store and no effect under way but calls. */
  get isQuiet(): boolean {
    return !this.#writing && this.#effects.quiet;
  }

  get isIdle(): boolean {
    return !this.#writing && this.#effects.idle;
  }

  /** Stores what the actor has decided so far together with this news, without waiting for more. */
  begin(news: News[]): void {
    this.#queue = news;
    this.#writing = this.#write();
  }

  submit(news: News): void {
    if (this.#gone || this.#leaving) return;
    this.#queue.push(news);
    this.#schedule();
  }

  notify(effect: string): void {
    this.#effects.notify(effect);
  }

  nudge(): void {
    if (!this.#writing && !this.#gone) this.listener.stored();
  }

  fail(error: unknown): void {
    if (this.#gone) return;
    this.#gone = true;
    void this.#effects.stop();
    this.listener.lost(error);
  }

  /** Gives up the run if its stream has gone on without this owner, which an idle one would not notice by itself. */
  async confirm(): Promise<void> {
    for await (const { after, events } of this.around.store.read(this.#stream, this.state.revision)) {
      const length = after + events.length;
      if (length > this.state.revision) return this.fail(new ConflictError(this.#stream, this.#revision, length));
    }
  }

  /**
   * Aborts what is in flight, stores the results that are in, and leaves the run for another owner. Says whether it is
   * stored as asleep, which it may be only once its children are.
   */
  async release(idle: boolean): Promise<boolean> {
    this.#leaving = true;
    const asleep = (await this.#effects.stop()) && idle;
    while (this.#writing) await this.#writing;
    if (this.#gone || this.state.ending) return false;
    const { uncalled } = this.#effects;
    const { nextDue } = this.state;
    const sleep = asleep ? { due: nextDue < Infinity ? nextDue : undefined } : undefined;
    this.#queue = [{ type: 'run_released', uncalled: uncalled.length > 0 ? uncalled : undefined, sleep }];
    await (this.#writing = this.#write());
    const stored = !this.#gone;
    this.#gone = true;
    return stored && asleep;
  }

  /** A turn of the event loop gathers the results of all the handlers that finish together. */
  #schedule(): void {
    const { turns } = this.around;
    this.#writing ??= (this.#turnsOwed > 0 ? turns.giveWay(this.#turnsOwed) : turns.next()).then(() => this.#write());
  }

  async #write(): Promise<void> {
    try {
      // A new run has been given its time already.
      const doubt = this.#revision > 0 && this.around.clock.doubt?.();
      if (doubt) await doubt;
      if (!this.#gone) this.#feed();
      const events = this.actor.takeEvents();
      await (events.length > 0
        ? appendTo(this.around.store, this.#stream, this.#revision, events, this.keepTrying)
        : undefined);
      this.#revision += events.length;
      this.#turnsOwed = Math.floor(events.length / EVENTS_PER_TURN_OWED);
      this.hasClaimed = true;
      this.#snapshotter.consider();
      if (!this.#gone && (!this.lacksHandlers || this.#mayCompensate()))
        for (const effect of this.actor.takeEffects()) this.#effects.apply(effect);
    } catch (error) {
      // Let `begin` finish first, since it is about to note this promise as the writing under way.
      await Promise.resolve();
      this.#writing = undefined;
      return this.fail(error);
    }
    this.#writing = undefined;
    if (this.#gone) return;
    if (this.#queue.length > 0 || (this.state.hasYielded && !this.#leaving)) this.#schedule();
    this.listener.stored();
  }

  /** What a run decides between its claim and its cancel must call no step, and can add to what it owes. */
  #mayCompensate(): boolean {
    if (this.#hasChecked) return true;
    if (this.state.isLive || this.state.phase === 'draining') return false;
    const missing = [...owedBy(this.state).handlers].filter((name) => !this.around.handlers.has(name));
    if (missing.length > 0 && !this.#leaving) this.listener.stuck(cannotCompensate(missing));
    return (this.#hasChecked = missing.length === 0);
  }

  #feed(): void {
    const { actor, state } = this;
    const at = this.#time();
    let fed = 0;
    while (fed < this.#queue.length && actor.pending < APPEND_EVENTS_MAX && !actor.isSpent) {
      const news = this.#queue[fed++]!;
      const fact = ('inbox' in news ? verdictOn(state, news as Command & { inbox: number }, at) : news) as Fact;
      fact.at = at;
      if (fact.type === 'attempt_ended' && this.#queue[fed]?.type === 'attempt_ended') fact.more = true;
      actor.feed(fact);
    }
    this.#queue = fed === this.#queue.length ? [] : this.#queue.slice(fed);
    if (actor.pending === 0 && state.hasYielded && !this.#leaving) actor.feed({ type: 'run_continued', at });
  }

  /** The time for the next facts. If the run's own is far ahead of it, the run is first told so. */
  #time(): number {
    const { clock } = this.around;
    const at = clock.now();
    const ahead = this.state.now - at;
    if (ahead <= CLOCK_SKEW_MS) return at;
    // It has already worked out when it is due, so it leaves under its own time, by which the dispatcher finds it.
    if (this.#leaving) return this.state.now;
    clock.wasAhead?.(ahead);
    this.actor.feed({ type: 'clock_went_back', at });
    return at;
  }

  readonly keepTrying = (error: StoreError): boolean => {
    // Nobody has been told of a run whose first append failed, so it need not be kept, unless a parent waits for it.
    if (this.#leaving || this.#gone || (this.#revision === 0 && !this.state.start.parent)) return false;
    this.listener.troubled(error);
    return true;
  };
}

function verdictOn(state: RunState, command: Command & { inbox: number }, at: number): News {
  const refusal = refusalOf(state, command, at);
  return refusal ? { type: 'command_refused', inbox: command.inbox, ...refusal } : command;
}
