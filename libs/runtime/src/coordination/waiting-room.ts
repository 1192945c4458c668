import type { StoredEvent } from '#libs/event-store';
import type { Streams } from '../streams/organisation-store.js';
import { SharedStream } from './shared-stream.js';

/** Tells a run, wherever it is, to look again at one of its effects. */
export type Notify = (runId: string, effect: string) => Promise<void>;

export type WaitMarker = { type: 'waits_ended' } | { type: 'waiters_told'; upto: number };

/**
 * A shared stream in which runs wait their turn. Whoever appends what may end a wait marks that, notifies the runs, and then
 * records that they were told. So the work index can see a stream whose writer died in between, without folding it.
 */
export abstract class WaitingRoom<E extends StoredEvent> extends SharedStream<E | WaitMarker> {
  #untold: { runId: string; effect: string; revision: number }[] = [];
  /** The revision of the latest marker that no acknowledgement covers yet. */
  #marked = 0;
  #telling: Promise<unknown> = Promise.resolve();

  constructor(
    store: Streams,
    name: string,
    private readonly notify: Notify,
  ) {
    super(store, name);
  }

  protected abstract change(event: E): void;

  /** Whether this event could end the wait of a run that is waiting now. */
  protected abstract mayEndWait(event: E): boolean;

  /** For `change` to call when a wait ends. */
  protected endWait(runId: string, effect: string): void {
    this.#untold.push({ runId, effect, revision: this.revision });
  }

  /** Appends, and resolves once every run whose wait has ended has been told. Gives the event's revision. */
  async record(event: E): Promise<number> {
    const revision = await this.append(event);
    await this.tell();
    return revision;
  }

  /** Finishes for a writer that may have died, and says so even if it had not. */
  async recover(): Promise<void> {
    await this.sync();
    this.#marked ||= this.revision;
    await this.tell();
  }

  tell(): Promise<void> {
    const told = this.#telling.then(async () => {
      if (this.#marked === 0 && this.#untold.length === 0) return;
      const upto = this.revision;
      await Promise.all(this.#untold.map(({ runId, effect }) => this.notify(runId, effect)));
      await this.append({ type: 'waiters_told', upto });
    });
    this.#telling = told.catch(() => {});
    return told;
  }

  protected override trailer(events: (E | WaitMarker)[]): WaitMarker[] {
    return events.some((event) => event.type !== 'waiters_told' && this.mayEndWait(event as E))
      ? [{ type: 'waits_ended' }]
      : [];
  }

  protected apply(event: E | WaitMarker): void {
    if (event.type === 'waits_ended') {
      this.#marked = this.revision;
    } else if (event.type === 'waiters_told' && 'upto' in event) {
      if (event.upto >= this.#marked) this.#marked = 0;
      this.#untold = this.#untold.filter(({ revision }) => revision > event.upto);
    } else {
      this.change(event as E);
    }
  }
}
