import type { Json } from '#libs/expression';
import type { PlanNode, StageCondition } from '#libs/flow';
import type { StepError } from '../attempt.js';
import type { Conclusion } from '../events.js';
import { Approval, Call, EventWait, Subflow, Wait, type Execution } from '../state/execution.js';
import type { ExecutionStatus, Observer } from '../state/run-state.js';
import type { StepResult } from '../state/step-result.js';

/** One execution, as `steps` shows it. */
export interface StepView {
  key: string;
  node: string;
  type: PlanNode['type'];
  status: 'running' | 'waiting' | ExecutionStatus;
  outcome: string | null;
  /** Built each time that it is read, since that of `set_vars` is as large as the variables. */
  readonly output: Json;
  error: StepError | null;
  attempts: number;
  iteration_path: number[];
  /** The key of the activation that it ran in. */
  within: string | null;
  reused: boolean;
  /** A subflow's run. */
  child?: string;
  /** In a pipeline: which time this is for its node, from 1, and where it went. */
  iteration?: number;
  edge_taken?: { when: StageCondition | null; goto: string } | 'sequential' | null;
}

type Entry = { view: StepView; result?: StepResult };

/** Gathers every execution of a fold, in order of starting. */
export class Trace implements Observer {
  readonly steps: StepView[] = [];
  readonly #open = new Map<Execution, Entry>();

  /** `copy` is applied to each output as it is read. `take` gets the steps instead of `steps`. */
  constructor(
    private readonly copy: (output: Json) => Json = (output) => output,
    private readonly take = (step: StepView): void => void this.steps.push(step),
  ) {}

  started(execution: Execution): void {
    const { key, node, lane } = execution;
    const undoes = execution instanceof Call ? execution.undoes : undefined;
    const { copy } = this;
    const entry: Entry = {
      view: {
        key,
        node: node.id,
        type: node.type,
        status: 'running',
        outcome: null,
        get output() {
          return copy(entry.result?.output ?? null);
        },
        error: null,
        attempts: 0,
        iteration_path: undoes?.path ?? lane.frame.path,
        within: undoes ? undoes.within : (lane.frame.activation?.key ?? null),
        reused: false,
      },
    };
    if (node.type === 'step' && node.stage) Object.assign(entry.view, { iteration: execution.visit, edge_taken: null });
    this.#open.set(execution, entry);
    this.take(entry.view);
  }

  changed(execution: Execution): void {
    const entry = this.#open.get(execution);
    if (!entry) return;
    const { view } = entry;
    if (execution instanceof Call) {
      view.attempts = execution.attempt - execution.uncalled;
      if (execution.role === 'monitor') entry.result = execution.sample;
    } else if (execution instanceof Subflow) {
      view.child = execution.started.child;
      view.status = execution.idle ? 'waiting' : 'running';
    } else if (execution instanceof Wait || execution instanceof Approval || execution instanceof EventWait) {
      view.status = 'waiting';
    }
  }

  ended(execution: Execution, status: ExecutionStatus, result: StepResult, { edge }: Conclusion): void {
    const entry = this.#open.get(execution)!;
    const { node, reused } = execution;
    this.#open.delete(execution);
    entry.result = result;
    Object.assign(entry.view, { status, outcome: result.outcome, error: result.error ?? null, reused });
    if (edge === 'sequential') entry.view.edge_taken = edge;
    if (typeof edge === 'number' && node.type === 'step') {
      const { when, goto } = node.stage!.next[edge]!;
      entry.view.edge_taken = { when, goto };
    }
  }
}
