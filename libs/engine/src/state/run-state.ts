import type { JsonObject } from '#libs/expression';
import type { Payload, Plan } from '#libs/flow';
import type { Conclusion, Ending, EventOf, Stop } from '../events.js';
import type { Program } from '../program.js';
import type { Call, Execution } from './execution.js';
import { Frame, type Lane } from './frame.js';
import { Line } from './line.js';
import type { StepResult } from './step-result.js';
import { Timers } from './timers.js';
import { Variables } from './variables.js';

export type RunPhase = 'running' | 'draining' | 'unwinding' | 'ended';

export type ExecutionStatus = 'succeeded' | 'failed' | 'cancelled';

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
  /** How many events it is the fold of. */
  revision = 1;
  /** The latest time of any fact, so it never goes back. */
  now: number;
  owner: string | null;
  inboxRead = 0;
  phase: RunPhase = 'running';
  /** What the stream last said of `isWaiting`, for readers that do not fold it. */
  saidWaiting = false;
  stop: Stop | undefined = undefined;
  ending: Ending | undefined = undefined;

  readonly root: Frame;
  readonly lanes = new Map<number, Lane>();
  lanesMade = 1;
  readonly open = new Map<string, Execution>();
  /** The lanes that have something to decide. It is part of the fold, so a recovered run goes on in the same order. */
  readonly agenda = new Line<Lane>();
  readonly timers = new Timers();
  /** How many open executions will get on without an answer from outside. */
  busy = 0;
  /** The open approvals, event waits and subflows. */
  readonly asking = new Set<Execution>();

  readonly queued = new Line<Call>();
  /** Attempts that were in flight at two unclean exits, which run one at a time. */
  readonly suspects = new Line<Call>();
  readonly calling = new Set<Call>();

  /** Executions so far, by node. */
  readonly starts = new Map<string, number>();
  executions = 0;
  credits = 0;
  openIterations = 0;
  bytesHeld = 0;
  outcome = 'ok';
  lastStep: string | null = null;
  readonly uncompensated: string[] = [];
  readonly pipeline: PipelineState | undefined;

  constructor(
    readonly program: Program,
    readonly start: EventOf<'run_started'>,
    public observer: Observer = {},
  ) {
    this.plan = program.plan;
    this.now = start.at;
    this.owner = start.owner;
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
  }

  /** When `max_ms` runs out, while that can still halt it. */
  get deadline(): number {
    const applies = this.phase === 'running' || this.phase === 'draining';
    return applies ? this.start.at + (this.plan.max_ms ?? Infinity) : Infinity;
  }

  /** When it next needs to be told the time; infinite for never. */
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

  /** The key that the node's next execution gets. */
  nextKey(id: string): string {
    const starts = this.starts.get(id);
    return starts ? `${id}#${starts + 1}` : id;
  }

  /** The same across retries and restarts. */
  idempotencyKey(call: Pick<Call, 'key' | 'idempotencyKey'>): string {
    return call.idempotencyKey ?? `${this.start.seed}:${call.key}`;
  }
}
