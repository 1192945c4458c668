import type { Json, JsonObject } from '#libs/json';
import type { ApprovalNode, ForkNode, StepNode, SubflowNode, WaitEventNode, WaitNode } from '#libs/flow';
import type { LateParams } from '../attempt.js';
import type { CallSpec, EventOf, Failure, QueueReason, UndoCall, WaitingEntry } from '../events.js';
import type { ChildUndo, StepUndo } from './compensations.js';
import type { StepResult } from './step-result.js';
import {
  Execution,
  type Arrivals,
  type EnclosingFork,
  type Frame,
  type Lane,
  type Tokens,
  type Viewpoint,
} from './tree.js';

/** An attempt is given up once it has been the only suspect in flight at this many unclean exits. */
export const INTERRUPTIONS_ALONE_MAX = 3;

/** Attempts at a handler. The compensation of a child's step has the subflow as its node. */
export class Call extends Execution<StepNode | ApprovalNode | SubflowNode> {
  role: 'step' | 'monitor' | 'undo' | 'notice' = 'step';
  // Every field has a value from the start, since a snapshot goes by the fields of a new object.
  spec: CallSpec = undefined!;
  params: JsonObject = undefined!;
  late: LateParams | undefined = undefined;
  /** The key is set only when it is not the one that follows from the call's place. */
  idempotencyKey: string | undefined = undefined;
  /** An attempt has saved this for those after it. */
  checkpoint: Json | undefined = undefined;
  attempt = 0;
  limitKey: string | undefined = undefined;
  /** The call has waited for a slot or a turn since `queuedAt`. All its earlier waits took `queuedMs`. */
  queuedFor: QueueReason | undefined = undefined;
  queuedAt = 0;
  queuedMs = 0;
  /** The handler was first called at this time. */
  calledAt: number | undefined = undefined;
  /** The attempt that is to start next was interrupted, and so keeps its number. */
  repeats = false;
  /** So many attempts ended before the handler was called. */
  uncalled = 0;
  calling = false;
  /** Whether an earlier owner may have called the handler for this attempt, and whether the latest one may have. */
  interrupted = false;
  begun = false;
  /** These count the unclean exits at which this attempt was in flight, and those at which no other suspect was. */
  interruptions = 0;
  interruptionsAlone = 0;
  /** Whether the attempt is the only suspect in flight. */
  alone = false;
  /** Whether an earlier owner may have given the attempt to a worker, where it goes on. */
  sought = false;
  /** No worker had the attempt before this time. */
  offeredAt = 0;
  /** The handler's present call has charged this much. */
  charged = 0;
  /** Whether an attempt may have taken effect without succeeding. */
  unsure = false;
  /** The call keeps what it saw at its start, if its compensation will need that. */
  saw: Viewpoint | undefined = undefined;
  undoes: StepUndo | undefined = undefined;
  /** The step may not be called until this compensation from an earlier run has succeeded. */
  undoFirst: UndoCall | undefined = undefined;
  /** Such a compensation holds up the lane in place of this step. */
  precedes: Call | undefined = undefined;
  /** A monitor keeps its latest good sample here. */
  sample: StepResult | undefined = undefined;

  get cancelled(): boolean {
    return this.lane.cancelled && this.role !== 'undo' && !this.mustFinish;
  }

  /** Only a step with `compensate` keeps what it saw. */
  override get mustFinish(): boolean {
    return this.calling && this.saw !== undefined;
  }

  override get needsTurn(): boolean {
    return this.cancelled || (this.lane.lost && this.role !== 'undo');
  }

  override get busy(): boolean {
    return this.role !== 'monitor';
  }
}

export class Wait extends Execution<WaitNode> {
  /** The wait passes its `data` on to its output. */
  passed: Json = null;
  /** A wait for a time of day, and not for a duration, has that time here. */
  until: number | undefined = undefined;
}

export class Approval extends Execution<ApprovalNode> {
  prompt = '';
  notice: Call | undefined = undefined;

  override get busy(): boolean {
    return false;
  }
}

/** An event wait ends only when its mailbox says how, so that an event is never both delivered and lost. */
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

/** A subflow ends only when its child has, even when cancelled, since the child may be compensating. */
export class Subflow extends Execution<SubflowNode> {
  started: EventOf<'subflow_started'> = undefined!;
  idle = false;
  credits = 0;
  readonly waiting = new Map<string, WaitingEntry>();
  /** Whether the child's flow, or one below it, has a step with `compensate`. */
  mayCompensate = false;
  /** Whether the child has undone a step. */
  compensated = false;
  /** Whether the child has listed a step in `uncompensated`, as one that completes can do for a failed item. */
  leftStanding = false;
  /** A child that was turned away did nothing, and may have no stream. */
  wasMade = true;

  override get mustFinish(): boolean {
    return this.mayCompensate;
  }

  override get needsTurn(): boolean {
    return this.lane.lost && this.mustFinish;
  }

  override get busy(): boolean {
    return !this.idle || this.lane.cancelled;
  }
}

/** Reads the compensations of a completed child, which stay in the child's stream until a frame needs them. */
export class UndoLookup extends Execution<SubflowNode> {
  undo: ChildUndo = undefined!;

  override get needsTurn(): boolean {
    return false;
  }
}

/** A fork whose branches have not all settled. The `fork` node's own execution ended when they began. */
export class Fork extends Execution<ForkNode> implements EnclosingFork, Arrivals {
  readonly branches = new Set<Lane>();
  arrived = 0;
  failed = 0;
  /** Lanes are numbered in written order. */
  firstFailed: { lane: number; error: Failure } | undefined = undefined;
  /** The first branch's lane has this id. */
  firstLane = 0;
  winner: number | null = null;
  cancelling = false;
  /** What the first branch to arrive at a join of any had still to run. */
  leftover: Tokens[] = [];
  /** In a race, each branch's lane has here the keys that it has left to undo. */
  readonly owing = new Map<number, string[]>();
  /** These frames undo what was in flight when the race was won. */
  readonly stragglers: Frame[] = [];
  monitors: Execution[] | undefined = undefined;

  /** Whether another branch than the one with this lane has won the race. */
  isLoser(lane: number): boolean {
    return typeof this.winner === 'number' && lane !== this.firstLane + this.winner;
  }

  /** Gives the keys that the branches which lost the race have left to undo. */
  get owedByLosers(): Set<string> {
    return new Set([...this.owing].flatMap(([lane, keys]) => (this.isLoser(lane) ? keys : [])));
  }

  override get needsTurn(): boolean {
    return this.branches.size === 0;
  }

  override get busy(): boolean {
    return false;
  }
}
