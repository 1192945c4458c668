import type { StoredEvent } from '#libs/event-store';
import { batched } from '../streams/batched.js';
import type { Streams } from '../streams/organisation-store.js';
import { isPart, type CheckpointPart } from './checkpoint.js';
import { CheckpointedStream } from './checkpointed-stream.js';

/** Tells a run, wherever it is, to look again at one of its effects. */
export type Notify = (runId: string, effect: string) => Promise<void>;

type WaitMarker = { type: 'waits_ended' } | { type: 'waiters_told'; upto: number };

/** The last revision at which a wait may have ended, and the revision up to which the waiters have been told. */
interface Marks {
  ended: number;
  told: number;
}

type Untold = { run: string; effect: string; revision: number };
export type RoomState = Marks & { untold: Untold[] };

/** Gives what an event of a waiting room says of its marks, which only ever rise. */
export function marksOf(stored: StoredEvent, revision: number): Marks | undefined {
  const event = stored as WaitMarker | CheckpointPart<Marks>;
  if (event.type === 'waits_ended') return { ended: revision, told: 0 };
  if (event.type === 'waiters_told') return { ended: 0, told: event.upto };
  return event.type === 'checkpoint' && event.index === 0 ? (event.state as Marks) : undefined;
}

/**
 * A shared stream in which runs wait their turn. Whoever appends what may end a wait marks that, notifies the runs, and then
 * records that they were told. So the work index can see a stream whose writer died in between, without folding it.
 */
export abstract class WaitingRoom<E extends StoredEvent, State extends object> extends CheckpointedStream<
  E | WaitMarker,
  State & RoomState
> {
  #untold: Untold[] = [];
  #ended = 0;
  #told = 0;
  readonly #tell = batched(async (insisting: boolean[]): Promise<void[]> => {
    if (this.#ended <= this.#told && this.#untold.length === 0 && !insisting.includes(true)) return [];
    const upto = this.revision;
    await Promise.all(this.#untold.map(({ run, effect }) => this.notify(run, effect)));
    await this.append({ type: 'waiters_told', upto });
    return [];
  });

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

  protected abstract saveRoom(): State;

  protected abstract restoreRoom(state: State): void;

  /** `change` calls this when a wait ends. */
  protected endWait(run: string, effect: string): void {
    this.#untold.push({ run, effect, revision: this.revision });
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
    await this.#tell(true);
  }

  tell(): Promise<void> {
    return this.#tell(false);
  }

  protected override trailer(events: (E | WaitMarker | CheckpointPart)[]): WaitMarker[] {
    const isChange = (event: StoredEvent): event is E => !isPart(event) && event.type !== 'waiters_told';
    return events.some((event) => isChange(event) && this.mayEndWait(event)) ? [{ type: 'waits_ended' }] : [];
  }

  protected apply(event: E | WaitMarker): void {
    const marks = marksOf(event, this.revision);
    if (!marks) return this.change(event as E);
    this.#ended = Math.max(this.#ended, marks.ended);
    this.#told = Math.max(this.#told, marks.told);
    if (marks.told > 0) this.#untold = this.#untold.filter(({ revision }) => revision > marks.told);
  }

  protected save(): State & RoomState {
    return { ended: this.#ended, told: this.#told, untold: this.#untold, ...this.saveRoom() };
  }

  protected restore(state: State & RoomState): void {
    [this.#ended, this.#told, this.#untold] = [state.ended, state.told, state.untold];
    this.restoreRoom(state);
  }
}
