import type { RunStatus } from '#libs/engine';

/** Read models are thrown away and made again when this changes, so they need no migrations. */
export const TABLES_VERSION = 7;

export interface RunRow {
  organisation: string;
  id: string;
  flow: string;
  version: number | null;
  /** A run that has not got past its gates, or never did, is in no list. Nor is one that is being pruned. */
  status: RunStatus | 'entering' | 'refused' | 'pruned';
  outcome: string | null;
  error_code: string | null;
  error_node: string | null;
  /** These two are null in place of 0, which keeps ordinary runs out of their indexes. */
  failed_items: 1 | null;
  uncompensated: 1 | null;
  /** The labels as JSON, if the run has any. */
  labels: string | null;
  parent_id: string | null;
  retry_of: string | null;
  /** What kind of program started it, such as `library`, if that said so. */
  started_by: string | null;
  started_at: number;
  ended_at: number | null;
  /** A digest of its concurrency key's value, unless that is empty. */
  concurrency_key: string | null;
  /** Where in the commit order it got past its gates, padded to sort. */
  begun_position: string | null;
  /** For a completed run: where in that order it completed, and the event that has its outputs. */
  completed_position: string | null;
  completed_revision: number | null;
  /** The last event that changed this row or was counted, so that one which is delivered again changes nothing. */
  revision: number;
  owner: string | null;
  /** When it next needs an owner: 0 for now, null for never unless a command comes. */
  due: number | null;
  /** What `due` would be if its inbox had all been read. */
  due_by_itself: number | null;
  /** When it went to sleep, if it is asleep with a timer. */
  slept_at: number | null;
  inbox_length: number;
  inbox_read: number;
}

export const UNLISTED: RunRow['status'][] = ['entering', 'refused', 'pruned'];

/** At revision 0, the row gives way to a new run that takes the id. */
export const PRUNED = { status: 'pruned', revision: 0 } as const;

export interface ApprovalRow {
  organisation: string;
  run_id: string;
  key: string;
  prompt: string;
  since: number;
  /** The revision at which it was asked, padded to sort. */
  turn: string;
}

/** A label's row repeats its run's start, so that one index gives a page of runs in order. */
export interface LabelRow {
  organisation: string;
  run_id: string;
  /** This is `NAME=VALUE`. */
  label: string;
  started_at: number;
}

export interface SkipRow {
  organisation: string;
  run_id: string;
  flow: string;
  key: string;
  at: number;
  scheduled_at: number | null;
  reason: string;
  message: string | null;
}

/** The executions of one node that ended in one hour, with one outcome, and took about as long as each other. */
export interface ExecutionCountRow {
  organisation: string;
  /** Hours since 1970. */
  hour: number;
  flow: string;
  /** This is 0 for a flow with no version. */
  version: number;
  node: string;
  outcome: string;
  /** A greater band holds longer durations. */
  band: number;
  count: number;
  failed: number;
  total_ms: number;
}

/** The root runs of one flow that started in one hour, and now stand alike. */
export interface RunCountRow extends Pick<ExecutionCountRow, 'organisation' | 'hour' | 'flow' | 'count'> {
  status: RunStatus;
  /** These two are empty in place of null, which a key cannot hold. */
  error_code: string;
  error_node: string;
}

/** What an open execution waits for. A `step` may be working, queued, or between two attempts. */
export type Awaited = 'approval' | 'event' | 'timer' | 'step';

/** An execution that is still going on. */
export interface OpenRow extends Pick<ExecutionCountRow, 'organisation' | 'flow' | 'node'> {
  /** A digest of its run and key. */
  id: string;
  run_id: string;
  started_at: number;
  /** This is null for a loop or a subflow, which waits only for what is in it. */
  awaits: Awaited | null;
}

export interface OpenCountRow extends Pick<ExecutionCountRow, 'organisation' | 'flow' | 'node' | 'count'> {
  awaits: Awaited;
}

/** An execution that ended with an error. */
export interface FailureRow extends Pick<ExecutionCountRow, 'organisation' | 'flow' | 'version' | 'node'> {
  /** A digest of `run_id`, which may be too long for a key. */
  run: string;
  revision: number;
  run_id: string;
  key: string;
  at: number;
  /** A digest that failures share if they differ only in the ids and numbers in their messages. */
  cause: string;
  code: string;
  message: string;
}

