import type { JsonObject } from '#libs/json';
import type { Payload, Plan } from '#libs/flow';
import type { StepError } from '../attempt.js';
import type { Conclusion, Ending, EventOf, Identity, Readings, Stop } from '../events.js';
import type { Program } from '../program.js';
import { secretMarkedIn } from '../secrets/marks.js';
import { inheritSecrets, type SecretUse } from '../secrets/uses.js';
import { Call } from './execution-kinds.js';
import { Frame, type Execution, type Lane } from './tree.js';
import { LinkedQueue } from './linked-queue.js';
import type { ExecutionStatus } from './node-record.js';
import { placeOf } from './place.js';
import { sizeOfStart } from './sizes.js';
import type { StepResult } from './step-result.js';
import { Timers } from './timers.js';
import { Variables } from './variables.js';

export type RunPhase = 'queued' | 'running' | 'paused' | 'draining' | 'unwinding' | 'settling' | 'ended';

/** Sees a fold as it goes, for whatever the state itself does not keep. */
export interface Observer {
  started?(execution: Execution): void;
  changed?(execution: Execution): void;
  ended?(execution: Execution, status: ExecutionStatus, result: StepResult, conclusion: Conclusion): void;
}

export interface PipelineState {
  payload: Payload;
  results: JsonObject;
  billed: Record<string, number>;
  /** How often each edge was taken, by its node and index. */
  taken: Map<string, number[]>;
}

/** The fold of a run's events. It holds what is open, never the history, and only `evolve` changes it. */
export class RunState {
  readonly plan: Plan;
  observer: Observer = {};
  /** A reader of what the run waits for sets this, and gets each key that may have entered or left that list. */
  waitingChanges: Set<string> | undefined = undefined;
  /** The state is the fold of so many events. */
  revision = 1;
  /** The run's time is the latest of any fact, or of any since the last `clock_went_back`. */
  now: number;
  owner: string | null;
  /** The latest owner gives the steps of these handlers to workers. */
  onWorkers: string[] | undefined;
  /** The revision at which `renewTables` is next due. */
  renewAt = 512;
  inboxRead = 0;
  /** The latest commands that were refused, by their revision in the inbox. */
  readonly refusals = new Map<number, StepError>();
  phase: RunPhase;
  /** Whether the run is past being refused. */
  accepted: boolean;
  /** The run began at this time, and read these values then. */
  begun: Readings & { at: number };
  pause: { before?: string; by_parent?: true } | undefined = undefined;
  breakpoints: string[] | undefined;
  /** The run passes a breakpoint when `executions` is `passAt`, and a single step pauses when it is `pauseAt`. */
  passAt: number | undefined = undefined;
  pauseAt: number | undefined = undefined;
  /** The stream last said this of `isWaiting`, for readers that do not fold it. */
  saidWaiting = false;
  stop: Stop | undefined = undefined;
  /** Whether a cancel or `max_ms` has come, which fire the signals even of the steps that must finish. */
  aborted = false;
  ending: Ending | undefined = undefined;
  /** The run came to this end at this time, which is before it has settled. */
  over: { ending: Ending; at: number } | undefined = undefined;

  readonly root: Frame;
  lanes = new Map<number, Lane>();
  lanesMade = 1;
  /** How many lanes are undoing what lost a race. */
  detachedLanes = 0;
  open = new Map<string, Execution>();
  /** These lanes have something to decide. The agenda is part of the fold, so a recovered run keeps the same order. */
  readonly agenda = new LinkedQueue<Lane>();
  readonly timers: Timers;
  /** How many open executions will get on without an answer from outside. */
  busy = 0;
  /** The open approvals, event waits and subflows. */
  readonly asking = new Set<Execution>();

  readonly queued = new LinkedQueue<Call>();
  /** These attempts were in flight at two unclean exits, and wait for their turn to run alone. */
  readonly suspects = new LinkedQueue<Call>();
  calling = new Set<Call>();
  /** These wait for a turn under a limit or a ceiling, and keep their places under `max_parallelism`. */
  awaitingTurn = new Set<Call>();

  /** Counts each node's executions so far. */
  readonly starts = new Map<string, number>();
  executions = 0;
  credits = 0;
  childCredits = 0;
  /** A metered run may spend `allowance` itself, has asked for `requested`, and may just have been granted less. */
  allowance = 0;
  requested: number | undefined = undefined;
  wasGrantedLess = false;
  openIterations = 0;
  /** The size of all the users' data that the run holds, except `run.vars`. */
  countedBytes: number;
  outcome = 'ok';
  lastStep: string | null = null;
  /** How many compensations have come to be owed, and whether one has succeeded, here or in a child. */
  undosOwed = 0;
  compensated = false;
  readonly uncompensated: string[] = [];
  /** These steps with `compensate` ended unsure, here or in a completed child, and have not been undone. */
  readonly unsure = new Set<string>();
  /** From the first result that a retry did not reuse, this lists the nodes that have begun or ended. */
  afresh: Set<string> | undefined = undefined;
  readonly pipeline: PipelineState | undefined;
  /** The run's results are masked for these secrets, which are listed by name. */
  secrets: Map<string, SecretUse> | undefined = undefined;
  /** Whether masked text has come into the run. Until it has, no expression need be watched. */
  holdsMasked: boolean;

