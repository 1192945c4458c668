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
  /** Of the flow, on a server. */
  version: number | null;
  status: RunStatus;
  /** The node that a breakpoint or a step has paused it before. */
  paused_before: string | null;
  outcome: string | null;
  outputs: JsonObject | null;
  vars: JsonObject;
  error: Failure | null;
  halted_reason: HaltReason | null;
  halted_at: string | null;
  usage: { node_executions: number; credits: number; billed?: Record<string, number> };
  waiting: WaitingEntry[];
  /** The keys of the steps that were to be undone, and whose effects stand or may stand. */
  uncompensated: string[];
  retry_of: string | null;
  /** The next run in its chain of retries. Its own events do not say, so the runtime fills this in. */
  retried_by: string | null;
  /** For a retry: the events and approvals that it does not reuse, because a step after them was undone. */
  waits_again: string[];
  parent: { id: string; key: string } | null;
  started_at: string;
  scheduled_at: string | null;
  ended_at: string | null;
  /** How many events it has. */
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

/** Its values, but for `waiting`, are shared with the state, so they must not be changed. */
export function viewOf(state: RunState, waitingMax = Infinity): RunView {
  const { start, ending, pipeline } = state;
  const completed = ending?.status === 'completed' ? ending : undefined;
  const halted = ending?.status === 'halted' ? ending : undefined;
  return {
    id: start.id,
    flow: start.flow,
    version: start.version ?? null,
    status: statusOf(state),
    paused_before: state.pause?.before ?? null,
    outcome: completed?.outcome ?? null,
    outputs: completed?.outputs ?? (halted && state.pipelineOutputs) ?? null,
    vars: state.root.vars.toJson(),
    error: ending?.status === 'failed' ? ending.error : null,
    halted_reason: halted?.reason ?? null,
    halted_at: halted ? state.lastStep : null,
    usage: { node_executions: state.executions, credits: state.credits, ...(pipeline && { billed: pipeline.billed }) },
    waiting: waitingOf(state, waitingMax),
    uncompensated: state.uncompensated,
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

/** The id of the child run that an open subflow execution started. */
export function childOf(state: RunState, key: string): string | undefined {
  const execution = state.open.get(key);
  return execution instanceof Subflow ? execution.started.child : undefined;
}

/** The oldest open activations, at most `most` of them, so the outermost come first. */
export function progressOf(state: RunState, most: number): LoopProgress[] {
  const loops: LoopProgress[] = [];
  for (const execution of state.open.values()) {
    if (!(execution instanceof Activation)) continue;
    const { key, node, started, open, failed, count, limit } = execution;
    const total = count === undefined ? null : limit;
    if (loops.push({ key, node: node.id, started, done: started - open.size, failed: failed.length, total }) === most)
      break;
  }
  return loops;
}