export interface Tables {
  runs: RunRow;
  run_labels: LabelRow;
  /** The approvals that wait for an answer. */
  approvals: ApprovalRow;
  skips: SkipRow;
  execution_counts: ExecutionCountRow;
  failures: FailureRow;
  open_executions: OpenRow;
  open_counts: OpenCountRow;
  run_counts: RunCountRow;
  /** Streams in which a wait may have ended at `ended`, and how far the waiters are known to have been told. */
  untold_waiters: { stream: string; ended: number; told: number };
  /** How far the tables reach into each source of events: the store, or one partition of a topic. */
  positions: { source: string; position: string };
  tables_version: { version: number };
}

/** Times are doubles, as they are in JavaScript. PostgreSQL would give a `bigint` as text, and refuse a fraction. */
type Column = 'text' | 'integer' | 'double precision';

/** Each table's primary key, then its columns. */
export const LAYOUT: {
  [Name in Exclude<keyof Tables, 'tables_version'>]: [string[], Record<keyof Tables[Name], Column>];
} = {
  runs: [
    ['organisation', 'id'],
    {
      organisation: 'text',
      id: 'text',
      flow: 'text',
      version: 'integer',
      status: 'text',
      outcome: 'text',
      error_code: 'text',
      error_node: 'text',
      failed_items: 'integer',
      uncompensated: 'integer',
      labels: 'text',
      parent_id: 'text',
      retry_of: 'text',
      started_by: 'text',
      started_at: 'double precision',
      ended_at: 'double precision',
      concurrency_key: 'text',
      begun_position: 'text',
      completed_position: 'text',
      completed_revision: 'integer',
      revision: 'integer',
      owner: 'text',
      due: 'double precision',
      due_by_itself: 'double precision',
      slept_at: 'double precision',
      inbox_length: 'integer',
      inbox_read: 'integer',
    },
  ],
  run_labels: [
    ['organisation', 'run_id', 'label'],
    { organisation: 'text', run_id: 'text', label: 'text', started_at: 'double precision' },
  ],
  approvals: [
    ['organisation', 'run_id', 'key'],
    { organisation: 'text', run_id: 'text', key: 'text', prompt: 'text', since: 'double precision', turn: 'text' },
  ],
  skips: [
    ['organisation', 'run_id'],
    {
      organisation: 'text',
      run_id: 'text',
      flow: 'text',
      key: 'text',
      at: 'double precision',
      scheduled_at: 'double precision',
      reason: 'text',
      message: 'text',
    },
  ],
  execution_counts: [
    ['organisation', 'hour', 'flow', 'version', 'node', 'outcome', 'band'],
    {
      organisation: 'text',
      hour: 'integer',
      flow: 'text',
      version: 'integer',
      node: 'text',
      outcome: 'text',
      band: 'integer',
      count: 'double precision',
      failed: 'double precision',
      total_ms: 'double precision',
    },
  ],
  failures: [
    ['organisation', 'run', 'revision'],
    {
      organisation: 'text',
      run: 'text',
      revision: 'integer',
      run_id: 'text',
      key: 'text',
      at: 'double precision',
      flow: 'text',
      version: 'integer',
      node: 'text',
      cause: 'text',
      code: 'text',
      message: 'text',
    },
  ],
  open_executions: [
    ['id'],
    {
      id: 'text',
      organisation: 'text',
      run_id: 'text',
      flow: 'text',
      node: 'text',
      started_at: 'double precision',
      awaits: 'text',
    },
  ],
  open_counts: [
    ['organisation', 'flow', 'node', 'awaits'],
    { organisation: 'text', flow: 'text', node: 'text', awaits: 'text', count: 'double precision' },
  ],
  run_counts: [
    ['organisation', 'hour', 'flow', 'status', 'error_code', 'error_node'],
    {
      organisation: 'text',
      hour: 'integer',
      flow: 'text',
      status: 'text',
      error_code: 'text',
      error_node: 'text',
      count: 'double precision',
    },
  ],
  untold_waiters: [['stream'], { stream: 'text', ended: 'integer', told: 'integer' }],
  positions: [['source'], { source: 'text', position: 'text' }],
};

