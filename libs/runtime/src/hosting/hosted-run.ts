import { createActor, type Command, type Inspect, type News, type RunActor, type RunState } from '#libs/engine';
import { ConflictError, StoreError } from '#libs/event-store';
import { Inbox } from '../coordination/inbox.js';
import type { ChildRun } from '../effects/child-link.js';
import type { RunReader } from '../reading/run-reader.js';
import type { WatchedRun } from '../reading/watch-run.js';
import { retryTransient } from '../streams/streams.js';
import type { Alarms } from './alarms.js';
import { AppendLoop, type AppendListener, type AppendServices } from './append-loop.js';
import type { ClaimPreparer } from './claim-preparer.js';
import type { Claims } from './claims.js';
import {
  ownershipChart,
  ownershipMachine,
  type OwnershipAction,
  type OwnershipEvent,
  type OwnershipPhase,
} from './ownership-machine.js';
import type { RunMemory } from './run-memory.js';

/** How often a follower looks whether the owner has gone. A follower hears of appends as they come. */
const FOLLOW_MS = 200;

/** Hears how the runs of a process fare. It must not throw. */
export interface RunObserver {
  /** This process has stored the run's end. */
  ended(state: RunState): void;
  /** The run is being told the time, or taken up, with a timer that fell due at `due` or is still to. */
  timerSeen(due: number): void;
}

export interface HostingServices {
  observer: RunObserver | undefined;
  reader: Pick<RunReader, 'load' | 'fold'>;
  memory: Pick<RunMemory, 'whenRoom'>;
  claims: Claims;
  preparer: ClaimPreparer;
  alarms: Alarms;
  appends: AppendServices;
  inspect: Inspect | undefined;
  /** Whether a caller's wait keeps the run in memory. */
  isPinned(id: string): boolean;
  /** Called when the run has stored events, come to rest, met an error or gone. */
  onChange(run: HostedRun): void;
}

/** A run in this process's memory. It does what the ownership chart orders, and tells the chart what came of that. */
export class HostedRun implements Record<OwnershipAction, () => void>, AppendListener, ChildRun, WatchedRun {
  /** It is undefined until the run has been loaded. */
  state!: RunState;
  /** Says why the run cannot go on, for good or until the store is back. */
  error: Error | undefined;
  #ownership = ownershipChart.initial;
  /** An inspector watches actors, so it is given one that hears the same events. */
  readonly #inspected: { send(event: OwnershipEvent): void } | undefined;
  #loop: AppendLoop | undefined;
  #mayAct: (() => boolean) | undefined;
  #inbox: Inbox | undefined;
  /** The revision of the last command that the loop has been given. */
  #inboxFed = 0;
  #inboxCallsOpen = 0;
  #hasToldEnd = false;
  #endPause: (() => void) | undefined;
  #tellParent: (() => void) | undefined;
  #released: Promise<boolean> | undefined;

  constructor(
    private readonly services: HostingServices,
    readonly id: string,
    /** A passive run calls no handlers. It is in memory only to store a cancel. */
    readonly passive: boolean,
  ) {
    const { inspect } = services;
    this.#inspected = inspect && createActor(ownershipMachine, { id: `ownership ${id}`, inspect }).start();
  }

  get phase(): OwnershipPhase {
    return this.#ownership.value;
  }

  get isOwned(): boolean {
    return this.#ownership.hasTag('owned');
  }

  /** Whether the run has left memory, or is leaving. */
  get isGone(): boolean {
    return this.#ownership.hasTag('gone');
  }

  /** Whether all that the state holds is durable, so that it may be shown. */
  get isStored(): boolean {
    return this.#ownership.hasTag('shown') && (this.#loop?.isStored ?? true);
  }

  /** Whether the run has ended, or will not get any further here until something comes from outside. */
  get isAtRest(): boolean {
    if (!this.isStored) return false;
    if (this.state.ending) return true;
    return this.#inboxCallsOpen === 0 && (this.state.isHeld || this.passive) && (this.#loop?.isQuiet ?? true);
  }

  /** Whether the run has only timers and outside answers to wait for. */
  get isIdle(): boolean {
    if (this.passive) return this.isAtRest;
    return this.isStored && this.#inboxCallsOpen === 0 && (this.#loop?.isIdle ?? true);
  }

  get maySleep(): boolean {
    return this.isOwned && this.isIdle && !this.services.isPinned(this.id);
  }

  get hasStepsInFlight(): boolean {
    return this.isOwned && !this.#loop!.isDrained;
  }

