import {
  evaluateAt,
  hasEnded,
  hasIterationEnded,
  hasStarted,
  isActivation,
  iterationsOf,
  paramsOf,
  checkpointOf,
  Trace,
  undoneBy,
  type AttemptResult,
  type Execution,
  type IterationStatus,
  type IterationView,
  type RunState,
  type StepError,
  type StepView,
} from '#libs/engine';
import type { Expression } from '#libs/expression';
import type { Json, JsonObject } from '#libs/json';
import { Refusal, SNAPSHOT_EVENTS, type RunReader } from '#libs/runtime';
import { cursorOf, PAGE_SIZE, placeOf, type Page, type PageOptions } from '../queries/page.js';
import { AttemptTimes } from './attempt-times.js';
import { before, until } from './seek.js';

export interface StepFilter extends PageOptions {
  node?: string;
  status?: StepView['status'];
  /** Lists only the steps directly in this activation, or with `index` in that iteration of it. */
  within?: string;
  index?: number;
  /** Lists only the steps that started after this revision, in place of a cursor. */
  after?: number;
}

export interface StepDetail extends StepView {
  /** Parameters that use a helper stand as their templates. */
  params: JsonObject | null;
  attempt_log: LoggedAttempt[];
  /** The handler last saved this with `ctx.checkpoint`. */
  checkpoint?: Json;
}

interface LoggedAttempt extends Pick<AttemptResult, 'logs' | 'logs_dropped'> {
  attempt: number;
  ended_at: number;
  /** The attempt waited this long for a slot, a limit, a ceiling or a worker, and then worked for `worked_ms`. */
  queued_ms: number;
  worked_ms: number;
  error: StepError | null;
  retry_in_ms: number | null;
}

/** How many events one page may scan for matches before it is cut short. */
const SCAN_EVENTS_MAX = 500_000;
const ATTEMPTS_SHOWN = 100;

/** A run's executions, folded from the nearest snapshot when they are asked for, so that they take no room of their own. */
export class Steps {
  constructor(
    private readonly reader: RunReader,
    private readonly runId: string,
  ) {}

  /** Lists the steps in order of starting, each as it stands now. */
  async list(filter: StepFilter = {}): Promise<Page<StepView>> {
    const { status, cursor, limit = PAGE_SIZE } = filter;
    const [after = filter.after ?? 0] = placeOf(cursor) ?? [];
    const state =
      after > 0
        ? await this.reader.load(this.runId, after)
        : await before(this.reader, this.runId, (at) => hasBegun(at, filter));
    const from = state.revision;

    /** The revision at which the page was full, or was cut short. */
    let last: number | undefined;
    let room = limit;
    const trace = new Trace(state, (execution) => {
      if (last !== undefined || execution.revision <= from || !isInPlace(execution, filter)) return false;
      if (status === undefined && --room === 0) last = execution.revision;
      return true;
    });
    if (status !== undefined) {
      // Whether one is wanted is known only once it has ended.
      trace.keeps = (view) => {
        if (view.status !== status) return false;
        if (--room <= 0) last ??= state.revision;
        return true;
      };
    }
    await until(this.reader, state, () => {
      if (state.revision - from >= SCAN_EVENTS_MAX) last ??= state.revision;
      return last === undefined ? isOver(state, filter) : trace.isComplete || state.revision - last >= SNAPSHOT_EVENTS;
    });

    const later =
      last !== undefined && !trace.isComplete ? await this.#finish(trace.unended) : new Map<string, StepView>();
    const items = trace.steps
      .map((view) => later.get(view.key) ?? view)
      .filter((view) => status === undefined || view.status === status);
    if (items.length > limit)
      return { items: items.slice(0, limit), next_cursor: cursorOf(items[limit - 1]!.started_revision) };
    return { items, next_cursor: last === undefined ? null : cursorOf(last) };
  }

  async detail(key: string): Promise<StepDetail> {
    const { view, execution } = await this.#find(key);
    const attempt_log: StepDetail['attempt_log'] = [];
    if (view.attempts > 0) {
      const times = new AttemptTimes(execution.since);
      for await (const event of this.reader.events(this.runId, view.started_revision)) {
        if (event.revision > (view.ended_revision ?? Infinity)) break;
        if ('at' in event) times.pass(event.at);
        if (!('key' in event) || event.key !== key) continue;
        times.note(event);
        if (event.type === 'retry_scheduled' && attempt_log.length > 0)
          attempt_log.at(-1)!.retry_in_ms = event.delay_ms;
        if (event.type !== 'attempt_ended') continue;
        const { attempt, at, error = null, logs, logs_dropped, queued_ms } = event;
        const spent = times.end(queued_ms);
        attempt_log.push({
          attempt,
          ended_at: at,
          ...spent,
          error,
          retry_in_ms: null,
          ...(logs && { logs, logs_dropped }),
        });
        if (attempt_log.length > ATTEMPTS_SHOWN) attempt_log.shift();
      }
    }
    return { ...view, params: paramsOf(execution), attempt_log, checkpoint: checkpointOf(execution) };
  }