/** Lists filter by these columns, which few runs have a value in. */
const TROUBLES = ['error_code', 'error_node', 'failed_items', 'uncompensated'];

/** Each index's table and columns, and the column that a row must have a value in to be in it. */
export const INDEXES: [name: string, table: keyof Tables, columns: string[], only?: string][] = [
  ['runs_by_start', 'runs', ['organisation', 'started_at', 'id']],
  ['runs_by_flow', 'runs', ['organisation', 'flow', 'started_at', 'id']],
  ['runs_by_status', 'runs', ['organisation', 'status', 'started_at', 'id']],
  ['runs_by_completion', 'runs', ['organisation', 'flow', 'completed_position'], 'completed_position'],
  ['runs_by_key', 'runs', ['organisation', 'flow', 'concurrency_key', 'completed_position'], 'completed_position'],
  ['runs_by_source', 'runs', ['organisation', 'retry_of'], 'retry_of'],
  ['runs_by_parent', 'runs', ['organisation', 'parent_id', 'started_at', 'id'], 'parent_id'],
  ['runs_by_due', 'runs', ['due'], 'due'],
  ['runs_by_sleep', 'runs', ['slept_at'], 'slept_at'],
  ...TROUBLES.map((column): (typeof INDEXES)[number] => [
    `runs_by_${column}`,
    'runs',
    ['organisation', column, 'started_at', 'id'],
    column,
  ]),
  ['runs_by_label', 'run_labels', ['organisation', 'label', 'started_at', 'run_id']],
  ['approvals_by_age', 'approvals', ['organisation', 'since', 'run_id', 'turn']],
  ['skips_by_flow', 'skips', ['organisation', 'flow', 'at', 'run_id']],
  ['open_by_node', 'open_executions', ['organisation', 'node', 'flow', 'awaits', 'started_at']],
  ['run_counts_by_status', 'run_counts', ['organisation', 'status']],
  ['counts_by_node', 'execution_counts', ['organisation', 'flow', 'version', 'node', 'hour']],
  ['failures_by_node', 'failures', ['organisation', 'flow', 'version', 'node', 'at', 'cause']],
];

export const POSTGRES_RUN_KEY = 'organisation, md5(id)';
/**
 * These stand in for `INDEXES`, and for the keys of `runs`, `run_labels` and `approvals`, in PostgreSQL. Its B-tree refuses an entry
 * of over 2,700 bytes, and a child's id or a step's key has no limit.
 */
export const POSTGRES_INDEXES: [table: keyof Tables, definition: string, unique?: 'UNIQUE'][] = [
  ['runs', `(${POSTGRES_RUN_KEY})`, 'UNIQUE'],
  ['runs', 'USING hash (id)'],
  ['runs', 'USING hash (parent_id) WHERE parent_id IS NOT NULL'],
  ['runs', '(organisation, started_at)'],
  ['runs', '(organisation, flow, started_at)'],
  ['runs', '(organisation, status, started_at)'],
  ['runs', '(organisation, flow, completed_position) WHERE completed_position IS NOT NULL'],
  ['runs', '(organisation, flow, concurrency_key, completed_position) WHERE completed_position IS NOT NULL'],
  ['runs', 'USING hash (retry_of) WHERE retry_of IS NOT NULL'],
  ['runs', '(due) WHERE due IS NOT NULL'],
  ['runs', '(slept_at) WHERE slept_at IS NOT NULL'],
  ...TROUBLES.map((column): ['runs', string] => [
    'runs',
    `(organisation, ${column}, started_at) WHERE ${column} IS NOT NULL`,
  ]),
  ['run_labels', 'USING hash (run_id)'],
  ['run_labels', '(organisation, label, started_at)'],
  ['approvals', 'USING hash (run_id)'],
  ['approvals', '(organisation, since)'],
  ['skips', '(organisation, flow, at)'],
  ['open_executions', '(organisation, node, flow, awaits, started_at)'],
  ['run_counts', '(organisation, status)'],
  ['execution_counts', '(organisation, flow, version, node, hour)'],
  ['failures', '(organisation, flow, version, node, at, cause)'],
];