  /** A child with a parent leaves memory only together with that parent. */
  get hasParent(): boolean {
    return this.#tellParent !== undefined;
  }

  get hasEndedHere(): boolean {
    return this.hasAppended && this.isStored && this.#hasEnded;
  }

  /** Whether an append loop has begun, so that the stream may name this process as the owner. */
  get hasAppended(): boolean {
    return this.#loop !== undefined;
  }

  get #hasEnded(): boolean {
    return this.state.ending !== undefined;
  }

  /** Stores a new run. If the id turns out to be taken, this carries on the run that has the id. */
  create(actor: RunActor, news: News[]): void {
    this.#take({ type: 'create' });
    this.#append(actor, news);
  }

  /** Carries on a stored run. */
  open(): void {
    this.#tell({ type: 'open' });
  }

  /** Begins to hand the run over if it must go, and stops that if the run has come back. */
  reassign(): void {
    if (this.isOwned) this.#tell({ type: 'reassigned', mustHandOver: this.services.claims.mustHandOver(this.id) });
  }

  /** Leaves the run as it stands, for this process or another to carry on later. Says whether the run is asleep. */
  release(): Promise<boolean> {
    if (!this.isGone) {
      this.#tell({ type: 'release', hasAppended: this.hasAppended });
      this.#endPause?.();
    }
    return this.#released ?? Promise.resolve(false);
  }

  attachParent(onChange: () => void): () => void {
    this.#tellParent = onChange;
    this.services.onChange(this);
    return () => {
      if (this.#tellParent === onChange) this.#tellParent = undefined;
    };
  }

  /** Leaves a command in the run's inbox, for whoever owns the run, and gives its revision there. */
  send(command: Command): Promise<number> {
    return this.#useInbox((inbox) => inbox.append(command));
  }

  /** Takes up the commands that others have left. */
  readInbox(): void {
    this.#useInbox((inbox) => this.#retrying(() => inbox.sync())).catch((error) => this.#loop?.fail(error));
  }

  /** Looks at what another process has appended to the run. */
  readStream(): void {
    this.#endPause?.();
    if (this.#loop)
      this.#useInbox(() => this.#retrying(() => this.confirm())).catch((error) => this.#loop?.fail(error));
  }

  /** Once this resolves, the process no longer takes itself for the owner of a run that another had taken before the call. */
  async confirm(): Promise<void> {
    await this.#loop?.confirm();
  }

  /** Has one effect look again at what it waits for. */
  notify(effect: string): void {
    this.#loop?.effects.notify(effect);
  }

  tellTime(): void {
    if (this.#loop) this.services.observer?.timerSeen(this.state.nextDue);
    this.#loop?.submit({ type: 'timer_fired' });
  }

  /** Tells the parent, the watchers and the cache how the run stands. */
  refresh(): void {
    if (this.phase === 'handingOver' && !this.hasParent && this.#loop!.isDrained) this.#take({ type: 'drained' });
    this.#tellParent?.();
    this.services.onChange(this);
  }

  // The ownership chart's actions.

  load(): void {
    const { memory, reader } = this.services;
    this.#loop = undefined;
    // The room is given back only once the cache has been told how much the run takes.
    const load = async (): Promise<void> => {
      if (this.isGone) return;
      this.state = await reader.load(this.id);
      this.#folded();
    };
    // A parent that is in memory may be waiting for its child, so only a root waits for others to leave.
    this.#work(() => memory.whenRoom(load, !this.id.includes('~')));
  }

  follow(): void {
    this.#work(async () => {
      await this.#pause();
      if (this.isGone) return;
      await this.services.reader.fold(this.state);
      this.#folded();
    });
  }

  claim(): void {
    this.#work(async () => {
      const inbox = this.#ownInbox;
      const makeClaim = await this.services.preparer.prepare(this.state, inbox, this.passive);
      if (this.isGone) return;
      const { actor, news, mayAct } = makeClaim((error) => this.#giveUp(error));
      const commands = inbox.after(this.state.inboxRead);
      this.#inboxFed = this.state.inboxRead + commands.length;
      this.#mayAct = mayAct;
      this.services.observer?.timerSeen(this.state.nextDue);
      this.#append(actor, [...news, ...commands]);
    });
  }

  withholdSteps(): void {
    this.#loop!.effects.calls.withhold();
  }

  resumeSteps(): void {
    this.#loop!.effects.calls.resume();
  }

  storeRelease(): void {
    const isIdle = !this.passive && this.isIdle;
    this.#released = this.#loop!.release(isIdle).then((isAsleep) => {
      if (isAsleep) this.services.alarms.noteAsleep(this.id, this.state.nextDue);
      this.#tell({ type: 'releaseStored' });
      return isAsleep;
    });
  }

  standBack(): void {
    this.services.claims.noteOusting(this.id);
  }

  // What the append loop reports.

  appended(): boolean {
    const hasEnded = this.#hasEnded;
    if (hasEnded && !this.#hasToldEnd) this.services.observer?.ended(this.state);
    this.#hasToldEnd = hasEnded;
    if (this.phase === 'claiming')
      this.#take({ type: 'claimed', hasEnded, mustHandOver: this.services.claims.mustHandOver(this.id) });
    else if (hasEnded) this.#take({ type: 'ended' });
    return this.#mayAct?.() ?? true;
  }

  settled(): void {
    const { state } = this;
    if (!this.isGone || this.#hasEnded) {
      this.error = undefined;
      // A release uses up the timers that are due and acts on none, so the alarm from before a release stays.
      this.services.alarms.set(this.id, this.passive ? Infinity : state.nextDue, !state.isHeld);
    }
    this.refresh();
  }

  troubled(error: Error): void {
    this.error = error;
    this.refresh();
  }

  failed(error: unknown): void {
    const isConflict = error instanceof ConflictError;
    // A run that was leaving anyway is still to be woken by its alarm.
    if (!isConflict && !this.isGone) this.services.alarms.set(this.id, Infinity);
    if (!isConflict) this.error = error as Error;
    this.#tell({ type: isConflict ? 'conflict' : 'failed' });
  }

  /** Takes the chart's transition for what has happened. */
  #take(event: OwnershipEvent): void {
    if (this.phase !== 'released' && this.phase !== 'lost') this.#inspected?.send(event);
    const { snapshot, actions } = ownershipChart.step(this.#ownership, event);
    this.#ownership = snapshot;
    for (const action of actions) this[action as OwnershipAction]();
  }

  #tell(event: OwnershipEvent): void {
    this.#take(event);
    if (this.phase === 'lost') this.error ??= letGo(this.id);
    this.refresh();
  }

  #folded(): void {
    if (this.isGone) return;
    this.error = undefined;
    const hasEnded = this.#hasEnded;
    // The alarm from before the run slept would keep the process alive.
    if (hasEnded) this.services.alarms.set(this.id, Infinity);
    this.#tell({
      type: 'folded',
      hasEnded,
      mayClaim: !hasEnded && this.services.claims.mayClaim(this.id, this.state.owner),
    });
  }

  #append(actor: RunActor, news: News[]): void {
    this.state = actor.state;
    this.#loop = new AppendLoop(this.services.appends, actor, this.passive, this);
    this.#loop.begin(news);
  }

  /** The run cannot go on in this process, and is released for another. */
  #giveUp(error: Error): void {
    if (this.isGone) return;
    this.troubled(error);
    void this.release();
  }

  #work(work: () => Promise<void>): void {
    this.#retrying(work).catch((error) => this.isGone || this.failed(error));
  }

  #retrying(work: () => Promise<void>): Promise<void> {
    return retryTransient(
      async () => (this.isGone ? undefined : work()),
      (error) => {
        if (!this.isGone) this.troubled(error);
        return true;
      },
    );
  }

  #pause(): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, FOLLOW_MS);
      if (this.services.alarms.isInBackground(this.id)) timer.unref();
      this.#endPause = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  get #ownInbox(): Inbox {
    return (this.#inbox ??= new Inbox(this.services.appends.store, this.id));
  }

  /** Does some work with the inbox, and then hands the append loop whatever is new in the inbox. */
  async #useInbox<Result>(work: (inbox: Inbox) => Promise<Result>): Promise<Result> {
    const inbox = this.#ownInbox;
    this.#inboxCallsOpen += 1;
    try {
      const result = await work(inbox);
      for (const command of this.#loop ? inbox.after(this.#inboxFed) : []) {
        this.#inboxFed = command.inbox;
        if (command.type === 'run_poked') this.notify(command.effect);
        this.#loop?.submit(command);
      }
      return result;
    } finally {
      this.#inboxCallsOpen -= 1;
      if (this.#loop) this.#loop.refresh();
      else this.refresh();
    }
  }
}

export function letGo(id: string): StoreError {
  return new StoreError(`Run ${id} was let go before it could be carried on.`, true);
}
