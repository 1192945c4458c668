import type { Json, JsonObject } from '#libs/expression';
import type {
  ApprovalNode,
  ForkNode,
  PlanCall,
  PlanNode,
  StepNode,
  SubflowNode,
  WaitEventNode,
  WaitNode,
} from '#libs/flow';
import type { LateParams } from '../attempt.js';
import type { EventOf, Failure, WaitingEntry } from '../events.js';
import type { Lane, Tokens, Undo, Viewpoint } from './frame.js';
import { Queued } from './line.js';
import type { Change, StepResult } from './step-result.js';

/** One run of one node. Those that take time are subclasses. */
export class Execution<Node extends PlanNode = PlanNode> extends Queued {
  /** Which visit to its node this is in its frame, from 1. */
  visit = 0;
  /** The revision and time at which it started. */
  revision = 0;
  since = 0;
  output: Json | Change = null;
  reused = false;
  ended = false;
  /** When its timer falls due, if it has one running. */
  due: number | undefined = undefined;
  /** Whether that time has come. */
  overdue = false;
  /** Whether the run counts it as busy. */
  counted = false;

  constructor(
    readonly key: string,
    readonly node: Node,
    readonly lane: Lane,
  ) {
    super();
  }

  /** Whether the engine has something to decide about it. */
  get needsTurn(): boolean {
    return this.lane.cancelled || this.overdue;
  }

  /** Whether it will get on without an answer from outside. */
  get busy(): boolean {
    return true;
  }
}

/** Attempts at a handler. */
export class Call extends Execution<StepNode | ApprovalNode> {
  role: 'step' | 'monitor' | 'undo' | 'notice' = 'step';
  // Every field has a value from the start, since a snapshot goes by the fields of a new object.
  spec: PlanCall = undefined!;
  params: JsonObject = undefined!;
  late: LateParams | undefined = undefined;
  /** Set when it is not the one that follows from the key. */
  idempotencyKey: string | undefined = undefined;
  attempt = 0;
  /** Attempts that ended before the handler was called. */
  uncalled = 0;
  calling = false;
  /** Whether an earlier owner may have called the handler for this attempt, and whether the latest one may have. */
  interrupted = false;
  begun = false;
  /** Unclean exits at which this attempt was in flight. */
  interruptions = 0;
  /** What it saw at its start, if its compensation will need that. */
  saw: Viewpoint | undefined = undefined;
  undoes: Undo | undefined = undefined;
  /** A monitor's latest good one. */
  sample: StepResult | undefined = undefined;

  get cancelled(): boolean {
    return this.lane.cancelled && this.role !== 'undo';
  }

  override get needsTurn(): boolean {
    return this.cancelled;
  }

  override get busy(): boolean {
    return this.role !== 'monitor';
  }
}

export class Wait extends Execution<WaitNode> {
  /** Its `data`. */
  passed: Json = null;
}

export class Approval extends Execution<ApprovalNode> {
  prompt = '';
  notice: Call | undefined = undefined;

  override get busy(): boolean {
    return false;
  }
}

/** It ends only when its mailbox says how, so that an event is never both delivered and lost. */
export class EventWait extends Execution<WaitEventNode> {
  correlation = '';
  deadline: number | undefined = undefined;
  registered = false;

  override get needsTurn(): boolean {
    return false;
  }

  override get busy(): boolean {
    return !this.registered || this.overdue || this.lane.cancelled;
  }
}

/** It ends only when its child has, even when cancelled, since the child may be compensating. */
export class Subflow extends Execution<SubflowNode> {
  started: EventOf<'subflow_started'> = undefined!;
  idle = false;
  credits = 0;
  readonly waiting = new Map<string, WaitingEntry>();

  override get needsTurn(): boolean {
    return false;
  }

  override get busy(): boolean {
    return !this.idle || this.lane.cancelled;
  }
}

/** A fork whose branches have not all settled. The `fork` node's own execution ended when they began. */
export class Fork extends Execution<ForkNode> {
  readonly branches = new Set<Lane>();
  arrived = 0;
  failed = 0;
  /** Lanes are numbered in written order. */
  firstFailed: { lane: number; error: Failure } | undefined = undefined;
  cancelling = false;
  /** What the first branch to arrive at a join of any had still to run. */
  leftover: Tokens[] = [];
  monitors: Call[] | undefined = undefined;

  override get needsTurn(): boolean {
    return this.branches.size === 0;
  }

  override get busy(): boolean {
    return false;
  }
}
