import { StoreError, type StoredEvent } from '#libs/event-store';
import { batched } from '../streams/batched.js';
import { eventsOf } from '../streams/streams.js';
import { CheckpointJoiner, isPart, ownSizeOf, sizeOf, splitCheckpoint, type CheckpointPart } from './checkpoint.js';
import { SharedStream } from './shared-stream.js';

const CHECKPOINT_EVENTS = 500;
const CHECKPOINT_BYTES = 1024 * 1024;
/** A checkpoint may store this much for each event since the last, so that all of them together stay linear. */
const BYTES_PER_EVENT = 400;

/** Makes every fold drop what it remembers of finished work. */
export type Forgotten = { type: 'finished_forgotten' };

/**
 * A shared stream whose cost follows what is open, however long it has been in use. From time to time a writer has the folds
 * forget what is finished, appends its fold as a checkpoint, and trims the events before that. A checkpoint changes no fold:
 * only a reader that finds events missing looks at it. So a crash between any two of those steps does no harm.
 */
export abstract class CheckpointedStream<E extends StoredEvent, State extends object> extends SharedStream<
  E | CheckpointPart
> {
  /** This is called after `bytes` has changed. */
  onResize: (() => void) | undefined;
  /** The revision at which the fold last forgot something. */
  #forgottenAt = 0;
  /** The size of the latest checkpoint, with and without its large values, and the size of the events since. */
  #saved = { bytes: 0, ownBytes: 0 };
  #since = { events: 0, bytes: 0 };
  /** Whether the stream was read as a checkpoint and nothing else. */
  #isCompact = true;
  #isCompacting = false;
  /** Answers in the order of the questions, so that runs keep their order on the way into a queue. */
  readonly #ask = batched((questions: (() => Promise<boolean>)[]) => Promise.all(questions.map((ask) => ask())));

  protected abstract override apply(event: E): void;

  /** Gives the whole fold as JSON. The items of its lists must never change afterwards. */
  protected abstract save(): State;

  /** Replaces the whole fold. The items of the state's lists must not be changed. */
  protected abstract restore(state: State): void;

  /** Writes a `Forgotten` event if the fold remembers finished work. */
  protected async forgetFinished(): Promise<void> {}

  /** The fold holds at most about this much, as JSON. */
  get bytes(): number {
    return this.#saved.bytes + this.#since.bytes;
  }

  override async append(event: E): Promise<number> {
    const revision = await super.append(event);
    await this.#compactIfDue();
    return revision;
  }

  /** Leaves nothing in the stream but what is open, and what others append meanwhile. */
  async compact(): Promise<void> {
    await this.sync();
    await this.forgetFinished();
    if (this.#isCompact) return;
    const { revision } = this;
    for (const parts of splitCheckpoint({ ...this.save(), forgotten_at: this.#forgottenAt }, revision))
      await this.write(parts);
    await this.store.trim?.(this.name, revision);
  }

  /**
   * Appends an event that the fold would ignore as a repeat, had it forgotten nothing. `isRepeat` finds that out elsewhere,
   * and is asked again if the fold forgets more before the event is stored. Gives no revision for such a repeat.
   */
  protected async appendOnce(event: E, isRepeat: () => Promise<boolean>): Promise<number | undefined> {
    for (;;) {
      const forgottenAt = this.#forgottenAt;
      if (forgottenAt > 0 && (await this.#ask(isRepeat))) return undefined;
      const revision = await this.write([event], () => this.#forgottenAt === forgottenAt);
      if (revision === undefined) continue;
      await this.#compactIfDue();
      return revision;
    }
  }

  /** After a gap, events are held back until the checkpoint of the missing ones is whole, so a failed read changes nothing. */
  protected override async catchUp(): Promise<void> {
    let next = this.revision;
    let gap: { end: number; joiner: CheckpointJoiner; held: (E | CheckpointPart)[][] } | undefined;
    for await (const batch of this.store.read<E | CheckpointPart>(this.name, next)) {
      if (batch.after > next) gap = { end: batch.after, joiner: new CheckpointJoiner(batch.after), held: [] };
      next = batch.after + batch.events.length;
      const events = eventsOf(batch);
      if (!gap) {
        this.fold(events);
        continue;
      }
      const { end, joiner, held } = gap;
      held.push(events);
      const state = events.map((event) => isPart(event) && joiner.add(event)).find(Boolean);
      if (!state) continue;
      this.#restore(state as State & { forgotten_at: number }, end);
      this.fold(held.flat());
      gap = undefined;
    }
    if (gap) throw new StoreError(`The stream ${this.name} has lost its first ${gap.end} events.`, false);
  }

  protected override fold(events: (E | CheckpointPart)[]): void {
    for (const event of events) {
      this.revision += 1;
      if (isPart(event)) {
        if (event.index === 0)
          [this.#saved, this.#since] = [
            { bytes: 0, ownBytes: 0 },
            { events: 0, bytes: 0 },
          ];
        this.#saved.bytes += sizeOf(event);
        this.#saved.ownBytes += ownSizeOf(event);
        continue;
      }
      this.#isCompact = false;
      this.#since.events += 1;
      this.#since.bytes += sizeOf(event);
      if (event.type === 'finished_forgotten') this.#forgottenAt = this.revision;
      this.apply(event);
    }
    this.onResize?.();
  }

  #restore(state: State & { forgotten_at: number }, revision: number): void {
    this.revision = this.skipped = revision;
    this.#forgottenAt = state.forgotten_at;
    this.#isCompact = true;
    this.restore(state);
  }

  /** The caller waits for it, or a process that appends once and exits would never finish one. */
  async #compactIfDue(): Promise<void> {
    const { events, bytes } = this.#since;
    const interval = Math.max(this.store.checkpointEvents ?? CHECKPOINT_EVENTS, this.#saved.ownBytes / BYTES_PER_EVENT);
    if (this.#isCompacting || (events < interval && bytes < Math.max(CHECKPOINT_BYTES, this.#saved.bytes))) return;
    this.#isCompacting = true;
    try {
      await this.compact();
    } catch (error) {
      // The caller's own event is stored, so the store's trouble only puts the checkpoint off for another interval.
      if (!(error instanceof StoreError)) throw error;
      [this.#saved.bytes, this.#since] = [this.bytes, { events: 0, bytes: 0 }];
    } finally {
      this.#isCompacting = false;
    }
  }
}
