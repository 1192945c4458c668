import {
  hasEnded,
  hasIterationEnded,
  isActivation,
  Trace,
  type Execution,
  type Frame,
  type RunEvent,
  type RunState,
  type StepView,
} from '#libs/engine';
import type { RunReader } from '#libs/runtime';
import { BarList, type Bar, type BarsOf } from './bars.js';
import { before } from './seek.js';
import { addSpan, gapsIn, lengthOf, type Span } from './spans.js';
import { hasBegun } from './steps.js';

export interface Timeline {
  /** The run has taken this long, and has so many events. */
  length_ms: number;
  revision: number;
  bars: Bar[];
}

/** A run with no more executions than this comes with all its bars at once. */
const WHOLE_MAX = 500;
/** A longer run comes with the iterations of so many of its outermost loops. */
const LOOPS_OPENED = 5;
const WAITS_SHOWN = 20;
const WAITING_TYPES = new Set<StepView['type']>(['wait', 'approval', 'wait_event']);

/** Gives one list of a run's bars, from one fold of the stretch that the list covers. Open bars reach up to `now`. */
export async function timelineOf(reader: RunReader, runId: string, of: BarsOf, now: number): Promise<Timeline> {
  const { within, index, from, to } = of;
  const latest = await reader.find(runId);
  const state =
    within === undefined
      ? await reader.begin(runId)
      : await before(reader, runId, (at) => hasBegun(at, { within, index: index ?? from ?? 0 }));
  const began = latest.begun.at;
  const length_ms = Math.max(0, (latest.over?.at ?? Math.max(now, latest.now)) - began);
  const drawing = new Drawing(state, of, began, latest.executions <= WHOLE_MAX);
  const last = index ?? (to === undefined ? undefined : to - 1);
  const isOver = (key: string): boolean =>
    last === undefined ? hasEnded(state, key) : hasIterationEnded(state, key, last);
  await reader.fold(state, {
    to: latest.revision,
    after: (event) => {
      drawing.see(event);
      return within !== undefined && drawing.isComplete && isOver(within);
    },
  });
  return { length_ms, revision: latest.revision, bars: drawing.finish(length_ms) };
}

/** A list that is being filled, with the number of executions that have started in it. */
interface Level {
  list: BarList;
  started: number;
}

/** An execution or iteration that has not ended. Its bar goes into `list`, and holds those of `inner`. */
interface Open {
  list: BarList;
  position: number;
  inner: Level | undefined;
}

interface OpenIteration extends Open {
  bar: Pick<Bar, 'key' | 'node' | 'started_revision'>;
  since: number;
  work: Span[];
}

/** An execution is followed for its own bar, or for the loops and iterations round it, or both. */
interface Followed {
  own: Open | undefined;
  /** Its work goes into each of these lists. */
  round: Span[][];
  /** A loop works only while something in it does. */
  work: Span[] | undefined;
  /** It rested between its attempts, or while its child waited. A rest that is going on ends at infinity. */
  rests: Span[];
}

class Drawing {
  readonly #top: BarList;
  /** These lists are wanted, by `nameOf`. */
  readonly #levels = new Map<string, Level>();
  readonly #iterations = new Map<string, OpenIteration>();
  readonly #executions = new Map<string, Followed>();
  readonly #trace: Trace;

  constructor(
    private readonly state: RunState,
    private readonly of: BarsOf,
    private readonly began: number,
    private readonly isWhole: boolean,
  ) {
    this.#top = this.#open(of).list;
    this.#trace = new Trace(state, (execution) => this.#follow(execution));
    this.#trace.keeps = (view) => (this.#endExecution(view, this.#now), false);
  }

  get isComplete(): boolean {
    return this.#iterations.size === 0 && this.#trace.isComplete;
  }

  see(event: RunEvent): void {
    if ('key' in event) this.#noteRest(event, this.#executions.get(event.key)?.rests);
    if (event.type === 'iteration_ended') this.#endIteration(event.key, event.index, event.status, this.#now);
    if (event.type !== 'iteration_started') return;
    const { key, index } = event;
    const list = this.#levels.get(nameOf(key))?.list;
    if (!list?.wants(index)) return;
    const bar = { key, node: this.state.open.get(key)!.node.id, started_revision: this.state.revision };
    const inner = this.isWhole ? this.#open({ within: key, index }) : undefined;
    this.#iterations.set(nameOf(key, index), { list, position: index, inner, bar, since: this.#now, work: [] });
  }

