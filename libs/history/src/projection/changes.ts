import { isFact, type Ending, type EventOf, type RunEvent } from '#libs/engine';
import type { PositionedBatch } from '#libs/event-store';
import { digest, eventsOf, marksOf, parseStream, type Skipped } from '#libs/runtime';
import { executionNoteOf, type ExecutionNote } from './executions.js';
import type { ApprovalRow, RunRow, SkipRow, Tables } from './tables.js';
import { storable, storedName } from './texts.js';

/** What one event does to its run's row and approvals. */
interface Note {
  revision: number;
  row?: Partial<RunRow>;
  /** Only a run's first completion counts: the next run at its gate may complete before this one has settled and ended. */
  completion?: Partial<RunRow>;
  asked?: Pick<ApprovalRow, 'key' | 'prompt' | 'since' | 'turn'>;
  answered?: string;
}

export interface RunChange {
  organisation: string;
  id: string;
  notes: Note[];
  executions: ExecutionNote[];
  inboxLength: number;
}

const POSITION_DIGITS = 24;
/** Only an execution that ended in one of these ways can have been an approval. */
const ANSWERS = new Set(['approved', 'rejected', 'expired']);

/** What a stretch of events means for the read models. It needs no run's state, so it can begin anywhere. */
export class Changes {
  readonly runs = new Map<string, RunChange>();
  readonly skips: SkipRow[] = [];
  readonly untold = new Map<string, Tables['untold_waiters']>();
  /** The position of the last batch that changed a row for good. No checkpoint trims such a batch. */
  lasting: string | undefined;

  add(batch: PositionedBatch): void {
    const { kind, organisation, name } = parseStream(batch.stream);
    if (kind === 'run') this.#addRun(organisation, name, batch);
    else if (kind === 'inbox') this.#changeOf(organisation, name).inboxLength = batch.after + batch.events.length;
    else if (kind === 'gate' || kind === 'event') this.#addWaitingRoom(organisation, batch);
    if (kind === 'run' || kind === 'inbox') this.lasting = batch.position;
  }

  #addRun(organisation: string, id: string, batch: PositionedBatch): void {
    let revision = batch.after;
    let at = 0;
    let change: RunChange | undefined;
    for (const event of eventsOf(batch) as RunEvent[]) {
      revision += 1;
      if (isFact(event)) at = event.at;
      const note = noteOf(event, at, batch.position, revision);
      const execution = executionNoteOf(event, at, revision);
      if (!note && !execution) continue;
      change ??= this.#changeOf(organisation, id);
      if (note) change.notes.push({ revision, ...note });
      if (execution) change.executions.push(execution);
    }
  }

  #addWaitingRoom(organisation: string, batch: PositionedBatch): void {
    const { stream, after } = batch;
    for (const [index, event] of eventsOf(batch).entries()) {
      if (event.type === 'run_skipped') {
        const { run, flow, key, at, scheduled_at = null, reason = 'skipped', message } = event as Skipped;
        const texts = { flow: storable(flow), key: storable(key), message: message ? storable(message) : null };
        this.skips.push({ organisation, run_id: run, at, scheduled_at, reason, ...texts });
        this.lasting = batch.position;
      }
      const marks = marksOf(event, after + index + 1);
      if (!marks) continue;
      const { ended = 0, told = 0 } = this.untold.get(stream) ?? {};
      this.untold.set(stream, { stream, ended: Math.max(ended, marks.ended), told: Math.max(told, marks.told) });
    }
  }

  #changeOf(organisation: string, id: string): RunChange {
    const key = `${organisation}/${id}`;
    const change = this.runs.get(key) ?? { organisation, id, notes: [], executions: [], inboxLength: 0 };
    this.runs.set(key, change);
    return change;
  }
}

function noteOf(event: RunEvent, at: number, position: string, revision: number): Omit<Note, 'revision'> | undefined {
  switch (event.type) {
    case 'node_ended':
      if (event.error && event.key.endsWith(':undo')) return { row: { uncompensated: 1 } };
      return event.cancelled || ANSWERS.has(event.outcome!) ? { answered: event.key } : undefined;
    case 'iteration_ended':
      return event.status === 'failed' ? { row: { failed_items: 1 } } : undefined;
    case 'approval_requested':
      return { asked: { key: event.key, prompt: storable(event.prompt), since: at, turn: sortable(String(revision)) } };
    case 'run_started':
      return { row: { ...rowOf(event), begun_position: event.gates ? null : sortable(position) } };
    case 'run_queued':
      return { row: { status: 'queued' } };
    case 'run_admitted':
      return { row: { status: 'running', started_at: at, begun_position: sortable(position) } };
    case 'run_waiting':
      return { row: { status: 'waiting' } };
    case 'run_paused':
      return { row: { status: 'paused' } };
    case 'run_woken':
    case 'run_resumed':
      return { row: { status: 'running' } };
    case 'run_draining':
    case 'run_unwinding':
      return { row: { status: event.stop.status === 'refused' ? 'refused' : 'running' } };
    case 'run_claimed':
      return { row: { owner: event.owner, due_by_itself: 0, slept_at: null } };
    case 'run_released': {
      const due_by_itself = event.sleep ? (event.sleep.due ?? null) : 0;
      return { row: { owner: null, due_by_itself, slept_at: due_by_itself ? event.at : null } };
    }
    // The next run at its gate may begin before this one has settled, and must find its outputs.
    case 'run_settling':
      return { completion: completionOf(event.ending, position, revision) };
    case 'run_ended': {
      const row: Partial<RunRow> = { ...endOf(event.ending, at), ...(event.uncompensated && { uncompensated: 1 }) };
      return { row, completion: completionOf(event.ending, position, revision) };
    }
    default:
      return 'inbox' in event ? { row: { inbox_read: event.inbox } } : undefined;
  }
}

function rowOf({
  flow,
  version,
  parent,
  retry_of,
  gates,
  owner,
  at,
  started_by,
  labels = {},
}: EventOf<'run_started'> & { started_by?: string }): Omit<
  RunRow,
  'organisation' | 'id' | 'revision' | 'due' | 'begun_position'
> {
  return {
    flow: storable(flow),
    version: version ?? null,
    status: gates ? 'entering' : 'running',
    outcome: null,
    error_code: null,
    error_node: null,
    failed_items: null,
    uncompensated: null,
    labels: Object.keys(labels).length === 0 ? null : JSON.stringify(labels),
    parent_id: parent?.id ?? null,
    retry_of: retry_of ?? null,
    started_by: started_by ?? null,
    started_at: at,
    ended_at: null,
    concurrency_key: storedKey(gates?.key?.value ?? ''),
    completed_position: null,
    completed_revision: null,
    owner,
    due_by_itself: 0,
    slept_at: null,
    inbox_length: 0,
    inbox_read: 0,
  };
}

function endOf(ending: Ending, ended_at: number): Partial<RunRow> {
  const outcome = ending.status === 'completed' ? storable(ending.outcome) : null;
  const { code: error_code = null, node = null } = ending.status === 'failed' ? ending.error : {};
  const error_node = node && storedName(node);
  return { status: ending.status, outcome, error_code, error_node, ended_at, owner: null, due_by_itself: null };
}

function completionOf({ status }: Ending, position: string, completed_revision: number): Partial<RunRow> {
  return status === 'completed' ? { completed_position: sortable(position), completed_revision } : {};
}

function sortable(position: string): string {
  return position.padStart(POSITION_DIGITS, '0');
}

/** A key has no limit, and an index does. */
export function storedKey(key: string): string | null {
  return key === '' ? null : digest(key);
}
