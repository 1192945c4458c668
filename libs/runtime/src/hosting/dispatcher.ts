import { setTimeout as sleep } from 'node:timers/promises';
import { CLOCK_SKEW_MS, systemClock, type Clock } from '../clock.js';
import type { Mailboxes } from '../coordination/mailboxes.js';
import type { Admission } from '../effects/admission.js';
import { Refusal } from '../refusal.js';
import { rootOf } from '../run-id.js';
import { parseStream } from '../streams/organisation-store.js';
import type { Host } from './host.js';

/** A run that needs an owner at `due`, as the work index has it. */
export interface DueRun {
  organisation: string;
  id: string;
  owner: string | null;
  due: number;
  revision: number;
  inbox_length: number;
}

/** The part of the read models that says what is to be done. */
export interface WorkIndex {
  catchUp(): Promise<void>;
  /** Gives the runs that are due by `dueBy`, earliest first, and as due now those that went to sleep after `sleptAfter`. */
  dueRuns(bounds: { dueBy: number; sleptAfter: number; organisation?: string }): Promise<DueRun[]>;
  /** Gives the shared streams in which a wait ended at the revision `ended`, and whose waiters may not know. */
  untoldWaiters(): Promise<{ stream: string; ended: number }[]>;
  /** Counts the runs that wait at a gate in these organisations, and those that sleep on past `dueBy` in any. */
  backlog(organisations: string[], dueBy: number): Promise<{ queued: number; overdue: number }>;
}

export interface DispatcherOptions {
  runtimeOf(organisation: string): {
    host: Pick<Host, 'claims' | 'runs' | 'alarms' | 'resume'>;
    mailboxes: Pick<Mailboxes, 'mailbox'>;
    admission: Pick<Admission, 'gate'>;
  };
  /** `subject` is a run's id or a stream, if the error is about one. */
  onError(error: Error, subject?: string): void;
  clock?: Clock;
  /** These two keep the dispatcher to one organisation, and there to the runs whose roots it takes. */
  organisation?: string;
  takes?(rootId: string): Promise<boolean>;
  /** It is called before a run is woken or given its alarm. */
  onWake?(rootId: string): void;
  /** If this is given, the index is brought up to date only when it says so, or when the last look found work. */
  isStale?(): boolean;
}

const TICK_MS = 250;
/** A sleeping run that is due within this time gets its alarm now. */
const HORIZON_MS = 5000;
const WAKES_AT_ONCE = 200;
const RETRY_MS_MAX = 60_000;

/** What one look at the index learns for the next. A run that is no longer due is forgotten with it. */
class Look {
  /** The roots that could not be carried on, as when their events cannot be read. */
  readonly failures = new Map<string, { count: number; retryAt: number }>();
  /** The runs that the index gave to this process, and that it did not have. */
  readonly missed = new Set<string>();
  /** The runs that need a handler which this process lacks, as they stood. Only a change, such as a cancel, can help. */
  readonly lacking = new Map<string, string>();
  /** Outside a cluster only the owner decides whether a run may be claimed, and asking after an owner opens a file. */
  readonly claimable = new Map<string | null, boolean>();
}

/**
 * Finds work in the work index: runs whose owner has gone, sleeping runs that fall due or have been sent a command, and
 * waiters that nobody told. The index may be stale, which only wakes a run for nothing, or a little late.
 */
export class Dispatcher {
  #lastLook = new Look();
  #untold = new Set<string>();
  #foundWork = false;
  readonly #closing = new AbortController();
  #running: Promise<void> | undefined;

  constructor(
    private readonly index: WorkIndex,
    private readonly options: DispatcherOptions,
  ) {}

