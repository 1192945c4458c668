import { LRUCache } from 'lru-cache';
import type { RunStarted } from '#libs/engine';
import { hasSqliteStore } from '#libs/event-store';
import type { History } from '#libs/history';
import {
  DEFAULT_ORGANISATION,
  Dispatcher,
  INBOX_PREFIX,
  rootOf,
  RUN_PREFIX,
  type HostedRun,
  type Runtime,
  type Streams,
} from '#libs/runtime';

/** This much time also passes before the first look, so that a script which is over at once begins nothing. */
const LOOK_MS = 250;
/** The pause after a look that failed. */
const RETRY_MS = 10_000;
const REMEMBERED_MAX = 100_000;

export interface RecoveryOptions {
  /** Both open the store if it is not open yet. */
  runtime(): Runtime;
  history(): Promise<History>;
  onError(error: Error, runId: string): void;
  onWarning(message: string): void;
}

/** Carries on a folder's runs that a library started and that no process has. Nothing in it keeps the process alive. */
export class Recovery {
  /**
   * Whether the work index may lack something that this engine does not know of. An engine keeps track of its own runs,
   * so one that is alone with a new folder never loads the read models.
   */
  #isStale: boolean;
  #isOpen = false;
  #dispatcher: Dispatcher | undefined;
  #timer: NodeJS.Timeout | undefined;
  #looking: Promise<void> | undefined;
  #closed = false;
  #lastFailure: string | undefined;
  /** The roots of other engines' runs that the program has asked this one for. */
  readonly #asked = new Set<string>();
  /** The roots whose compensations the program has put off. */
  readonly #putOff = new Set<string>();
  readonly #starters = new LRUCache<string, 'this' | 'library' | 'other'>({
    maxSize: REMEMBERED_MAX,
    sizeCalculation: () => 1,
  });

  constructor(
    private readonly folder: string,
    private readonly options: RecoveryOptions,
  ) {
    this.#isStale = hasSqliteStore(folder);
    this.#lookIn(LOOK_MS);
  }

  /** The store for the engine's runtime. What it hears of others, and the commands that it leaves, may wake a run. */
  follow(store: Streams): Streams {
    this.#isOpen = true;
    this.#isStale ||= hasSqliteStore(this.folder);
    // It ends when the store is closed.
    store.watch((stream) => {
      this.#isStale ||= stream.startsWith(RUN_PREFIX) || stream.startsWith(INBOX_PREFIX);
    });
    const noteCommand = (): void => {
      this.#isStale ||= this.#dispatcher !== undefined;
    };
    return {
      ...store,
      append: (append) =>
        append.stream.startsWith(INBOX_PREFIX) ? store.append(append).finally(noteCommand) : store.append(append),
    };
  }

  /** The program has asked for a run, so from now on the run keeps the process alive, as the program's own runs do. */
  adopt(run: HostedRun): void {
    if (this.#closed) return;
    const runtime = this.options.runtime();
    const root = rootOf(run.id);
    if (run.state.start.owner !== runtime.host.claims.owner) this.#asked.add(root);
    if (!runtime.host.alarms.background.delete(root)) return;
    // The alarms that are set already hold nothing.
    const alive = setInterval(() => {}, 2 ** 30);
    const end = (): void => clearInterval(alive);
    runtime.watchRun(run, { until: 'rest', read: end }).catch(end);
  }

  putOff(runId: string): void {
    this.#putOff.add(rootOf(runId));
  }

  /** Gives the look that is under way, if there is one. */
  close(): Promise<void> | undefined {
    this.#closed = true;
    clearTimeout(this.#timer);
    void this.#dispatcher?.close();
    return this.#looking;
  }

  #lookIn(ms: number): void {
    if (!this.#closed) this.#timer = setTimeout(() => void (this.#looking = this.#look()), ms).unref();
  }

  async #look(): Promise<void> {
    try {
      this.#isStale ||= !this.#isOpen && hasSqliteStore(this.folder);
      if (this.#isStale) this.#dispatcher ??= await this.#openDispatcher();
      if (!this.#closed) await this.#dispatcher?.tick();
      this.#lookIn(LOOK_MS);
    } catch (error) {
      const message = `The unfinished runs in ${this.folder} cannot be carried on: ${(error as Error).message}`;
      if (!this.#closed && message !== this.#lastFailure) this.options.onWarning(message);
      this.#lastFailure = message;
      this.#isStale = true;
      this.#lookIn(RETRY_MS);
    }
  }

  async #openDispatcher(): Promise<Dispatcher> {
    const runtime = this.options.runtime();
    const history = await this.options.history();
    return new Dispatcher(history.workIndex(), {
      runtimeOf: () => runtime,
      organisation: DEFAULT_ORGANISATION,
      takes: (root) => this.#takes(runtime, root),
      isStale: () => {
        const isStale = this.#isStale;
        this.#isStale = false;
        return isStale;
      },
      onWake: (root) => {
        if (this.#starters.get(root) === 'library' && !this.#asked.has(root) && !runtime.hosted(root))
          runtime.host.alarms.background.add(root);
      },
      onError: (error, subject = '') => this.#closed || this.options.onError(error, subject),
    });
  }

  async #takes({ reader, host }: Runtime, root: string): Promise<boolean> {
    let starter = this.#starters.get(root);
    if (!starter) {
      const start = await reader.startOf(root);
      if (!start) return false;
      starter = !isLibrarys(start) ? 'other' : start.owner === host.claims.owner ? 'this' : 'library';
      this.#starters.set(root, starter);
    }
    return starter !== 'other' && !this.#putOff.has(root);
  }
}

/** Where a run does not say who started it, only a server's can be told apart, by the version of its flow. */
function isLibrarys({ started_by, version }: RunStarted): boolean {
  return started_by === undefined ? version === undefined : started_by === 'library';
}