  /** Ends what is still open, from the inside out. */
  finish(now: number): Bar[] {
    const executions = this.#trace.unended.map((view) => ({
      revision: view.started_revision,
      end: (): void => this.#endExecution(view, now),
    }));
    const iterations = [...this.#iterations.values()].map(({ bar, position }) => ({
      revision: bar.started_revision,
      end: (): void => this.#endIteration(bar.key, position, 'running', now),
    }));
    for (const { end } of [...executions, ...iterations].sort((a, b) => b.revision - a.revision)) end();
    return this.#top.bars;
  }

  get #now(): number {
    return Math.max(0, this.state.now - this.began);
  }

  #open(of: BarsOf): Level {
    const level = { list: new BarList(of), started: 0 };
    this.#levels.set(nameOf(of.within, of.index), level);
    return level;
  }

  #follow(execution: Execution): boolean {
    const { key, lane } = execution;
    const isLoop = isActivation(execution);
    const round: Span[][] = [];
    for (let at = lane.frame; !isLoop && at.activation; at = at.activation.lane.frame) {
      for (const outer of [this.#iterations.get(nameOfFrame(at)), this.#executions.get(at.activation.key)])
        if (outer?.work) round.push(outer.work);
    }
    const level = this.#levels.get(nameOfFrame(lane.frame));
    let own: Open | undefined;
    if (level?.list.wants(level.started++)) {
      const opens = this.isWhole || (this.of.within === undefined && this.#levels.size <= LOOPS_OPENED);
      const inner = isLoop && opens ? this.#open({ within: key }) : undefined;
      own = { list: level.list, position: level.started - 1, inner };
    }
    if (!own && round.length === 0) return false;
    this.#executions.set(key, { own, round, work: isLoop ? [] : undefined, rests: [] });
    return true;
  }

  #noteRest(event: RunEvent, rests: Span[] | undefined): void {
    if (!rests) return;
    const last = rests.at(-1);
    // The handler was called this long after its attempt had started.
    if (last && event.type === 'attempt_ended') last[1] += event.queued_ms ?? 0;
    const isResting = restsAfter(event);
    if (last?.[1] !== Infinity) {
      if (isResting) rests.push([this.#now, Infinity]);
    } else if (isResting === false) last[1] = this.#now;
  }

  #endExecution(view: StepView, now: number): void {
    const { key, node, type, status, started_revision, ended_revision } = view;
    const { own, round, work: within, rests } = this.#executions.get(key)!;
    this.#executions.delete(key);
    const from = Math.min(now, Math.max(0, Date.parse(view.started_at) - this.began));
    const isUncalled = type === 'step' && view.attempts === 0 && status !== 'failed';
    const begun = view.work_started_at === undefined ? from : Date.parse(view.work_started_at) - this.began;
    const worksFrom = WAITING_TYPES.has(type) || isUncalled ? now : Math.min(begun, now);
    const work = within ?? gapsIn([Math.max(from, worksFrom), now], rests);
    for (const outer of round) for (const span of work) addSpan(outer, span);
    if (!own) return;
    const { waits, waited_ms } = waitsOf([from, now], work);
    const isLoop = (type === 'loop' || type === 'foreach') && ended_revision !== started_revision;
    const bar = { key, node, status, started_revision, ended_revision, waits, waited_ms };
    this.#close(own, { kind: 'execution', ...bar, span: [from, now] }, isLoop ? { within: key } : undefined);
  }

  #endIteration(key: string, index: number, status: Bar['status'], now: number): void {
    const iteration = this.#iterations.get(nameOf(key, index));
    if (!iteration) return;
    this.#iterations.delete(nameOf(key, index));
    const span: Span = [Math.min(iteration.since, now), now];
    const bar: Bar = {
      kind: 'iteration',
      ...iteration.bar,
      status,
      span,
      ended_revision: status === 'running' ? null : this.state.revision,
      ...waitsOf(span, iteration.work),
    };
    this.#close(iteration, bar, { within: key, index });
  }

  #close({ list, position, inner }: Open, bar: Bar, holds: BarsOf | undefined): void {
    list.add(position, { ...bar, holds, bars: inner?.list.bars });
  }
}

function nameOf(within = '', index?: number): string {
  return `${within} ${index ?? ''}`;
}

function nameOfFrame({ activation, index }: Frame): string {
  return activation ? nameOf(activation.key, index) : nameOf();
}

/** Says whether an event's execution rests from now on. Undefined stands for no change. */
function restsAfter(event: RunEvent): boolean | undefined {
  if (event.type === 'child_reported') return event.idle;
  if (event.type === 'attempt_started' || event.type === 'child_ended') return false;
  return 'delay_ms' in event || event.type === 'attempt_queued' ? true : undefined;
}

function waitsOf(span: Span, work: Span[]): Pick<Bar, 'waits' | 'waited_ms'> {
  const idle = gapsIn(span, work);
  return {
    waits: idle.toSorted((a, b) => lengthOf(b) - lengthOf(a)).slice(0, WAITS_SHOWN),
    waited_ms: idle.reduce((sum, gap) => sum + lengthOf(gap), 0),
  };
}
