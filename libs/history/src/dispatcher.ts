import { setTimeout as sleep } from 'node:timers/promises';
import { CLOCK_SKEW_MS, parseStream, Refusal, rootOf, systemClock, type Clock, type Runtime } from '#libs/runtime';
import type { History } from './queries/history.js';

export interface DispatcherOptions {
  runtimeOf(organisation: string): Runtime;
  /** `subject` is a run's id or a stream, if the error is about one. */
  onError(error: Error, subject?: string): void;
  clock?: Clock;
  /** Keeps it to one organisation, and there to the runs whose roots it takes. */
  organisation?: string;
  takes?(rootId: string): Promise<boolean>;
  /** Told before a run is woken, or given its alarm. */
  onWake?(rootId: string): void;
  /** If given, the index is brought up to date only when this says so, or when the last look found work. */
  isStale?(): boolean;
}

const TICK_MS = 250;
/** A sleeping run that is due within this time gets its alarm now. */
const HORIZON_MS = 5000;
const WAKES_AT_ONCE = 200;
const RETRY_MS_MAX = 60_000;

/**
 * Finds work in the work index: runs whose owner has gone, sleeping runs that fall due or have been sent a command, and
 * waiters that nobody told. The index may be stale, which only wakes a run for nothing, or a little late.
 */
export class Dispatcher {
  /** Runs that could not be carried on, as when their events cannot be read. */
  #failures = new Map<string, { count: number; retryAt: number }>();
  /** Runs that the index gave to this process at the last look, and that it did not have. */
  #missed = new Set<string>();
  /** Runs that need a handler which this process lacks, as they stood then. Only a change, such as a cancel, can help. */
  #lacking = new Map<string, string>();
  #untold = new Set<string>();
  #foundWork = false;
  readonly #closing = new AbortController();
  #running: Promise<void> | undefined;

  constructor(
    private readonly history: History,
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

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#running;
  }

  async tick(): Promise<void> {
    if ((this.options.isStale?.() ?? true) || this.#foundWork) await this.history.feed.catchUp();
    this.#foundWork = false;
    await this.wakeRuns();
    await this.#tellWaiters();
  }

  /** From the index as it stands. */
  async wakeRuns(): Promise<void> {
    const clock = this.options.clock ?? systemClock;
    await clock.doubt?.();
    const now = clock.now();
    const { database } = this.history.projection;
    const only = this.options.organisation;
    const runs = database
      .selectFrom('runs')
      .select(['organisation', 'id', 'owner', 'due', 'revision', 'inbox_length'])
      .$if(only !== undefined, (query) => query.where('organisation', '=', only!));
    const falling = await runs
      .where('due', '<=', now + HORIZON_MS)
      .orderBy('due')
      .execute();
    // A run that went to sleep while the clock was far ahead is due by that clock, and must be told the time.
    const misled = await runs.where('slept_at', '>', now + CLOCK_SKEW_MS).execute();
    const rows = [
      ...falling,
      ...misled.filter(({ due }) => due! > now + HORIZON_MS).map((row) => ({ ...row, due: 0 })),
    ];

    const failed = this.#failures;
    const missed = this.#missed;
    const lacking = this.#lacking;
    this.#lacking = new Map();
    this.#failures = new Map();
    this.#missed = new Set();
    // Outside a cluster only the owner matters, and asking after one opens a file.
    const claimable = new Map<string | null, boolean>();
    const wake = async (row: (typeof rows)[number]): Promise<void> => {
      const { organisation, id, owner, due } = row;
      const runtime = this.options.runtimeOf(organisation);
      if (this.options.takes && !(await this.options.takes(rootOf(id)))) return;
      const run = runtime.hosted(id);
      if (run) {
        // Nobody is told of an append of their own that lands after it was given up, and a notice can be lost.
        if (run.isOwned && row.revision > run.state.revision) run.readStream();
        if (run.isOwned && row.inbox_length > run.state.inboxRead) run.readInbox();
        return;
      }
      const standing = `${row.revision} ${row.inbox_length}`;
      if (lacking.get(`${organisation}/${id}`) === standing)
        return void this.#lacking.set(`${organisation}/${id}`, standing);
      if (runtime.host.isClustered || !claimable.has(owner)) claimable.set(owner, runtime.host.mayClaim(id, owner));
      if (!claimable.get(owner) || this.#closing.signal.aborted) return;
      this.#foundWork = true;
      this.options.onWake?.(rootOf(id));
      if (due! > now) return runtime.host.alarms.setBy(id, due!);
      // Nearly always it has ended or gone to sleep since the index was written, which the next look will show.
      const wasDropped = owner === runtime.host.presence.enter();
      if (wasDropped) this.#missed.add(`${organisation}/${id}`);
      if (wasDropped && !missed.has(`${organisation}/${id}`)) return;
      const key = `${organisation}/${rootOf(id)}`;
      const { count = 0, retryAt = 0 } = failed.get(key) ?? {};
      // A pause that ends later than any can was set by a clock that was ahead.
      if (retryAt > now && retryAt <= now + RETRY_MS_MAX) {
        this.#failures.set(key, { count, retryAt });
        return;
      }
      const failure = { count: count + 1, retryAt: now + Math.min(TICK_MS * 4 ** count, RETRY_MS_MAX) };
      // This process dropped it without releasing it, and may again as soon as it has been claimed.
      if (wasDropped) this.#failures.set(key, failure);
      // A child is left to its parent, but one that was dropped here can be claimed by no other process.
      await runtime.resume(wasDropped ? id : rootOf(id)).catch((error: Error) => {
        if (error instanceof Refusal && error.code === 'unknown_handler')
          this.#lacking.set(`${organisation}/${id}`, standing);
        else this.#failures.set(key, failure);
        this.options.onError(error, id);
      });
    };
    for (let from = 0; from < rows.length; from += WAKES_AT_ONCE)
      await Promise.all(rows.slice(from, from + WAKES_AT_ONCE).map(wake));
  }

  /** A row that is still there a tick later has most likely lost its writer. Telling twice does no harm. */
  async #tellWaiters(): Promise<void> {
    const rows = await this.history.projection.database.selectFrom('untold_waiters').selectAll().execute();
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
