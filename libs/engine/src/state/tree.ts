/**
 * A run is a tree. A frame has lanes, a lane is held up by an execution, and an execution may own further frames (a loop)
 * or lanes (a fork). These three classes point at each other, and know the kinds of execution only by the interfaces here.
 */
import type { Json } from '#libs/json';
import type { ForkNode, HeadNode, PlanNode } from '#libs/flow';
import type { Failure } from '../events.js';
import { Compensations } from './compensations.js';
import { Queued } from './linked-queue.js';
import type { NodeRecord } from './node-record.js';
import type { Change, StepResult } from './step-result.js';
import type { Variables } from './variables.js';

/** What an iteration sees of the activation that owns it. */
export interface EnclosingLoop extends Execution<HeadNode> {
  readonly place: string;
  readonly items: Json[] | undefined;
  readonly count: number | undefined;
  readonly latest: ReadonlyMap<string, StepResult> | undefined;
}

/** What a branch sees of the fork that owns it. */
export interface EnclosingFork extends Execution<ForkNode> {
  monitors: Execution[] | undefined;
}

/** What a join is told of its fork's branches. */
export interface Arrivals {
  readonly arrived: number;
  readonly failed: number;
  readonly firstFailed: { error: Failure } | undefined;
  /** The branch at this index arrived first at a join of any. */
  readonly winner: number | null;
}

/** Where an expression stands: all that it needs to find `steps`, `loop` and `run.vars`. */
export interface Viewpoint {
  readonly activation: EnclosingLoop | undefined;
  readonly index: number;
  readonly steps: ReadonlyMap<string, StepResult>;
  readonly vars: Variables;
  /** `run.now` is this, where it is not the run's present time. */
  readonly now?: number;
}

/** The run's root, one iteration, or what is left of a branch that lost a race. */
export class Frame implements Viewpoint {
  readonly lane: Lane;
  readonly steps = new Map<string, StepResult>();
  readonly visits = new Map<string, number>();
  /** This says what each node has done here and in the iterations beneath, for those who look at the run. */
  records: Map<string, NodeRecord> | undefined = undefined;
  returned = false;
  compensations: Compensations | undefined = undefined;
  /** Once the frame has begun to compensate, cancelling leaves it to finish. */
  compensating = false;
  monitors: Execution[] | undefined = undefined;
  /** A frame that only undoes what lost a race came from `lane` of the frame `from`. It waits for so many frames `ahead`, and those `behind` wait for it. */
  detached: { lane: number; from: Frame; ahead: number; behind: Frame[] } | undefined = undefined;

  constructor(
    laneId: number,
    readonly activation: EnclosingLoop | undefined,
    readonly index: number,
    readonly vars: Variables,
  ) {
    this.lane = new Lane(laneId, this, undefined);
  }

  /** Most frames owe nothing, so this is made on demand. */
  get owed(): Compensations {
    return (this.compensations ??= new Compensations());
  }

  /** Gives the root or the iteration that the frame is, or that it was detached from. */
  get origin(): Frame {
    return this.detached?.from ?? this;
  }

  get outer(): Frame | undefined {
    return this.activation?.lane.frame;
  }

  /** Lists the indexes of the iterations round the frame, outermost first. */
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
  /** This execution holds up the lane's tokens. */
  current: Execution | undefined = undefined;
  /** The key and outcome of the lane's latest execution are kept to say where a path ended. */
  lastKey = '';
  lastOutcome: string | undefined = undefined;
  error: Failure | undefined = undefined;
  cancelled = false;
  /** Whether the lane was cancelled because another branch won a race. */
  lost = false;
  /** This execution last held up the lane and left something to undo, and no other has begun since. */
  lastOwed: string | undefined = undefined;
  /** A branch has arrived once one of its tokens has reached the join. */
  arrived = false;
  /** When the lane's next token is a join, this says how the fork's branches ended. */
  joined: Arrivals | undefined = undefined;

  constructor(
    readonly id: number,
    readonly frame: Frame,
    readonly fork: EnclosingFork | undefined,
  ) {
    super();
  }

  get target(): string | undefined {
    const top = this.stack.at(-1);
    return top?.targets[top.next];
  }

  push(targets: readonly string[] | undefined): void {
    if (!targets?.length) return;
    // Pushing on to an empty array makes room for 17 entries, and most lanes need one.
    if (this.stack.length === 0) this.stack = [{ targets, next: 0 }];
    else this.stack.push({ targets, next: 0 });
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

/** One run of one node. Those that take time are subclasses. */
export class Execution<Node extends PlanNode = PlanNode> extends Queued {
  /** Which visit to its node this is in its frame, from 1. */
  visit = 0;
  /** The execution started at this revision, and at the time `since`. */
  revision = 0;
  since = 0;
  output: Json | Change = null;
  reused = false;
  ended = false;
  /** The execution's timer falls due at this time, if one is running. */
  due: number | undefined = undefined;
  /** Whether the timer has fallen due. */
  overdue = false;
  /** Whether the run counts the execution as busy. */
  counted = false;
  /** The execution holds so many bytes of users' data while it is open. */
  bytes = 0;

  constructor(
    readonly key: string,
    readonly node: Node,
    public lane: Lane,
  ) {
    super();
  }

  /** Whether the engine has something to decide about the execution. */
  get needsTurn(): boolean {
    return this.lane.cancelled || this.overdue;
  }

  /** Whether the execution goes on although its lane is cancelled, since it may leave something to undo. */
  get mustFinish(): boolean {
    return false;
  }

  /** Whether the execution will get on without an answer from outside. */
  get busy(): boolean {
    return true;
  }
}

/** Finds the branch that a lane is, or lies in, whose fork has this join. Without `join`, any join will do. */
export function branchOf(lane: Lane, join?: string): (Lane & { fork: EnclosingFork }) | undefined {
  for (let at = lane; at.fork; at = at.fork.lane) {
    if (join ? at.fork.node.join === join : at.fork.node.join !== null) return at as Lane & { fork: EnclosingFork };
  }
  return undefined;
}

/** Lists a lane and the lanes that it runs within, through forks and loops. */
export function lanesRound(lane: Lane): Lane[] {
  const lanes: Lane[] = [];
  for (let at: Lane | undefined = lane; at; at = at.fork?.lane ?? at.frame.activation?.lane) lanes.push(at);
  return lanes;
}
