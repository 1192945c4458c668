import type { Json } from '#libs/expression';
import type { PlanNode } from '#libs/flow';
import { askedOfHandler, type Precedent, type Recall } from '../precedent.js';
import { planOf } from '../program.js';
import { sameJson } from '../same-json.js';
import { Approval, Call, EventWait, Subflow, Wait, type Execution } from '../state/execution.js';
import type { Frame } from '../state/frame.js';
import type { ExecutionStatus, Observer, RunState } from '../state/run-state.js';
import type { StepResult } from '../state/step-result.js';

/** The latest execution at one place. */
interface Past {
  type: PlanNode['type'];
  asked: Json;
  /** Among the executions of all the runs read. */
  order: number;
  /** Whether it took effect, which it has not once compensated. */
  status: 'succeeded' | 'unfinished' | 'void';
  reuse?: Precedent['reuse'];
  idempotencyKey?: string;
  child?: string;
  /** How much of `child` may not be reused. */
  from?: string | null;
}

/**
 * What a redone run can take from the runs before it. It watches their folds, oldest first, so that a success is still
 * known when a redo in between never got as far.
 */
export class Precedents {
  readonly #pasts = new Map<string, Past>();
  readonly #places = new WeakMap<Execution, string>();
  #order = 0;
  /** The order at which the latest run read began. */
  #since = 0;
  #cut: number | undefined;
  /** The last run read. */
  latest: RunState | undefined;
  /** When `from` reaches into a subflow: that child, and the rest of the key. */
  below: { child: string; from: string } | undefined;

  /** For the fold of the next run in the line. `from` is the key that the run after it is redone from, if any. */
  observe(state: RunState, from: string | null | undefined): void {
    const [fromKey, ...below] = from?.split('/') ?? [];
    const orders = new Map<Execution, number>();
    const compensable = new Map<string, Past>();
    this.#since = this.#order;
    this.latest = state;
    this.below = undefined;
    this.#cut = from === null ? this.#order : undefined;

    const observer: Observer = {
      started: (execution) => {
        if (execution.key === fromKey && (below.length === 0 || execution.node.type === 'subflow'))
          this.#cut = this.#order;
        orders.set(execution, this.#order++);
      },
      ended: (execution, status, result) => {
        const order = orders.get(execution)!;
        orders.delete(execution);
        if (execution instanceof Call && execution.undoes) {
          if (status === 'succeeded') compensable.get(execution.undoes.key)!.status = 'void';
          return;
        }
        const past = this.#record(state, execution, order, status, result);
        if (past && execution.node.type === 'step' && execution.node.compensate) compensable.set(execution.key, past);
        if (past?.child && execution.key === fromKey && below.length > 0) {
          past.from = below.join('/');
          this.below = { child: past.child, from: past.from };
        }
      },
    };
    state.observer = observer;
  }

  /** After that fold. Forgets what is to be done again, and says whether `from` was found. */
  cut(): boolean {
    const cut = this.#cut;
    if (cut === undefined) return false;
    for (const past of this.#pasts.values()) {
      // What an earlier run did and the latest never reached lies further on than anything in the latest.
      if (past.order < cut && past.order >= this.#since) continue;
      if (past.status === 'succeeded') past.status = 'void';
      if (past.order !== cut || past.from === undefined) past.from = null;
    }
    return true;
  }

  readonly recall: Recall = ({ frame, node }, asked) => {
    const past = this.#pasts.get(this.#placeOf(frame, node, (frame.visits.get(node.id) ?? 0) + 1));
    if (past?.type !== node.type) return undefined;
    const same = sameJson(past.asked, asked);
    if (same && past.status === 'succeeded') return { reuse: past.reuse, idempotency_key: past.idempotencyKey };
    // A child compares its own steps' parameters, so it is redone even on other inputs.
    if (past.child) return past.status === 'succeeded' ? undefined : { retry_of: past.child, from: past.from };
    return same && past.status === 'unfinished' ? { idempotency_key: past.idempotencyKey } : undefined;
  };

  #record(
    state: RunState,
    execution: Execution,
    order: number,
    status: ExecutionStatus,
    result: StepResult,
  ): Past | undefined {
    const { node, lane, visit } = execution;
    const asked = askedOf(state, execution);
    if (asked === undefined && !execution.reused) return undefined;
    const place = this.#placeOf(lane.frame, node, visit);
    if (asked === undefined) return Object.assign(this.#pasts.get(place)!, { order });

    // A rejection or an expiry is no answer to keep, even when an edge took it.
    const refused =
      (node.type === 'approval' || node.type === 'wait_event') && !/^(approved|received)$/.test(result.outcome ?? '');
    const succeeded = status === 'succeeded' && !refused;
    const past: Past = {
      type: node.type,
      asked,
      order,
      status: succeeded ? 'succeeded' : 'unfinished',
      reuse: succeeded ? { outcome: result.outcome!, output: result.output } : undefined,
      idempotencyKey: execution instanceof Call ? state.idempotencyKey(execution) : undefined,
      child: execution instanceof Subflow ? execution.started.child : undefined,
    };
    this.#pasts.set(place, past);
    return past;
  }

  #placeOf(frame: Frame, node: PlanNode, visit: number): string {
    const { activation, index } = frame;
    if (!activation) return `${node.id}#${visit}`;
    let head = this.#places.get(activation);
    if (head === undefined) {
      head = this.#placeOf(activation.lane.frame, activation.node, activation.visit);
      this.#places.set(activation, head);
    }
    return `${head}[${index}]${node.id}#${visit}`;
  }
}

/** The same as the decider asks with, for the kinds of execution that can be reused. */
function askedOf(state: RunState, execution: Execution): Json | undefined {
  if (execution instanceof Call)
    return execution.role === 'step' ? askedOfHandler(execution.spec.handler, execution) : undefined;
  if (execution instanceof Subflow)
    return [planOf(state.program.bundle, execution.node.flow).name, execution.started.inputs];
  if (execution instanceof Approval) return execution.prompt;
  if (execution instanceof EventWait) return [execution.node.event, execution.correlation];
  return execution instanceof Wait ? null : undefined;
}