  constructor(
    readonly program: Program,
    readonly start: EventOf<'run_started'>,
  ) {
    this.plan = program.plan;
    this.now = start.at;
    this.timers = new Timers(start.at);
    this.accepted = !start.gates;
    this.phase = start.gates ? 'queued' : 'running';
    this.begun = start;
    this.breakpoints = start.breakpoints;
    this.owner = start.owner;
    this.onWorkers = start.on_workers;
    this.countedBytes = sizeOfStart(start);
    this.root = new Frame(0, undefined, 0, Variables.initial(this.plan.state));
    this.root.lane.push([this.plan.entry]);
    this.lanes.set(0, this.root.lane);
    this.agenda.add(this.root.lane);
    this.pipeline = this.plan.pipeline && {
      payload: start.inputs as Payload,
      results: {},
      billed: {},
      taken: new Map(),
    };
    this.holdsMasked = secretMarkedIn(start.previous) !== undefined;
    inheritSecrets(this, program, start);
  }

  /** About how many bytes of users' data the run keeps in memory, as JSON. `limits.bytes_held` is its ceiling. */
  get bytesHeld(): number {
    return this.countedBytes + this.root.vars.size;
  }

  /** Whether the run has begun, and nothing has yet made it stop. */
  get isLive(): boolean {
    return this.phase === 'running' || this.phase === 'paused';
  }

  /** When `max_ms` runs out, while that can still halt the run. */
  get deadline(): number {
    const applies = this.isLive || this.phase === 'draining';
    return applies ? this.begun.at - this.timers.headStart + (this.plan.max_ms ?? Infinity) : Infinity;
  }

  /** Gives the time at which the run next needs to be told the time, or infinity if it never does. */
  get nextDue(): number {
    return this.ending ? Infinity : Math.min(this.timers.nextDue ?? Infinity, this.deadline);
  }

  /** Whether the engine yielded with decisions left to make. */
  get hasYielded(): boolean {
    return (this.phase === 'running' || this.phase === 'unwinding') && this.agenda.first !== undefined;
  }

  /** Whether nothing is left but approvals and outside events. */
  get isWaiting(): boolean {
    return this.phase === 'running' && this.busy === 0 && this.agenda.first === undefined;
  }

  /** Whether the run will do nothing more until it is told something. */
  get isHeld(): boolean {
    return (
      this.isWaiting ||
      (this.phase === 'queued' && this.accepted) ||
      (this.phase === 'paused' && this.calling.size === 0)
    );
  }

  /** Whether the run has failed or halted, or is about to, and has a flow to start for that. */
  get owesFailureRun(): boolean {
    return this.start.on_failure !== undefined && (this.stop?.status === 'failed' || this.stop?.status === 'halted');
  }

  /** Whether the run is stopping in a way that undoes its steps. */
  get isUndone(): boolean {
    return this.stop !== undefined && (this.stop.status !== 'halted' || this.stop.reason === 'max_ms');
  }

  /** Lists the steps that may be in effect although the run does not count them as done. */
  get leftStanding(): string[] {
    if (this.over?.ending.status !== 'completed' || this.unsure.size === 0) return this.uncompensated;
    return [...new Set([...this.uncompensated, ...this.unsure])];
  }

  get identity(): Identity {
    const { id, scheduled_at, at } = this.start;
    // A run that no schedule started was due when it was asked for.
    return { id, started_at: this.begun.at, scheduled_at: scheduled_at ?? at };
  }

  get pipelineOutputs(): JsonObject | undefined {
    return this.pipeline && { payload: this.pipeline.payload, results: this.pipeline.results };
  }

  lane(id: number): Lane {
    const lane = this.lanes.get(id);
    if (!lane) throw new Error(`Run ${this.start.id} has no open lane ${id}.`);
    return lane;
  }

  execution<Kind extends Execution>(key: string, kind: abstract new (...args: never[]) => Kind): Kind {
    const execution = this.open.get(key);
    if (!(execution instanceof kind)) throw new Error(`Run ${this.start.id} has no open ${kind.name} ${key}.`);
    return execution;
  }

  /** Gives the key of the node's next execution. */
  nextKey(id: string): string {
    const starts = this.starts.get(id);
    return starts ? `${id}#${starts + 1}` : id;
  }

  /** Gives the key that follows from an execution's place. It outlasts attempts, restarts and a restored backup. */
  idempotencyKey(execution: Execution): string {
    const { keyed_by_order } = this.start;
    const seed = this.start.key_seed ?? this.start.seed;
    if (keyed_by_order) return `${seed}:${execution.key}`;
    // A service that honours keys would answer every sample with the first. A monitor's attempts are its samples.
    if (execution instanceof Call && execution.role === 'monitor')
      return `${seed}.${placeOf(execution)}:${execution.attempt}`;
    // A notice shares the place of its approval, which is its lane's current execution.
    const isNotice = execution.node.type === 'approval';
    return isNotice ? `${seed}.${placeOf(execution.lane.current!)}:notify` : `${seed}.${placeOf(execution)}`;
  }
}
