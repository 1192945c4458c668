import { setImmediate } from 'node:timers/promises';
import {
  evolve,
  Replay,
  RunState,
  Trace,
  viewOf,
  withoutMarks,
  type Divergence,
  type EventOf,
  type Recall,
  type Redo,
  type RunEvent,
  type RunView,
  type StepView,
} from '#libs/engine';
import { StoreError } from '#libs/event-store';
import { plainJson } from '#libs/json';
import { precedentsOf } from './precedents.js';
import type { PastRuns } from './past-runs.js';
import type { Programs } from './programs.js';
import { Refusal } from '../refusal.js';
import { RetryChains } from './retry-chains.js';
import { Snapshots } from './snapshots.js';
import { eventsOf, firstEventOf, RUN_PREFIX } from '../streams/streams.js';
import type { Streams } from '../streams/organisation-store.js';

/** An event with its place in its stream, from 1, and its format. */
export type NumberedEvent = { revision: number; version: number } & RunEvent;

export interface ShowOptions {
  steps?: boolean;
  /** Takes each step as it starts, in place of `steps`. The step is updated as the run is read on. */
  onStep?: (step: StepView) => void;
  /** Only the run's first so many events. */
  to?: number;
}

export interface FoldOptions {
  to?: number;
  before?: (event: RunEvent) => void;
  after?: (event: RunEvent) => boolean | void;
}

/** A store that reads without waiting would otherwise keep a long fold from ever letting other runs in. */
const BREATH_EVENTS = 2000;
/** A replay evaluates expressions, so its events say little about its time. */
const BREATH_MS = 10;

/** Everything that is learnt from a run's stream without owning it. */
export class RunReader {
  readonly chains: RetryChains;

  constructor(
    private readonly store: Streams,
    private readonly programs: Programs,
    pastRuns: () => Promise<PastRuns>,
  ) {
    this.chains = new RetryChains(store, this, pastRuns);
  }

  startOf(id: string): Promise<EventOf<'run_started'> | undefined> {
    return firstEventOf(this.store, RUN_PREFIX + id);
  }

  /** The state after the run's first event. */
  async begin(id: string): Promise<RunState> {
    const start = await this.startOf(id);
    if (!start) throw unknownRun(id);
    return new RunState(await this.programs.load(start.bundle, start.plan), start);
  }

  /** Applies what has been stored since the state's revision, up to `to`, or until `after` says that it has seen enough. */
  async fold(state: RunState, { to = Infinity, before, after }: FoldOptions = {}): Promise<RunState> {
    const { id } = state.start;
    let breathed = state.revision;
    if (state.revision >= to) return state;
    for await (const batch of this.store.read<RunEvent>(RUN_PREFIX + id, state.revision)) {
      for (const event of eventsOf(batch)) {
        before?.(event);
        apply(state, event);
        if (after?.(event) || state.revision >= to) return state;
      }
      if (state.revision - breathed < BREATH_EVENTS) continue;
      breathed = state.revision;
      await setImmediate();
    }
    return state;
  }

  async snapshots(id: string): Promise<Snapshots> {
    const snapshots = new Snapshots(this.store, id);
    await snapshots.sync();
    return snapshots;
  }

  /** The run after its first `to` events, from the nearest snapshot before that. */
  async load(id: string, to = Infinity): Promise<RunState> {
    const [first, snapshots] = await Promise.all([this.begin(id), this.snapshots(id)]);
    const nearest = snapshots.revisions.findLast((revision) => revision <= to);
    const restored = nearest === undefined ? undefined : await snapshots.restore(first, nearest);
    return this.fold(restored ?? first, { to });
  }

  /** The same, but a run that a gate turned away is none. */
  async find(id: string, to?: number): Promise<RunState> {
    return found(await this.load(id, to));
  }

  async show(id: string, { steps, onStep, to }: ShowOptions = {}): Promise<RunView> {
    if (!steps && !onStep) return this.chains.withRetry(copyOf(await this.find(id, to)));
    const state = await this.begin(id);
    const trace = new Trace(state);
    const after = onStep && ((): void => trace.take().forEach((step) => onStep(step)));
    return this.chains.withRetry({ ...copyOf(found(await this.fold(state, { to, after }))), steps: trace.steps });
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
    let breathed = performance.now();
    for await (const batch of this.store.read<RunEvent>(RUN_PREFIX + id)) {
      const count = Math.min(batch.events.length, (options.to ?? Infinity) - batch.after);
      if (count <= 0) break;
      const divergence = replay.check(eventsOf(batch), count);
      if (divergence) throw Refusal.of('replay_diverged', describe(id, divergence));
      checked += count;
      if (performance.now() - breathed < BREATH_MS) continue;
      await setImmediate();
      breathed = performance.now();
    }
    return this.show(id, { ...options, to: checked });
  }

  async recallFor(redo: Redo): Promise<Recall | undefined> {
    return redo.retry_of === undefined ? undefined : (await precedentsOf(this, redo)).recall;
  }
}

function apply(state: RunState, event: RunEvent): void {
  try {
    evolve(state, event);
  } catch (cause) {
    const message = `Event ${state.revision} of run ${state.start.id} does not follow from those before it: ${(cause as Error).message}`;
    throw new StoreError(message, false, { cause });
  }
}

function found(state: RunState): RunState {
  if (state.stop?.status === 'refused') throw unknownRun(state.start.id);
  return state;
}

/** The run's view, sharing nothing with the state, and with big integers as text. */
export function copyOf(state: RunState, waitingMax?: number): RunView {
  const view = state.holdsMasked ? withoutMarks(viewOf(state, waitingMax)) : viewOf(state, waitingMax);
  return { ...(plainJson({ ...view, waiting: [] } as never) as RunView), waiting: view.waiting };
}

export function unknownRun(id: string): Refusal {
  return Refusal.of('unknown_run', `There is no run with the id ${id}.`);
}

function describe(id: string, { revision, stored, decided }: Divergence): string {
  const brief = (event: RunEvent | undefined): string => (event ? JSON.stringify(event).slice(0, 500) : 'nothing');
  return `Run ${id} does not replay. Event ${revision} is stored as ${brief(stored)}, but the engine now decides ${brief(decided)}.`;
}
