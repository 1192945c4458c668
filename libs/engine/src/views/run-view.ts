import type { JsonObject } from '#libs/json';
import type { Failure, HaltReason, WaitingEntry } from '../events.js';
import { Activation } from '../state/activation.js';
import { Subflow } from '../state/execution-kinds.js';
import type { RunState } from '../state/run-state.js';
import { timeOf } from './time.js';
import type { StepView } from './trace.js';
import { waitingOf } from './waiting.js';

export type RunStatus = 'queued' | 'running' | 'waiting' | 'paused' | 'completed' | 'failed' | 'halted' | 'cancelled';

/** A run, as every interface shows it. */
export interface RunView {
  id: string;
  flow: string;
  /** A run on a server has its flow's version. */
  version: number | null;
  labels: Record<string, string>;
  status: RunStatus;
  /** A breakpoint or a single step has paused the run before this node. */
  paused_before: string | null;
  /** The run pauses before these nodes. */
  breakpoints: string[];
  /** The run starts no more nodes, and is finishing or undoing what it began. */
  stopping: boolean;
  outcome: string | null;
  outputs: JsonObject | null;
  vars: JsonObject;
  error: Failure | null;
  halted_reason: HaltReason | null;
  halted_at: string | null;
  usage: { node_executions: number; credits: number; billed?: Record<string, number> };
  waiting: WaitingEntry[];
  /** The steps with these keys were to be undone, and their effects stand or may stand. */
  uncompensated: string[];
  retry_of: string | null;
  /** This is the next run in the chain of retries. The run's own events do not say, so the runtime fills it in. */
  retried_by: string | null;
  /** A retry does not reuse these events and approvals, because a step after them was undone. */
  waits_again: string[];
  parent: { id: string; key: string } | null;
  started_at: string;
  scheduled_at: string | null;
  ended_at: string | null;
  /** The run has so many events. */
  revision: number;
  steps?: StepView[];
}

/** How far an open activation has got. `total` is unknown for `while` and `until`. */
export interface LoopProgress {
  key: string;
  node: string;
  started: number;
  done: number;
  failed: number;
  total: number | null;
}

export function statusOf(state: RunState): RunStatus {
  const { ending, phase } = state;
  if (ending) return ending.status === 'refused' ? 'cancelled' : ending.status;
  if (phase === 'queued' || phase === 'paused') return phase;
  return state.isWaiting ? 'waiting' : 'running';
}

/** The view's values, except `waiting`, are shared with the state, so they must not be changed. */
export function viewOf(state: RunState, waitingMax = Infinity): RunView {
  const { start, ending, pipeline } = state;
  const completed = ending?.status === 'completed' ? ending : undefined;
  const halted = ending?.status === 'halted' ? ending : undefined;
  return {
    id: start.id,
    flow: start.flow,
    version: start.version ?? null,
    labels: start.labels ?? {},
    status: statusOf(state),
    paused_before: state.pause?.before ?? null,
    breakpoints: state.breakpoints ?? [],
    stopping: !ending && (state.stop ?? state.over) !== undefined,
    outcome: completed?.outcome ?? null,
    outputs: completed?.outputs ?? (halted && state.pipelineOutputs) ?? null,
    vars: state.root.vars.toJson(),
    error: ending?.status === 'failed' ? ending.error : null,
    halted_reason: halted?.reason ?? null,
    halted_at: halted ? state.lastStep : null,
    usage: { node_executions: state.executions, credits: state.credits, ...(pipeline && { billed: pipeline.billed }) },
    waiting: waitingOf(state, waitingMax),
    uncompensated: state.leftStanding,
    retry_of: start.retry_of ?? null,
    retried_by: null,
    waits_again: start.waits_again ?? [],
    parent: start.parent ? { id: start.parent.id, key: start.parent.key } : null,
    started_at: timeOf(state.begun.at),
    scheduled_at: start.scheduled_at === undefined ? null : timeOf(start.scheduled_at),
    ended_at: ending ? timeOf(state.over!.at) : null,
    revision: state.revision,
  };
}

/** Gives the id of the child run that an open subflow execution started. */
export function childOf(state: RunState, key: string): string | undefined {
  const execution = state.open.get(key);
  return execution instanceof Subflow ? execution.started.child : undefined;
}

/** Lists the oldest open activations, at most `most` of them, so the outermost come first. */
export function progressOf(state: RunState, most: number): LoopProgress[] {
  const loops: LoopProgress[] = [];
  for (const execution of state.open.values()) {
    if (!(execution instanceof Activation)) continue;
    const { key, node, open } = execution;
    const { started, failed, total } = execution.iterated;
    if (loops.push({ key, node: node.id, started, done: started - open.size, failed, total }) === most) break;
  }
  return loops;
}