  start(): void {
    this.#running ??= (async () => {
      const { signal } = this.#closing;
      while (!signal.aborted) {
        await this.tick().catch((error: Error) => signal.aborted || this.options.onError(error));
        await sleep(TICK_MS, undefined, { signal }).catch(() => {});
      }
    })();
  }

  /** Wakes no more runs. It resolves once the runs that it was waking have been loaded or released. */
  async close(): Promise<void> {
    this.#closing.abort();
    await this.#running;
  }

  async tick(): Promise<void> {
    if ((this.options.isStale?.() ?? true) || this.#foundWork) await this.index.catchUp();
    this.#foundWork = false;
    await this.wakeRuns();
    await this.#tellWaiters();
  }

  /** Wakes the runs that the index gives as it stands. */
  async wakeRuns(): Promise<void> {
    const { clock = systemClock, organisation } = this.options;
    await clock.doubt?.();
    const now = clock.now();
    // A run that went to sleep while the clock was far ahead is due by that clock, and must be told the time.
    const runs = await this.index.dueRuns({ dueBy: now + HORIZON_MS, sleptAfter: now + CLOCK_SKEW_MS, organisation });
    const last = this.#lastLook;
    const look = (this.#lastLook = new Look());
    for (let from = 0; from < runs.length; from += WAKES_AT_ONCE)
      await Promise.all(runs.slice(from, from + WAKES_AT_ONCE).map((run) => this.#consider(run, now, look, last)));
  }

  async #consider(due: DueRun, now: number, look: Look, last: Look): Promise<void> {
    const { organisation, id, owner } = due;
    if (this.#closing.signal.aborted || (this.options.takes && !(await this.options.takes(rootOf(id))))) return;
    const { claims, runs, alarms } = this.options.runtimeOf(organisation).host;
    const run = runs.get(id);
    if (run) {
      // Nobody is told of an append of their own that lands after it was given up, and a notice can be lost.
      if (run.isOwned && due.revision > run.state.revision) run.readStream();
      if (run.isOwned && due.inbox_length > run.state.inboxRead) run.readInbox();
      return;
    }
    const key = `${organisation}/${id}`;
    if (last.lacking.get(key) === standingOf(due)) return void look.lacking.set(key, standingOf(due));
    if (claims.isClustered || !look.claimable.has(owner)) look.claimable.set(owner, claims.mayClaim(id, owner));
    if (!look.claimable.get(owner) || this.#closing.signal.aborted) return;

    this.#foundWork = true;
    this.options.onWake?.(rootOf(id));
    if (due.due > now) return alarms.setBy(id, due.due);
    const wasDropped = owner === claims.owner;
    if (wasDropped) look.missed.add(key);
    // Nearly always the run has ended or gone to sleep since the index was written, which the next look will show.
    if (!wasDropped || last.missed.has(key)) await this.#wake(due, wasDropped, now, look, last);
  }

  async #wake(due: DueRun, wasDropped: boolean, now: number, look: Look, last: Look): Promise<void> {
    const { organisation, id } = due;
    const root = `${organisation}/${rootOf(id)}`;
    const { count = 0, retryAt = 0 } = last.failures.get(root) ?? {};
    // A pause that ends later than any can was set by a clock that was ahead.
    if (retryAt > now && retryAt <= now + RETRY_MS_MAX) return void look.failures.set(root, { count, retryAt });
    const failure = { count: count + 1, retryAt: now + Math.min(TICK_MS * 4 ** count, RETRY_MS_MAX) };
    // This process dropped the run without releasing it, and may do so again as soon as it has claimed the run.
    if (wasDropped) look.failures.set(root, failure);
    try {
      // A child is left to its parent, but a child that was dropped here can be claimed by no other process.
      await this.options.runtimeOf(organisation).host.resume(wasDropped ? id : rootOf(id));
    } catch (error) {
      if (error instanceof Refusal && error.code === 'unknown_handler')
        look.lacking.set(`${organisation}/${id}`, standingOf(due));
      else look.failures.set(root, failure);
      if (!this.#closing.signal.aborted) this.options.onError(error as Error, id);
    }
  }

  /** A row that is still there a tick later has most likely lost its writer. Telling twice does no harm. */
  async #tellWaiters(): Promise<void> {
    const rows = await this.index.untoldWaiters();
    const seen = this.#untold;
    this.#untold = new Set(rows.map(({ stream, ended }) => `${ended} ${stream}`));
    for (const { stream, ended } of rows) {
      const { kind, organisation, name } = parseStream(stream);
      if (organisation !== (this.options.organisation ?? organisation)) continue;
      this.#foundWork = true;
      if (!seen.has(`${ended} ${stream}`)) continue;
      const { mailboxes, admission } = this.options.runtimeOf(organisation);
      const room =
        kind === 'event' ? mailboxes.mailbox(`event-${name}`) : admission.gate(name ? `gate-${name}` : 'gate');
      await room.recover().catch((error: Error) => this.options.onError(error, stream));
    }
  }
}

function standingOf({ revision, inbox_length }: DueRun): string {
  return `${revision} ${inbox_length}`;
}
