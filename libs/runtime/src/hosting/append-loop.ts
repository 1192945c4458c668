import { refusalOf, type Command, type Fact, type News, type RunActor, type RunState } from '#libs/engine';
import { ConflictError, WriteQueue, type StoreError } from '#libs/event-store';
import { CLOCK_SKEW_MS, type Clock } from '../clock.js';
import { Effects, type EffectServices } from '../effects/effects.js';
import type { OwnedRun } from '../effects/link.js';
import { Snapshotter } from '../reading/snapshots.js';
import type { Streams } from '../streams/organisation-store.js';
import { appendTo, RUN_PREFIX } from '../streams/streams.js';
import type { Turns } from './turns.js';

/** Past this many events, the facts that are still queued go into the next append. */
const APPEND_EVENTS_MAX = 4000;
/** For each so many events in an append, a run owes shorter runs a turn, so that they do not wait for it at every step. */
const EVENTS_PER_TURN_OWED = 50;

export interface AppendServices {
  store: Streams;
  clock: Clock;
  turns: Turns;
  /** The fewest events between two snapshots. */
  snapshotEvents: number;
  effects: EffectServices;
}

export interface AppendListener {
  /** Called after each append, before its effects. Says whether the effects may be brought about. */
  appended(): boolean;
  /** Called after those effects have begun, and whenever an effect has become quiet. */
  settled(): void;
  /** The store keeps failing, and the loop goes on trying. */
  troubled(error: StoreError): void;
  /** The loop has stopped, and its state may hold what was never stored. */
  failed(error: unknown): void;
}

/**
 * Drives a run that this process owns: facts go into the actor, its events into the store, and only then its effects into
 * the world. One append is in flight at a time, and the facts that come meanwhile share the next.
 */
export class AppendLoop implements OwnedRun {
  readonly state: RunState;
  readonly effects: Effects;
  readonly #queue: WriteQueue<News>;
  readonly #snapshotter: Snapshotter;
  readonly #stream: string;
  /** How many of the run's events are stored. */
  #revision: number;
  #turnsOwed = 0;
  /** A loop that is closing takes no more news, and still stores the news that it has. */
  #intake: 'open' | 'closing' | 'closed' = 'open';

