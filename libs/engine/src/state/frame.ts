import TinyQueue from 'tinyqueue';
import type { StepNode } from '#libs/flow';
import type { Conclusion, Failure } from '../events.js';
import type { Activation } from './activation.js';
import type { Call, Execution, Fork } from './execution.js';
import { Queued } from './line.js';
import type { StepResult } from './step-result.js';
import type { Variables } from './variables.js';

/** Where an expression stands: all that it needs to find `steps`, `loop` and `run.vars`. */
export interface Viewpoint {
  readonly activation: Activation | undefined;
  readonly index: number;
  readonly steps: ReadonlyMap<string, StepResult>;
  readonly vars: Variables;
}

/** A step that succeeded and can be compensated. */
export interface Undo {
  key: string;
  node: StepNode;
  /** Where its frame stood, since that may be long gone. */
  path: number[];
  within: string | null;
  /** The revision at which it succeeded. */
  order: number;
  idempotencyKey: string;
  call: NonNullable<Conclusion['undo']>;
}

/** Latest first. Iterations hand theirs over as they end, which is not the order of their steps. */
export class Undos extends TinyQueue<Undo> {
  constructor() {
    super([], (a, b) => b.order - a.order);
  }
}

/** The run's root, or one iteration. */
export class Frame implements Viewpoint {
  readonly lane: Lane;
  readonly steps = new Map<string, StepResult>();
  readonly visits = new Map<string, number>();
  returned = false;
  bytes = 0;
  undos: Undos | undefined = undefined;
  /** Once it has begun to compensate, cancelling leaves it to finish. */
  compensating = false;
  monitors: Call[] | undefined = undefined;

  constructor(
    laneId: number,
    readonly activation: Activation | undefined,
    readonly index: number,
    readonly vars: Variables,
  ) {
    this.lane = new Lane(laneId, this, undefined);
  }

  owe(undo: Undo): void {
    (this.undos ??= new Undos()).push(undo);
  }

  /** The indexes of the iterations round it, outermost first. */
  get path(): number[] {
    return this.activation ? [...this.activation.lane.frame.path, this.index] : [];
  }
}

/** The targets of one outcome that have yet to run. */
export interface Tokens {
  readonly targets: readonly string[];
  next: number;
}

/** Tokens that run one after another, depth first: a frame's own, or those of one branch of a fork. */
export class Lane extends Queued {
  stack: Tokens[] = [];
  /** What holds up its tokens. */
  current: Execution | undefined = undefined;
  /** The key and outcome of its latest execution, to say where a path ended. */
  lastKey = '';
  lastOutcome: string | undefined = undefined;
  error: Failure | undefined = undefined;
  cancelled = false;
  /** For a branch: whether a token of it has reached the join. */
  arrived = false;
  /** The fork whose join is its next token. */
  joined: Fork | undefined = undefined;

  constructor(
    readonly id: number,
    readonly frame: Frame,
    readonly fork: Fork | undefined,
  ) {
    super();
  }

  get target(): string | undefined {
    const top = this.stack.at(-1);
    return top?.targets[top.next];
  }

  push(targets: readonly string[] | undefined): void {
    if (targets?.length) this.stack.push({ targets, next: 0 });
  }

  takeToken(): string {
    const top = this.stack.at(-1);
    if (!top) throw new Error(`Lane ${this.id} has no token to take.`);
    const target = top.targets[top.next++]!;
    if (top.next === top.targets.length) this.stack.pop();
    this.joined = undefined;
    return target;
  }
}

/** The branch that a lane is, or lies in, whose fork has this join; or, given none, has any join. */
export function branchOf(lane: Lane, join?: string): (Lane & { fork: Fork }) | undefined {
  for (let at = lane; at.fork; at = at.fork.lane) {
    if (join ? at.fork.node.join === join : at.fork.node.join !== null) return at as Lane & { fork: Fork };
  }
  return undefined;
}
