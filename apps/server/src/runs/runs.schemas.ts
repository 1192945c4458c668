import { z } from 'zod';
import type { Failure, RunView, StepError, StepView } from '#libs/engine';
import type { RunSummary as Summary, StepDetail } from '#libs/history';
import {
  bigCount,
  boolean,
  fieldsOf,
  int,
  json,
  mapping,
  mark,
  message,
  number,
  opaque,
  reply,
  string,
  time,
} from '../schema/replies.js';
import { amount, request, text, whole } from '../schema/requests.js';
import { wire } from '../schema/wire.js';
import { WAIT_SECONDS_MAX } from './waiting.js';

const ID_MAX = 10_000;

export const runId = text("The run's id.", { max: ID_MAX });
export const stepKey = text("An execution's key, such as `apply#2`.", { max: ID_MAX });
export const at = whole('Gives the run as it was after this many events.', 1).optional();
export const after = whole('Gives only what follows this revision.').optional();
export const wait = amount(
  `Seconds to wait for the run to end. More than ${WAIT_SECONDS_MAX} counts as that.`,
).optional();

export const RunRequest = request({ id: runId }, 'RunRequest');

export const runStatus = wire(
  z.enum(['queued', 'running', 'waiting', 'paused', 'completed', 'failed', 'halted', 'cancelled']),
  { ts: 'engine.RunStatus' },
);
export const stepStatus = z.enum(['running', 'waiting', 'succeeded', 'failed', 'cancelled']);

const stepError = fieldsOf<StepError>()({ code: string, message: string });
const failure = fieldsOf<Failure>()({
  ...stepError,
  node: string.nullable(),
  key: string.nullable(),
  failed_iterations: int.array().optional(),
});

const common = {
  id: string,
  flow: string,
  version: int.nullable(),
  labels: opaque<Record<string, string>>('Record<string, string>'),
  status: runStatus,
  outcome: string.nullable(),
  retry_of: string.nullable(),
  retried_by: string.nullable(),
  started_at: time,
  ended_at: time.nullable(),
};

export const RunSummary = reply(
  'RunSummary',
  fieldsOf<Summary>()({
    ...common,
    error_code: string.nullable(),
    error_node: string.nullable(),
    failed_items: boolean,
    uncompensated: boolean,
    parent_id: string.nullable(),
  }),
  { ts: 'history.RunSummary' },
);

const Waiting = message('Waiting', {
  key: string,
  node: string,
  prompt: string.describe('Only an approval has a prompt.').optional(),
  deadline: time.describe('An approval with a timeout expires then.').optional(),
  approvers: string.array().describe('Only these keys may answer the approval.').optional(),
  event: string.describe('Only a `wait_event` has an event and a correlation.').optional(),
  correlation: string.optional(),
  handler: string.describe('A step waits for a worker that has this handler.').optional(),
});

const usage = fieldsOf<RunView['usage']>()({
  node_executions: int,
  credits: number,
  billed: opaque<Record<string, number>>('Record<string, number>').optional(),
});

export const Run = reply(
  'Run',
  fieldsOf<Omit<RunView, 'steps'>>()({
    ...common,
    paused_before: string.nullable(),
    breakpoints: string.array(),
    stopping: boolean,
    outputs: mapping.nullable(),
    vars: mapping,
    error: message('Failure', failure).nullable(),
    halted_reason: wire(string, { ts: 'engine.HaltReason' }).nullable(),
    halted_at: string.nullable(),
    usage: message('Usage', usage),
    waiting: Waiting.array(),
    uncompensated: string.array(),
    waits_again: string.array(),
    parent: message('Parent', { id: string, key: string }).nullable(),
    scheduled_at: time.nullable(),
    revision: int,
  }),
  { ts: 'engine.RunView' },
);

const step = fieldsOf<StepView>()({
  key: string,
  node: string,
  type: string,
  status: stepStatus,
  outcome: string.nullable(),
  output: json,
  error: message('Failure', stepError).nullable(),
  attempts: int,
  iteration_path: int.array(),
  within: string.nullable(),
  reused: boolean,
  started_at: time,
  ended_at: time.nullable(),
  started_revision: int,
  ended_revision: int.nullable(),
  queued_for: string.optional(),
  queued_ms: bigCount.optional(),
  work_started_at: time.optional(),
  child: string.optional(),
  iteration: int.optional(),
  edge_taken: wire(z.unknown(), { ts: "engine.StepView['edge_taken']" }).optional(),
});

export const ListedStep = reply(
  'ListedStep',
  { ...step, truncated: mark },
  {
    proto: 'Step',
    ts: 'engine.StepView & { truncated?: true }',
    note: 'A list cuts a value over 100,000 characters to text.',
  },
);

export const Step = reply(
  'Step',
  fieldsOf<StepDetail>()({
    ...step,
    params: mapping.nullable(),
    attempt_log: opaque<object>().array(),
    checkpoint: json.optional(),
  }),
  { ts: 'history.StepDetail' },
);

export const Event = reply(
  'Event',
  { revision: int, type: string, version: int, truncated: mark },
  { whole: true, ts: 'runtime.NumberedEvent & { truncated?: true }', note: 'Each type of event has further fields.' },
);
