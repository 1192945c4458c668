import { withoutMarks, type RunEvent, type StepError } from '#libs/engine';
import { beginningOf } from '#libs/expression';
import { digest } from '#libs/runtime';
import type { Awaited, ExecutionCountRow, FailureRow, RunRow } from './tables.js';
import { storable, storedName } from './texts.js';

/** The start of an execution, or with an `outcome` its end. One that took no time has only an end. */
export interface ExecutionNote {
  revision: number;
  key: string;
  at: number;
  outcome: string | undefined;
  error: StepError | undefined;
  isInstant: boolean;
  awaits?: Awaited;
}

export type Start = Pick<ExecutionNote, 'at' | 'awaits'>;

export type CountedRun = Pick<RunRow, 'organisation' | 'id' | 'flow' | 'version'>;

/** Executions are counted by the hour in which they ended. */
export const HOUR_MS = 3_600_000;
/** Four bands to each doubling keep the durations of one band within a fifth of each other. */
const BANDS_PER_DOUBLING = 4;
const OUTCOME_MAX = 100;
const MESSAGE_MAX = 500;
/** Ids, amounts and times differ between failures that have one cause. A number of three digits may be a status. */
const WORDS = /[\w.:~#-]+/g;
const STATUS = /^[1-5]\d\d[.:]?$/;
const STATUS_WORDS = /\b(?:HTTP|status(?: code)?|answered(?: with)?):? $/i;

const AWAITED: Partial<Record<RunEvent['type'], Awaited>> = {
  step_started: 'step',
  undo_started: 'step',
  wait_started: 'timer',
  approval_requested: 'approval',
  event_wait_started: 'event',
};

export function executionNoteOf(event: RunEvent, at: number, revision: number): ExecutionNote | undefined {
  switch (event.type) {
    case 'step_started':
    case 'wait_started':
    case 'approval_requested':
    case 'event_wait_started':
    case 'subflow_started':
    case 'loop_opened':
    case 'undo_started':
    case 'notice_started': {
      const awaits = AWAITED[event.type];
      return { revision, key: event.key, at, outcome: undefined, error: undefined, isInstant: false, awaits };
    }
    case 'node_ended': {
      const outcome = event.cancelled ? 'cancelled' : (event.outcome ?? (event.error ? 'failure' : 'success'));
      return { revision, key: event.key, at, outcome, error: event.error, isInstant: false };
    }
    case 'node_ran': {
      const outcome = event.outcome ?? (event.error && 'failure');
      // A result that a retry reused was counted in the run that made it.
      if (outcome === undefined || event.reused) return undefined;
      return { revision, key: event.key, at, outcome, error: event.error, isInstant: true };
    }
    default:
      return undefined;
  }
}

/** Adds executions up in memory, so that a stretch of events writes a few rows however many steps it has. */
export class Tally {
  readonly counts: ExecutionCountRow[] = [];
  /** The rows of `counts`, by flow version and then by node. */
  readonly #flows = new Map<string, Map<string, ExecutionCountRow[]>>();

  /** Counts the ends among a run's notes. `open` has the starts that came before them, and is left with those still open. */
  add(run: CountedRun, notes: ExecutionNote[], open: Map<string, Start>): void {
    const { organisation } = run;
    const [flow, version] = [storedName(run.flow), run.version ?? 0];
    const name = `${organisation}/${version}/${flow}`;
    const nodes = this.#flows.get(name) ?? new Map<string, ExecutionCountRow[]>();
    this.#flows.set(name, nodes);
    for (const note of notes) {
      const { key, at, outcome: given, error } = note;
      if (given === undefined) {
        open.set(key, note);
        continue;
      }
      const ms = Math.max(0, Math.round(at - (open.get(key)?.at ?? at)));
      open.delete(key);
      const [node, outcome] = [nodeIn(key), storable(beginningOf(given, OUTCOME_MAX))];
      const hour = Math.floor(at / HOUR_MS);
      const band = ms === 0 ? 0 : 1 + Math.floor(Math.log2(ms) * BANDS_PER_DOUBLING);
      let rows = nodes.get(node);
      if (!rows) nodes.set(node, (rows = []));
      let row = rows.findLast((row) => row.band === band && row.hour === hour && row.outcome === outcome);
      if (!row) {
        row = { organisation, hour, flow, version, node, outcome, band, count: 0, failed: 0, total_ms: 0 };
        rows.push(row);
        this.counts.push(row);
      }
      row.count += 1;
      row.total_ms += ms;
      if (error) row.failed += 1;
    }
  }
}

export function failureOf(run: CountedRun, { revision, key, at }: ExecutionNote, error: StepError): FailureRow {
  const { organisation, id: run_id } = run;
  const [flow, version, node] = [storedName(run.flow), run.version ?? 0, nodeIn(key)];
  const [code, message] = [storedName(error.code), beginningOf(withoutMarks(storable(error.message)), MESSAGE_MAX)];
  const cause = digest(JSON.stringify([flow, version, node, code, shapeOf(message)]));
  const place = { organisation, run: digest(run_id), revision, run_id, key: storable(key) };
  return { ...place, at, flow, version, node, cause, code, message };
}

function shapeOf(message: string): string {
  return message.replace(WORDS, (word, index: number) =>
    !/\d/.test(word) || (STATUS.test(word) && STATUS_WORDS.test(message.slice(0, index))) ? word : '*',
  );
}

/** `charge#2` counts under `charge`, and its compensation apart from it, under `charge:undo`. */
export function nodeIn(key: string): string {
  return storedName(key.includes('#') ? key.replace(/#\d+/g, '') : key);
}
