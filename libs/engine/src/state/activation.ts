import type { Json, JsonObject } from '#libs/json';
import type { HeadNode } from '#libs/flow';
import type { StepError } from '../attempt.js';
import type { ExitReason, Failure, Write } from '../events.js';
import { Execution, type EnclosingLoop, type Frame, type Tokens } from './tree.js';
import type { StepResult } from './step-result.js';
import type { Variables } from './variables.js';

export type ActivationPhase = 'admitting' | 'delaying' | 'draining' | 'cancelling';

/** One entry into a `loop` or `foreach` head. Its key is its id. */
export class Activation extends Execution<HeadNode> implements EnclosingLoop {
  phase: ActivationPhase = 'admitting';
  /** Its own place, with which those of its iterations begin. */
  place = '';
  items: Json[] | undefined = undefined;
  /** Unknown for `while` and `until`. */
  count: number | undefined = undefined;
  started = 0;
  readonly open = new Map<number, Frame>();
  /** By index, with gaps. */
  readonly collected: (Json | undefined)[] = [];
  /** By index, with gaps: the writes of parallel iterations, which wait for the barrier. */
  readonly buffers: (Write[] | undefined)[] = [];
  /** What parallel iterations see. */
  base: Variables | undefined = undefined;
  /** In order of failing. */
  readonly failed: number[] = [];
  readonly errors: (JsonObject & { index: number })[] = [];
  /** The iterations that ended neither by returning nor by failing. */
  readonly cutShort = new Map<number, 'broke' | 'cancelled'>();
  lowestFailure: { index: number; error: Failure } | undefined = undefined;
  /** The lowest iteration that broke. It has no tokens if it did so by failing. */
  broke: { index: number; tokens?: Tokens; steps?: ReadonlyMap<string, StepResult> } | undefined = undefined;
  /** For each node, the result in the highest iteration that ran it and did not fail. */
  readonly kept = new Map<string, { index: number; result: StepResult }>();
  /** For `while` and `until`, whose iterations see those before. */
  latest: Map<string, StepResult> | undefined = undefined;
  reason: ExitReason | undefined = undefined;
  /** Of its condition. */
  error: StepError | undefined = undefined;

  /** How many iterations it may start. */
  get limit(): number {
    return Math.min(this.count ?? Infinity, this.node.max_iterations ?? Infinity);
  }

  get hasTooManyFailures(): boolean {
    return this.failed.length >= (this.node.max_failures ?? Infinity);
  }

  /** Whether the failures so far will fail its frame. */
  get isFailing(): boolean {
    return (this.node.on_failure === 'fail' && this.failed.length > 0) || this.hasTooManyFailures;
  }

  /** Whether it has a failure that cancels its other iterations. */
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
