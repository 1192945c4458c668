import {
  evolve,
  Precedents,
  Replay,
  RunState,
  Trace,
  viewOf,
  type Divergence,
  type EventOf,
  type RunEvent,
  type RunView,
  type StepView,
} from '#libs/engine';
import { StoreError, type EventStore } from '#libs/event-store';
import { cloneJson } from '#libs/expression';
import type { Programs } from './programs.js';
import { Refusal } from './refusal.js';
import { eventsOf, RUN_PREFIX } from './streams.js';

/** An event with its place in its stream, from 1, and its format. */
export type NumberedEvent = { revision: number; version: number } & RunEvent;

export interface ShowOptions {
  steps?: boolean;
  /** Takes each step as it starts, in place of `steps`. The step is updated as the run is read on. */
  onStep?: (step: StepView) => void;
  /** Only the run's first so many events. */
  to?: number;
}

/** Everything that is learnt from a run's stream without owning it. */
export class RunReader {
  constructor(
    private readonly store: EventStore,
    private readonly programs: Programs,
  ) {}

  async startOf(id: string): Promise<EventOf<'run_started'> | undefined> {
    for await (const batch of this.store.read<RunEvent>(RUN_PREFIX + id))
      return eventsOf(batch)[0] as EventOf<'run_started'>;
    return undefined;
  }

  /** The state after the run's first event. */
  async begin(id: string): Promise<RunState> {
    const start = await this.startOf(id);
    if (!start) throw unknownRun(id);
    return new RunState(await this.programs.load(start.bundle, start.plan), start);
  }

  /** Folds what has been stored since the state's revision. */
  async catchUp(state: RunState, to = Infinity, onEvents?: (events: RunEvent[]) => void): Promise<RunState> {
    const { id } = state.start;
    for await (const batch of this.store.read<RunEvent>(RUN_PREFIX + id, state.revision)) {
      const events = eventsOf(batch);
      try {
        for (const event of events) if (state.revision < to) evolve(state, event);
      } catch (cause) {
        const message = `Event ${state.revision} of run ${id} does not follow from those before it: ${(cause as Error).message}`;
        throw new StoreError(message, false, { cause });
      }
      onEvents?.(events);
      if (state.revision >= to) break;
    }
    return state;
  }

  async load(id: string): Promise<RunState> {
    return this.catchUp(await this.begin(id));
  }

  async show(id: string, { steps, onStep, to }: ShowOptions = {}): Promise<RunView> {
    const state = await this.begin(id);
    const trace = steps || onStep ? (state.observer = new Trace(cloneJson, onStep)) : undefined;
    const view = copyOf(await this.catchUp(state, to));
    return trace && !onStep ? { ...view, steps: trace.steps } : view;
  }

  async *events(id: string, after = 0): AsyncGenerator<NumberedEvent> {
    if (!(await this.startOf(id))) throw unknownRun(id);
    for await (const batch of this.store.read<RunEvent>(RUN_PREFIX + id, after)) {
      let revision = batch.after;
      for (const event of eventsOf(batch)) yield { revision: ++revision, version: batch.version, ...event };
    }
  }

  /** Decides the run again from its facts, calling no handler, and refuses if anything comes out otherwise. */
  async replay(id: string, options: ShowOptions = {}): Promise<RunView> {
    const replay = new Replay((await this.begin(id)).program);
    let checked = 0;
    for await (const batch of this.store.read<RunEvent>(RUN_PREFIX + id)) {
      const count = Math.min(batch.events.length, (options.to ?? Infinity) - batch.after);
      if (count <= 0) break;
      const divergence = replay.check(eventsOf(batch), count);
      if (divergence) throw Refusal.of('replay_diverged', describe(id, divergence));
      checked += count;
    }
    return this.show(id, { ...options, to: checked });
  }

  /** What a run can take from the ones that it redoes. Refuses a `from` that names no execution. */
  async precedents(retryOf: string, from: string | null | undefined): Promise<Precedents> {
    const line: { id: string; from: typeof from }[] = [];
    for (let id: string | undefined = retryOf, start; id !== undefined && (start = await this.startOf(id));) {
      line.unshift({ id, from });
      ({ retry_of: id, from } = start);
    }
    const precedents = new Precedents();
    for (const { id, from } of line) {
      const state = await this.begin(id);
      precedents.observe(state, from);
      await this.catchUp(state);
      if (!precedents.cut() && from) throw Refusal.of('usage', `Run ${id} has no execution with the key ${from}.`);
    }
    return precedents;
  }
}

/** The run's view, sharing nothing with the state. */
export function copyOf(state: RunState): RunView {
  return cloneJson(viewOf(state) as never);
}

export function unknownRun(id: string): Refusal {
  return Refusal.of('unknown_run', `There is no run with the id ${id}.`);
}

function describe(id: string, { revision, stored, decided }: Divergence): string {
  const brief = (event: RunEvent | undefined): string => (event ? JSON.stringify(event).slice(0, 500) : 'nothing');
  return `Run ${id} does not replay. Event ${revision} is stored as ${brief(stored)}, but the engine now decides ${brief(decided)}.`;
}
