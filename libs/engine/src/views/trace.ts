import { plainJson, type Json } from '#libs/json';
import type { PlanNode, StageCondition, StepNode } from '#libs/flow';
import type { StepError } from '../attempt.js';
import type { Conclusion } from '../events.js';
import { withoutMarks } from '../secrets/marks.js';
import { Approval, Call, EventWait, Fork, Subflow, UndoLookup, Wait } from '../state/execution-kinds.js';
import type { Execution } from '../state/tree.js';
import type { ExecutionStatus } from '../state/node-record.js';
import type { Observer, RunState } from '../state/run-state.js';
import type { StepResult } from '../state/step-result.js';
import { timeOf } from './time.js';

/** One execution, as `steps` shows it. */
export interface StepView {
  key: string;
  node: string;
  type: PlanNode['type'];
  status: 'running' | 'waiting' | ExecutionStatus;
  outcome: string | null;
  /** Each read gives a fresh copy, since the output of `set_vars` is as large as the variables. */
  readonly output: Json;
  error: StepError | null;
  attempts: number;
  iteration_path: number[];
  /** The step ran in the activation with this key. */
  within: string | null;
  reused: boolean;
  started_at: string;
  ended_at: string | null;
  /** The events at these revisions started and ended the step. */
  started_revision: number;
  ended_revision: number | null;
  /** A step that waits for a turn has `limit:KEY` here, or the ceiling `handlers` or `http`. */
  queued_for?: string;
  /** The step's attempts have waited this long for their turns, not counting a wait that is still going on. */
  queued_ms?: number;
  /** A step that had to wait for its first call has here the time at which its work began. */
  work_started_at?: string;
  /** A subflow has the id of its child run here. */
  child?: string;
  /** A pipeline's step says which visit to its node this is, from 1, and which edge it took. */
  iteration?: number;
  edge_taken?: { when: StageCondition | null; goto: string } | 'sequential' | null;
}

type Entry = { view: StepView; result?: StepResult };

/** Whether an open execution shows as a step under way. A fork's step ends as it starts, and a notice or a lookup is none. */
export function isOpenStep(execution: Execution): boolean {
  if (execution instanceof Call) return execution.role !== 'notice';
  return !(execution instanceof Fork || execution instanceof UndoLookup);
}

export function statusOfOpen(execution: Execution): 'running' | 'waiting' {
  if (execution instanceof Subflow) return execution.idle ? 'waiting' : 'running';
  return execution instanceof Wait || execution instanceof Approval || execution instanceof EventWait
    ? 'waiting'
    : 'running';
}

export function edgeTaken({ stage }: StepNode, edge: Conclusion['edge']): StepView['edge_taken'] {
  if (typeof edge !== 'number') return edge ?? null;
  const { when, goto } = stage!.next[edge]!;
  return plainJson({ when, goto } as never);
}

/** Watches a fold, and gathers the executions that it `wants` in order of starting, with any that are open already. */
export class Trace implements Observer {
  /** This is asked of each step as it ends, and says whether to keep the step after all. */
  keeps: (view: StepView) => boolean = () => true;
  readonly #steps = new Set<StepView>();
  readonly #open = new Map<Execution, Entry>();
  #time = { at: NaN, text: '' };

  constructor(
    private readonly state: RunState,
    private readonly wants: (execution: Execution) => boolean = () => true,
  ) {
    state.observer = this;
    for (const execution of state.open.values()) {
      if (!isOpenStep(execution)) continue;
      this.started(execution);
      this.changed(execution);
    }
  }

  get steps(): StepView[] {
    return [...this.#steps];
  }

  /** Hands over the steps so far, which are still updated until they end. */
  take(): StepView[] {
    const { steps } = this;
    if (steps.length > 0) this.#steps.clear();
    return steps;
  }

  /** Lists the steps that have not ended. */
  get unended(): StepView[] {
    return Array.from(this.#open.values(), ({ view }) => view);
  }

  get isComplete(): boolean {
    return this.#open.size === 0;
  }

  started(execution: Execution): void {
    if (execution.node.added_for === undefined) this.#add(execution);
  }

  #add(execution: Execution): void {
    if (!this.wants(execution)) return;
    const { key, node, lane } = execution;
    const undoes = execution instanceof Call ? execution.undoes : undefined;
    const { state } = this;
    const entry: Entry = {
      view: {
        key,
        node: node.added_for ?? node.id,
        type: undoes ? 'step' : node.type,
        status: 'running',
        outcome: null,
        get output() {
          const output = plainJson(entry.result?.output ?? null);
          return state.holdsMasked ? withoutMarks(output) : output;
        },
        error: null,
        attempts: 0,
        iteration_path: undoes?.path ?? lane.frame.path,
        within: undoes ? undoes.within : (lane.frame.activation?.key ?? null),
        reused: false,
        started_at: this.#timeOf(execution.since),
        ended_at: null,
        started_revision: execution.revision,
        ended_revision: null,
      },
    };
    if (node.type === 'step' && node.stage) Object.assign(entry.view, { iteration: execution.visit, edge_taken: null });
    this.#open.set(execution, entry);
    this.#steps.add(entry.view);
  }

  changed(execution: Execution): void {
    const entry = this.#open.get(execution);
    if (!entry) return;
    const { view } = entry;
    view.status = statusOfOpen(execution);
    if (execution instanceof Call) {
      const { queuedFor, queuedMs, limitKey, calledAt = 0, since } = execution;
      view.attempts = execution.attempt - execution.uncalled;
      if (queuedFor) view.queued_for = queuedFor === 'limit' ? `limit:${limitKey}` : queuedFor;
      else if (view.queued_for) delete view.queued_for;
      if (queuedMs > 0) view.queued_ms = queuedMs;
      if (calledAt > since) view.work_started_at = this.#timeOf(calledAt);
      else if (view.work_started_at) delete view.work_started_at;
      if (execution.role === 'monitor') entry.result = execution.sample;
    } else if (execution instanceof Subflow) {
      view.child = execution.started.child;
    }
  }

  ended(execution: Execution, status: ExecutionStatus, result: StepResult, { edge }: Conclusion): void {
    // A node that the compiler added shows only if it fails, as when an entry's `if` cannot be evaluated.
    if (status === 'failed' && execution.node.added_for !== undefined) this.#add(execution);
    const entry = this.#open.get(execution);
    if (!entry) return;
    const { view } = entry;
    const { node } = execution;
    this.#open.delete(execution);
    entry.result = result;
    view.status = status;
    view.outcome = result.outcome;
    view.error = withoutMarks(result.error ?? null);
    view.reused = execution.reused;
    view.ended_at = this.#timeOf(this.state.now);
    view.ended_revision = this.state.revision;
    if (!this.keeps(view)) this.#steps.delete(view);
    if (edge !== undefined && node.type === 'step') view.edge_taken = edgeTaken(node, edge);
  }

  /** Many executions in a row share a time, and writing one out costs more than the rest of an entry. */
  #timeOf(at: number): string {
    if (at !== this.#time.at) this.#time = { at, text: timeOf(at) };
    return this.#time.text;
  }
}
