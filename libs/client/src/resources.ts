import type { LoopProgress, RunStatus, RunView, StepView } from '#libs/engine';
import type { Json, JsonObject } from '#libs/json';
import type { Diagnostic, HandlerDeclaration, Plan } from '#libs/flow';
import type { PageOptions, StepDetail } from '#libs/history';
import type { NumberedEvent } from '#libs/runtime';

/** Each role may do all that the one before it may. */
export type Role = 'read' | 'run' | 'admin';

export interface Identity {
  organisation: string;
  /** The key's name. */
  name: string;
  role: Role;
}

export interface FlowSummary {
  name: string;
  version: number;
  description: string | null;
  archived: boolean;
  committed_at: string;
  committed_by: string;
  /** What starts it besides a call. */
  triggers: ('schedule' | 'webhook' | 'kafka')[];
}

export interface Flow extends FlowSummary {
  /** As it was written, comments and all. */
  source: string;
  /** The JSON Schema of its inputs. */
  inputs_schema: JsonObject;
  /** The outcomes that a `subflow` node for it has besides `success` and `failure`. */
  outcomes: string[];
}

export type FlowVersion = Pick<FlowSummary, 'version' | 'committed_at' | 'committed_by'>;

export interface Validation {
  ok: boolean;
  diagnostics: Diagnostic[];
  estimate: number;
  worst_case_steps?: number;
}

/** A source that is the same as the latest version's makes no new one. */
export type Commit = Validation & { name: string; version: number; changed: boolean };

export interface ExpressionQuery {
  expression: string;
  /** Evaluates it against this run: as it is now, at one execution, or after one event. */
  run_id?: string;
  key?: string;
  /** With `key`: as that execution saw things, rather than as it left them. */
  at_start?: boolean;
  revision?: number;
}

export interface ExpressionVerdict {
  ok: boolean;
  diagnostics: (Diagnostic & { offset?: number; length?: number })[];
  value?: Json;
}

/** A name that an expression at some node may read, such as `steps.fetch.output` or `loop.item`. */
export interface Variable {
  path: string;
  description: string;
}

export interface StartRequest {
  inputs?: unknown;
  /** Default: the latest. */
  version?: number;
  breakpoints?: string[];
  /** With an id that exists, that run is given instead. */
  id?: string;
}

export interface RetryRequest {
  /** Of the flow. Default: the one that the run had. */
  version?: number | 'latest';
  from?: string;
  keep?: string[];
  breakpoints?: string[];
  id?: string;
}

export interface RunQuery extends PageOptions {
  flow?: string;
  status?: RunStatus;
  parent?: string;
  children?: boolean;
  /** ISO 8601. */
  since?: string;
  until?: string;
}

/** What a run was started on. */
export interface RunSource {
  plan: Plan;
  inputs: JsonObject;
  breakpoints: string[];
  /** The text of that version, if the flow is one of the server's. It has the nodes' positions. */
  source: string | null;
}

/** In a list, a value over 100,000 characters is cut to text. */
export type ListedStep = StepView & { truncated?: true };

export type Step = StepDetail;

export type ListedEvent = NumberedEvent & { truncated?: true };

export type Search = { from?: number; backwards?: boolean } & (
  { failure: true } | { node: string } | { expression: string } | { within: string; index: number }
);

export interface Audit {
  run: Pick<
    RunView,
    'id' | 'flow' | 'version' | 'status' | 'halted_reason' | 'halted_at' | 'usage' | 'started_at' | 'ended_at'
  >;
  items: (Pick<
    StepView,
    'key' | 'node' | 'status' | 'outcome' | 'attempts' | 'iteration' | 'edge_taken' | 'started_at' | 'ended_at'
  > & { billed?: number })[];
  next_cursor: string | null;
}

export interface Approval {
  run_id: string;
  flow: string;
  key: string;
  prompt: string;
  since: string;
  payload_schema: JsonObject | null;
}

export interface Answer {
  key: string;
  decision: 'approved' | 'rejected';
  payload?: unknown;
}

/** Server-sent events, whose `id` is the revision that they bring the reader up to. */
export type LiveEvent =
  /** One of the run's own events. */
  | { event: 'event'; data: ListedEvent }
  /** Where the run stands, at most a few times a second. Each loop's `text` is such as "iteration 3 of 12". */
  | { event: 'progress'; data: { revision: number; status: RunStatus; loops: (LoopProgress & { text: string })[] } }
  /** The last. */
  | { event: 'end'; data: RunView };

export interface Credits {
  /** Null is no limit. */
  balance: number | null;
  reserved: number;
  spent: number;
}

export interface Organisation {
  name: string;
  credits: Credits;
  max_active_runs: number | null;
}

export interface OrganisationSettings {
  balance?: number | null;
  add_credits?: number;
  max_active_runs?: number | null;
}

export interface ApiKey {
  id: string;
  name: string;
  role: Role;
  created_at: string;
}

export type HandlerList = Record<string, HandlerDeclaration>;

/** RFC 9457. */
export interface Problem {
  type: string;
  title: string;
  status: number;
  detail: string;
  code: string;
  diagnostics?: Diagnostic[];
}
