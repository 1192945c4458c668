import type { Redo } from '../events.js';
import { specOf } from '../state/compensations.js';
import { Call, Subflow } from '../state/execution-kinds.js';
import type { Execution } from '../state/tree.js';
import { placeIn, placeOf } from '../state/place.js';
import type { RunState } from '../state/run-state.js';
import { Matcher } from './matcher.js';
import { trailOf } from './origins.js';
import { isAnswer, mayHoldAnswers, pastOf, splitKey, type Past, type Source } from './past.js';
import type { Recall } from './precedent.js';
import { momentOf } from './run-times.js';
import { UndoTracker } from './undo-tracker.js';

/** Where `from` points: a place, and the latest run that came to it, as a range of `order`. */
interface Cut {
  place: string;
  /** When the key reaches into a subflow, this is the child that the subflow ran then. */
  child?: string;
  order: number;
  since: number;
  until: number;
}

/**
 * What a redone run can take from the runs before it. It watches their folds, oldest first, so that a success is still
 * known when a redo in between never got as far.
 */
export class Precedents {
  readonly #pasts = new Map<string, Past>();
  readonly #sources: Source[] = [];
  readonly #matcher = new Matcher(this.#sources);
  readonly #cuts = new Map<Redo, Cut>();
  #order = 0;
  /** This is the state of the last run that was read. */
  latest: RunState | undefined;
  /** These keys in the last `keep` name no answer and no subflow. */
  unknownKeeps: string[] = [];

  /** `line` says how each run is redone by the next, oldest first. */
  constructor(private readonly line: readonly Redo[]) {}

  /** Watches the next run of the line while `fold` applies its events. Says whether the `from` after it was found. */
  async read(state: RunState, fold: () => Promise<unknown>): Promise<boolean> {
    const index = this.#sources.length;
    const redo = this.line[index]!;
    const source: Source = { start: state.start, program: state.program, identity: state.identity, vars: {} };
    const tracker = new UndoTracker(state);
    this.#sources.push(source);
    this.#watch(state, source, tracker, this.line.slice(index));
    await fold();

    this.latest = state;
    // A run that passed gates began later than it was started.
    source.identity = state.identity;
    source.vars = state.begun.vars;
    for (const cut of this.#cuts.values()) cut.until = Math.min(cut.until, this.#order);
    tracker.finish(redo.undone);
    this.#keep(redo.keep ?? []);
    return this.#cut(redo);
  }

  /** Lists the keys of the events and approvals that are not reused because what followed from them was undone. */
  get withdrawn(): string[] {
    return [...this.#pasts.values()].filter(({ status }) => status === 'withdrawn').map(({ key }) => key);
  }

  /** Lists the children that may wait again, or that `from` or `keep` reaches into. */
  get children(): { key: string; redo: Redo }[] {
    const subflows = [...this.#pasts.values()].filter(({ redo }) => redo);
    return subflows.flatMap((past) => {
      const { key, redo, status } = past;
      const mayWait = mayHoldAnswers(past) && (status !== 'succeeded' || redo?.undone);
      return redo && (mayWait || redo.from || redo.keep) ? [{ key, redo }] : [];
    });
  }

  readonly recall: Recall = (question) => {
    const { frame, node } = question;
    const past = this.#pasts.get(placeIn(frame, node.id, (frame.visits.get(node.id) ?? 0) + 1));
    return past?.node.type === node.type ? this.#matcher.precedentOf(past, question) : undefined;
  };

  #watch(state: RunState, source: Source, tracker: UndoTracker, later: readonly Redo[]): void {
    const since = this.#order;
    const starts = new Map<Execution, Pick<Past, 'order' | 'moment' | 'trail'>>();
    const cutting = later.filter(({ from }) => from);
    state.observer = {
      started: (execution) => {
        if (execution instanceof Call && execution.undoes) return;
        for (const redo of cutting) {
          const cut = this.#cuts.get(redo);
          if (cut ? cut.place !== placeOf(execution) : !isNamedBy(redo, state, execution)) continue;
          this.#cuts.set(redo, { ...cut, place: placeOf(execution), order: this.#order, since, until: Infinity });
        }
        starts.set(execution, {
          order: this.#order++,
          moment: momentOf(state, execution.lane.frame),
          trail: trailOf(state, execution.node),
        });
      },
      ended: (execution, status, result, { undo }) => {
        const { frame } = execution.lane;
        if (execution instanceof Call && execution.undoes) {
          const { key, spec, call, idempotency_key } = execution.undoes;
          if (status === 'succeeded') tracker.undid(frame, key);
          else if (execution.unsure) tracker.undid(frame, key, { spec: specOf(spec), call, idempotency_key });
          return;
        }
        const start = starts.get(execution)!;
        const { order } = start;
        starts.delete(execution);
        const made = execution.reused ? undefined : pastOf(state, source, execution, start, status, result);
        const past = (made || execution.reused) && this.#record(execution, made, order, result.outcome);
        if (!past) return;
        past.trail = start.trail;
        if (past === made && past.result && undo && 'params' in undo) past.undo = undo;
        tracker.ended(past, execution.lane, this.#order);
        if (execution instanceof Subflow && execution.compensated) tracker.compensated(frame, order);
        for (const cut of this.#cuts.values()) if (cut.order === order) cut.child ??= past.redo?.retry_of;
      },
    };
  }

  #record(execution: Execution, made: Past | undefined, order: number, outcome: string | null): Past | undefined {
    const place = placeOf(execution);
    const old = this.#pasts.get(place);
    // An answer that was asked for again and not given can still be kept.
    const past = !made || (old?.status === 'withdrawn' && /^(null|expired)$/.test(`${outcome}`)) ? old : made;
    if (!past) return undefined;
    if (execution.reused) past.status = 'succeeded';
    past.key = execution.key;
    past.order = order;
    this.#pasts.set(place, past);
    return past;
  }

  #keep(keys: string[]): void {
    this.unknownKeeps = [];
    if (keys.length === 0) return;
    // Where runs gave one key to different places, the latest run's meaning stands.
    const byKey = new Map([...this.#pasts.values()].sort((a, b) => a.order - b.order).map((past) => [past.key, past]));
    for (const key of keys) {
      const [own, below] = splitKey(key);
      const past = byKey.get(own);
      if (below !== undefined && past?.redo) (past.redo.keep ??= []).push(below);
      else if (below !== undefined || !past?.result || !isAnswer(past)) this.unknownKeeps.push(key);
      else if (past.status === 'withdrawn') past.status = 'succeeded';
    }
  }

  /** Forgets what is to be done again. */
  #cut(redo: Redo): boolean {
    if (redo.from === undefined) return true;
    const cut = this.#cuts.get(redo);
    if (redo.from !== null && !cut) return false;
    for (const [place, past] of this.#pasts) {
      const { order } = past;
      // What an earlier run did, and the latest to come to that place never reached, lies further on.
      if (cut && (order >= cut.until || (order >= cut.since && order < cut.order))) continue;
      if (past.status !== 'unfinished' || past.undoFirst) past.status = 'void';
      past.undoFirst = undefined;
      const below = place === cut?.place ? splitKey(redo.from!)[1] : undefined;
      if (past.redo) Object.assign(past.redo, { from: below ?? null, from_run: below && cut!.child });
    }
    return true;
  }
}

function isNamedBy({ from, from_run, retry_of }: Redo, { start }: RunState, { key, node }: Execution): boolean {
  const [own, below] = splitKey(from!);
  return start.id === (from_run ?? retry_of) && key === own && (below === undefined || node.type === 'subflow');
}
