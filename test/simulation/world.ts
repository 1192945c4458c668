import { ConflictError, type Append } from '#libs/event-store';
import type { RuntimeOptions } from '#libs/runtime';
import type { Dice } from './dice.js';
import type { Answered, Called, Journal, Stored } from './journal.js';
import type { Rates, Scenario } from './scenario.js';
import type { Server } from './server.js';
import type { Timeline } from './timeline.js';

/** Changes what a runtime is given, so that a test can break an invariant. */
export type Sabotage = (options: RuntimeOptions) => Partial<RuntimeOptions>;

/** What outlives the servers: the stored streams, and the journal of all that was done. */
export class World implements Journal {
  readonly appends: Stored[] = [];
  readonly calls: Called[] = [];
  readonly answers: Answered[] = [];
  readonly abrupt = new Set<string>();
  readonly streams = new Map<string, Stored[]>();
  /** The runs that have started and not ended. */
  readonly unfinished = new Set<string>();
  /** The living ones, by seat. */
  readonly servers: (Server | undefined)[] = [];
  /** How often each fault has struck. */
  readonly struck: Partial<Record<keyof Rates, number>> = {};
  faulty = false;
  onStored = (_stored: Stored) => {};
  #ticks = 0;

  constructor(
    readonly scenario: Scenario,
    readonly dice: Dice,
    readonly timeline: Timeline,
    readonly sabotage?: Sabotage,
  ) {}

  tick() {
    return ++this.#ticks;
  }

  strikes(fault: keyof Rates) {
    if (!this.faulty || !this.dice.chance(this.scenario.rates[fault])) return false;
    this.struck[fault] = (this.struck[fault] ?? 0) + 1;
    return true;
  }

  /** How long one leg of a trip to the store takes. */
  latency() {
    return this.dice.below(this.strikes('stall') ? 2000 : this.scenario.storeMs);
  }

  store(by: string, { stream, expected, id, version, events }: Append) {
    const batches = this.streams.get(stream) ?? [];
    if (batches.some((batch) => batch.id === id)) return;
    const last = batches.at(-1);
    const length = last ? last.after + last.events.length : 0;
    if (length !== expected) throw new ConflictError(stream, expected, length);

    const others = this.servers.filter((server) => server && server.name !== by) as Server[];
    const living = others.map(({ name }) => name);
    const stored: Stored = { tick: this.tick(), id, by, stream, after: length, version, events: copy(events), living };
    this.streams.set(stream, batches);
    batches.push(stored);
    this.appends.push(stored);
    if (stream.startsWith('run-') && length === 0) this.unfinished.add(stream);
    if (stored.events.some(({ type }) => type === 'run_ended')) this.unfinished.delete(stream);
    for (const server of others) server.connection.notify(stream);
    this.onStored(stored);
  }

  trim(stream: string, upto: number) {
    const batches = this.streams.get(stream) ?? [];
    const kept = batches.findIndex(({ after, events }) => after + events.length > upto);
    for (const batch of batches.splice(0, Math.max(kept, 0))) batch.isTrimmed = true;
  }

  /** A stream's batches after a revision, as a store gives them. */
  read(stream: string, from = 0) {
    return (this.streams.get(stream) ?? [])
      .filter(({ after, events }) => after + events.length > from)
      .map(({ after, version, events }) => {
        const skipped = Math.max(0, from - after);
        return { stream, version, after: after + skipped, events: copy(events.slice(skipped)) };
      });
  }
}

function copy(events: readonly unknown[]): any[] {
  return JSON.parse(JSON.stringify(events));
}