  /** One activation's iterations, in order. */
  async iterations(
    key: string,
    options: PageOptions & { status?: IterationStatus } = {},
  ): Promise<Page<IterationView>> {
    const { execution } = await this.#find(key);
    if (!isActivation(execution)) throw Refusal.of('usage', `${key} is not a loop or foreach that opened.`);
    const items: IterationView[] = [];
    for (const iteration of iterationsOf(execution, placeOf(options.cursor)?.[0] ?? 0, options.status)) {
      if (items.length === (options.limit ?? PAGE_SIZE)) return { items, next_cursor: cursorOf(iteration.index) };
      items.push(iteration);
    }
    return { items, next_cursor: null };
  }

  /**
   * As of when the execution ended, so that its own output is in view; or with `atStart`, as it saw things itself.
   * @throws ExpressionError
   */
  async evaluate(key: string, expression: Expression, atStart = false): Promise<Json> {
    const { view, execution, state } = await this.#find(key);
    if (!atStart) return evaluateAt(state, execution.lane.frame, expression);
    const earlier = await this.reader.load(this.runId, view.started_revision - 1);
    // A step that outlived a race has moved to a lane that did not exist at its start.
    const id = earlier.lanes.has(execution.lane.id) ? execution.lane.id : execution.lane.frame.detached!.lane;
    return evaluateAt(earlier, earlier.lane(id).frame, expression);
  }

  /** An execution, with the fold at its end, or at the stream's end while it is open. */
  async #find(key: string): Promise<{ view: StepView; execution: Execution; state: RunState }> {
    const state = await this.#beforeEndOf(key);
    let execution: Execution | undefined;
    const trace = new Trace(state, (candidate) => {
      if (candidate.key !== key) return false;
      execution = candidate;
      return true;
    });
    await until(this.reader, state, () => execution !== undefined && trace.isComplete);
    if (!execution) throw Refusal.of('unknown_step', `Run ${this.runId} has no execution with the key ${key}.`);
    return { view: trace.steps[0]!, execution, state };
  }

  /** How executions that outlast a page's stretch of the stream came out. One search finds all that end near each other. */
  async #finish(views: StepView[]): Promise<Map<string, StepView>> {
    const found = new Map<string, StepView>();
    const pending = new Set(views.map(({ key }) => key));
    for (const key of pending) {
      const state = await this.#beforeEndOf(key);
      const { revision } = state;
      const trace = new Trace(state, (execution) => pending.has(execution.key));
      const isDone = (view: StepView): boolean => view.ended_revision !== null;
      let stoppedEarly = false;
      await until(this.reader, state, () => {
        const isStretchOver = (state.revision - revision) % SNAPSHOT_EVENTS === 0;
        stoppedEarly = isStretchOver && trace.steps.some((view) => view.key === key && isDone(view));
        return stoppedEarly;
      });
      // At the stream's end, one that is still open is as it stands.
      for (const view of trace.steps) {
        if ((isDone(view) || !stoppedEarly) && pending.delete(view.key)) found.set(view.key, view);
      }
    }
    return found;
  }

  #beforeEndOf(key: string): Promise<RunState> {
    // A compensation has no count of its own to search by, but it comes after its step has ended.
    const step = undoneBy(key) ?? key;
    // The exception undoes an earlier run's work, and ends before its step does.
    const hasCome = key.endsWith(':undo_first') ? hasStarted : hasEnded;
    return before(this.reader, this.runId, (state) => hasCome(state, step));
  }
}

/** Whether the activation or iteration that the filter names has begun. The whole run always has. */
export function hasBegun(state: RunState, { within, index = -1 }: StepFilter): boolean {
  if (within === undefined) return true;
  const open = state.open.get(within);
  return isActivation(open) ? open.started > index : hasStarted(state, within);
}

function isOver(state: RunState, { within, index }: StepFilter): boolean {
  if (within === undefined) return false;
  return index === undefined ? hasEnded(state, within) : hasIterationEnded(state, within, index);
}

function isInPlace(
  { node: { id, added_for }, lane: { frame } }: Execution,
  { node, within, index }: StepFilter,
): boolean {
  if (node !== undefined && (added_for ?? id) !== node) return false;
  return within === undefined || (frame.activation?.key === within && (index === undefined || frame.index === index));
}
