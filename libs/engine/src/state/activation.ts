import type { Json, JsonObject } from '#libs/json';
import type { HeadNode } from '#libs/flow';
import type { StepError } from '../attempt.js';
import type { ExitReason, Failure, Write } from '../events.js';
import { Execution, type EnclosingLoop, type Frame, type Tokens } from './tree.js';
import type { Iterated } from './node-record.js';
import type { StepResult } from './step-result.js';
import type { Variables } from './variables.js';

export type ActivationPhase = 'admitting' | 'delaying' | 'draining' | 'cancelling';

/** One entry into a `loop` or `foreach` head. Its key is its id. */
export class Activation extends Execution<HeadNode> implements EnclosingLoop {
  phase: ActivationPhase = 'admitting';
  /** The places of the loop's iterations begin with this place. */
  place = '';
  items: Json[] | undefined = undefined;
  /** The number of iterations is unknown for `while` and `until`. */
  count: number | undefined = undefined;
  started = 0;
  open = new Map<number, Frame>();
  /** Each iteration's collected value stands at its index, so the list has gaps. */
  readonly collected: (Json | undefined)[] = [];
  /** Each parallel iteration's writes wait for the barrier at its index, so the list has gaps. */
  readonly buffers: (Write[] | undefined)[] = [];
  /** Parallel iterations see the variables as they were when the loop opened. */
  base: Variables | undefined = undefined;
  /** The indexes of the failed iterations stand in the order in which they failed. */
  readonly failed: number[] = [];
  readonly errors: (JsonObject & { index: number })[] = [];
  /** These iterations ended neither by returning nor by failing. */
  readonly cutShort = new Map<number, 'broke' | 'cancelled'>();
  lowestFailure: { index: number; error: Failure } | undefined = undefined;
  /** This is the lowest iteration that broke. It has no tokens if it broke by failing. */
  broke: { index: number; tokens?: Tokens; steps?: ReadonlyMap<string, StepResult> } | undefined = undefined;
  /** Each node has here its result in the highest iteration that ran it and did not fail. */
  readonly kept = new Map<string, { index: number; result: StepResult }>();
  /** An iteration of a `while` or `until` sees these results of the iterations before it. */
  latest: Map<string, StepResult> | undefined = undefined;
  reason: ExitReason | undefined = undefined;
  /** The loop's condition could not be evaluated for this reason. */
  error: StepError | undefined = undefined;

  /** How many iterations the loop may start. */
  get limit(): number {
    return Math.min(this.count ?? Infinity, this.node.max_iterations ?? Infinity);
  }

  get iterated(): Iterated {
    return { started: this.started, failed: this.failed.length, total: this.count === undefined ? null : this.limit };
  }

  get hasTooManyFailures(): boolean {
    return this.failed.length >= (this.node.max_failures ?? Infinity);
  }

  /** Whether the failures so far will fail the loop's frame. */
  get isFailing(): boolean {
    return (this.node.on_failure === 'fail' && this.failed.length > 0) || this.hasTooManyFailures;
  }

  /** Whether the loop has a failure that cancels its other iterations. */
  get failureCancels(): boolean {
    return this.isFailing && this.node.on_failure === 'fail' && this.node.failure_policy === 'cancel';
  }

  get exitReason(): ExitReason | null {
    return this.broke ? 'break' : (this.reason ?? null);
  }

  override get needsTurn(): boolean {
    if (this.lane.cancelled || this.phase === 'cancelling') return this.open.size === 0;
    if (this.phase === 'delaying') return this.overdue;
    if (this.phase === 'draining') return this.open.size === 0 || this.failureCancels;
    return this.open.size < this.node.width;
  }

  override get busy(): boolean {
    return this.phase === 'delaying';
  }
}