  constructor(
    private readonly services: AppendServices,
    private readonly actor: RunActor,
    readonly passive: boolean,
    private readonly listener: AppendListener,
  ) {
    const { store, turns, snapshotEvents } = services;
    this.state = actor.state;
    this.effects = new Effects(services.effects, this);
    this.#snapshotter = new Snapshotter(store, this.state, snapshotEvents);
    this.#stream = RUN_PREFIX + this.state.start.id;
    this.#revision = this.state.revision - actor.pending;
    this.#queue = new WriteQueue({
      // A turn of the event loop gathers the results of all the handlers that finish together.
      gather: () => (this.#turnsOwed > 0 ? turns.giveWay(this.#turnsOwed) : turns.next()),
      write: (news) => this.#write(news),
      written: () => this.#written(),
    });
  }

  /** Whether all that the state holds is durable, so that it may be shown. */
  get isStored(): boolean {
    return this.state.revision === this.#revision;
  }

  /** Whether the run has nothing to store, and no effect under way apart from calls. */
  get isQuiet(): boolean {
    return !this.#queue.isBusy && this.effects.isQuiet;
  }

  get isIdle(): boolean {
    return !this.#queue.isBusy && this.effects.isIdle;
  }

  /** Whether the run could be released with no step aborted, no result unstored and no start unanswered. */
  get isDrained(): boolean {
    const { state } = this;
    // A run that has yielded is never without work, and its next owner can go on from any append.
    const hasNews = this.#queue.isBusy && !(state.hasYielded && this.isStored);
    return state.accepted && !hasNews && !this.effects.hasStepsInFlight;
  }

  /** Stores what the actor has decided so far together with this news, without waiting for more. */
  begin(news: News[]): void {
    this.#queue.writeNow(news);
  }

  submit(news: News): void {
    if (this.#intake === 'open') this.#queue.push(news);
  }

  refresh(): void {
    if (!this.#queue.isBusy && this.#intake !== 'closed') this.listener.settled();
  }

  readonly keepTrying = (error: StoreError): boolean => {
    // Nobody has been told of a run whose first append failed, so it need not be kept, unless a parent waits for it.
    if (this.#intake !== 'open' || (this.#revision === 0 && !this.state.start.parent)) return false;
    this.listener.troubled(error);
    return true;
  };

  fail(error: unknown): void {
    if (this.#intake === 'closed') return;
    this.#intake = 'closed';
    void this.effects.stop();
    this.listener.failed(error);
  }

  /** Fails if the stream has gone on without this loop, which an idle loop would not notice by itself. */
  async confirm(): Promise<void> {
    for await (const { after, events } of this.services.store.read(this.#stream, this.state.revision)) {
      const length = after + events.length;
      if (length > this.state.revision) return this.fail(new ConflictError(this.#stream, this.#revision, length));
    }
  }

  /**
   * Aborts what is in flight, stores the results that are in, and leaves the run for another owner. Says whether the run
   * is stored as asleep, which it may be only once its children are.
   */
  async release(isIdle: boolean): Promise<boolean> {
    if (this.#intake === 'open') this.#intake = 'closing';
    const isAsleep = (await this.effects.stop()) && isIdle;
    await this.#queue.drained();
    if (this.#intake === 'closed' || this.state.ending) return false;
    const { uncalled } = this.effects.calls;
    const { nextDue } = this.state;
    const sleep = isAsleep ? { due: nextDue < Infinity ? nextDue : undefined } : undefined;
    this.begin([{ type: 'run_released', uncalled: uncalled.length > 0 ? uncalled : undefined, sleep }]);
    await this.#queue.drained();
    const isStored = this.#intake === 'closing';
    this.#intake = 'closed';
    return isStored && isAsleep;
  }

  async #write(news: News[]): Promise<void> {
    const { store, clock } = this.services;
    try {
      // A new run has been given its time already.
      const doubt = this.#revision > 0 && clock.doubt?.();
      if (doubt) await doubt;
      if (this.#intake === 'closed') return void (news.length = 0);
      this.#feed(news);
      const events = this.actor.takeEvents();
      if (events.length > 0) await appendTo(store, this.#stream, this.#revision, events, this.keepTrying);
      this.#revision += events.length;
      this.#turnsOwed = Math.floor(events.length / EVENTS_PER_TURN_OWED);
      this.#snapshotter.consider();
      this.#applyEffects();
    } catch (error) {
      // The listener may be in the middle of beginning this very write.
      await Promise.resolve();
      this.fail(error);
    }
  }

  #applyEffects(): void {
    if (this.#intake === 'closed' || !this.listener.appended()) return;
    for (const effect of this.actor.takeEffects()) this.effects.apply(effect);
  }

  #written(): void {
    if (this.#intake === 'closed') return;
    if (this.state.hasYielded && this.#intake === 'open') this.#queue.request();
    this.listener.settled();
  }

  #feed(queue: News[]): void {
    const { actor, state } = this;
    const at = this.#time();
    let fed = 0;
    while (fed < queue.length && actor.pending < APPEND_EVENTS_MAX && !actor.isSpent) {
      const news = queue[fed++]!;
      const fact = ('inbox' in news ? verdictOn(state, news as Command & { inbox: number }, at) : news) as Fact;
      fact.at = at;
      if (fact.type === 'attempt_ended' && queue[fed]?.type === 'attempt_ended') fact.more = true;
      actor.feed(fact);
    }
    if (fed === queue.length) queue.length = 0;
    else queue.splice(0, fed);
    if (actor.pending === 0 && state.hasYielded && this.#intake === 'open') actor.feed({ type: 'run_continued', at });
  }

  /** Gives the time for the next facts. If the run's own time is far ahead of that, the run is first told so. */
  #time(): number {
    const { clock } = this.services;
    const at = clock.now();
    const ahead = this.state.now - at;
    if (ahead <= CLOCK_SKEW_MS) return at;
    // The run has worked out when it is due, so it leaves under its own time, by which the dispatcher finds it.
    if (this.#intake !== 'open') return this.state.now;
    clock.wasAhead?.(ahead);
    this.actor.feed({ type: 'clock_went_back', at });
    return at;
  }
}

function verdictOn(state: RunState, command: Command & { inbox: number }, at: number): News {
  const refusal = refusalOf(state, command, at);
  return refusal ? { type: 'command_refused', inbox: command.inbox, ...refusal } : command;
}
