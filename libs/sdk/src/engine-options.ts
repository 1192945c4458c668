import type { Inspect, LogLevel, RunLimits } from '#libs/engine';
import type { EventStore } from '#libs/event-store';
import type { Handlers } from '#libs/handlers';
import type { JsonObject } from '#libs/json';
import type { StepProgress } from '#libs/runtime';
import type { FlowSource } from './flow-loader.js';

export interface EngineOptions {
  /** The folder that holds the runs. Default `.eddy`. It is made when the first thing is stored. */
  data?: string;
  /** Keeps everything in memory instead, so nothing outlives the engine. */
  memory?: boolean;
  /** @internal A cluster's store, for the command to read runs from. The engine closes it. */
  store?: EventStore;
  /** Whether to carry on the folder's unfinished runs that a library started. Default true. */
  recover?: boolean;
  /** @internal The command's runs are carried on only when somebody asks. */
  startedBy?: 'library' | 'command';
  /** @internal The command's runs store its flags. */
  flags?: JsonObject;
  handlers?: Handlers;
  /** Subflows by name. A flow in a file also finds those in files beside it. */
  flows?: Record<string, FlowSource>;
  /** The environment variables that `env()` may read. */
  allowEnv?: string[];
  /** The folders that `file()` may read. */
  allowRead?: string[];
  /** Where `secret()` and `env()` look. Default `process.env`. */
  environment?: Record<string, string | undefined>;
  /** Ceilings on one run: 250,000 open iterations and 1 GiB held, or half the heap if that is less. */
  limits?: Partial<Pick<RunLimits, 'open_iterations' | 'bytes_held'>>;
  /** XState's `inspect`. It is told of each run's statecharts: the run's own, its loops', and its ownership. */
  inspect?: Inspect;
  /** Takes the lines of the `log` handler and of `ctx.log`. Default: standard error. */
  log?: (line: string, level: LogLevel) => void;
  /** Takes what steps give to `ctx.progress`, in order. A step in a child run reports as part of its root. */
  onProgress?: (progress: StepProgress) => void;
  /** Told when a run that nobody awaits cannot go on, as when the disk is full. Default: a process warning. */
  onError?: (error: Error, runId: string) => void;
  /** Told when the machine's clock jumps, or the folder cannot be read for recovery. Default: a process warning. */
  onWarning?: (message: string) => void;
}

export interface FollowOptions {
  /** Adds `steps` to the run. */
  steps?: boolean;
  /** Called once the run is stored and under way. */
  onStart?: (runId: string) => void;
}

export interface StartOptions {
  inputs?: unknown;
  /** Lists find the run by these, and by the flow's own labels. */
  labels?: Record<string, string>;
  /** The run pauses before each of these nodes, until `resume`. */
  breakpoints?: string[];
  /** With an id that exists, that run is carried on instead. */
  runId?: string;
}

export interface AnswerOptions extends FollowOptions {
  payload?: unknown;
  /** Who decided. Default: the user of this process. */
  by?: string;
  /** The person for whom `by` decided. */
  onBehalfOf?: string;
}

export interface RetryOptions extends FollowOptions {
  /** A fixed flow. Default: the version that the run had. */
  flow?: FlowSource;
  runId?: string;
  /** The key of an execution: nothing that started at or after it is reused. */
  from?: string;
  /** The keys of events and approvals to reuse although a step after them was undone. */
  keep?: string[];
  /** The retry pauses before each of these nodes, unless it only reuses the node's result. */
  breakpoints?: string[];
  /** Refuses a run that has a retry, with `retried`, in place of going on from the newest in its chain. */
  unlessRetried?: boolean;
}

export interface EmitOptions {
  correlation: string | number;
  data?: unknown;
  /** A repeat of this id, name and correlation is ignored. */
  id?: string;
}
