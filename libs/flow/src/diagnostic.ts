import { nearest } from '#libs/expression';
import { quote, type JsonPath } from '#libs/json';

const WARNING_CODES = [
  'cycle',
  'budget_near',
  'write_conflict',
  'implicit_break',
  'monitor_wins',
  'not_yet_run',
  'missing_join',
] as const;

const ERROR_CODES = [
  'syntax',
  'schema',
  'no_start',
  'multiple_starts',
  'duplicate_id',
  'unknown_node',
  'unknown_outcome',
  'unknown_handler',
  'unknown_flow',
  'unreachable',
  'unwired_outcome',
  'bad_expression',
  'banned_helper',
  'loop_pairing',
  'edge_to_own_head',
  'region_conflict',
  'non_local_return',
  'end_in_body',
  'no_return',
  'empty_body',
  'unsafe_break',
  'out_of_scope',
  'unknown_field',
  'fork_pairing',
  'concurrent_loop_entry',
  'budget_exceeded',
  'invalid_input',
  'unbounded_cycle',
  'type_mismatch',
  'max_steps_exceeded',
] as const;

export const DIAGNOSTIC_CODES = [...ERROR_CODES, ...WARNING_CODES] as const;

export type DiagnosticCode = (typeof DIAGNOSTIC_CODES)[number];

export interface Diagnostic {
  severity: 'error' | 'warning';
  /** This library uses only `DIAGNOSTIC_CODES`. Refusals elsewhere have the same shape and other codes. */
  code: string;
  node: string | null;
  message: string;
  /** Lines and columns count from 1. They are null when the source is not text. */
  line: number | null;
  column: number | null;
  /** The excerpt is the source line with a caret under it. */
  excerpt?: string;
  file?: string;
}

export interface Place {
  line: number;
  column: number;
  excerpt: string;
}

/**
 * Finds the place of the key at a path, or of the nearest key above it. `within` moves the caret into the key's value.
 */
export type Locate = (path: JsonPath, within?: number) => Place | undefined;

/** A spot says where a problem is. Graph vertices, edges and expression sites all have this shape. */
export interface Spot {
  node: string | null;
  path: JsonPath;
  within?: number;
}

export const WHOLE_FLOW: Spot = { node: null, path: [] };

/** Each suggestion reads every candidate, so a flow with thousands of wrong names gets only the first few. */
const SUGGESTIONS_MAX = 50;
/** One file reports at most this many errors, and as many warnings. */
const DIAGNOSTICS_MAX = 1000;
const LISTED_MAX = 20;

/** Gathers the problems of one file. */
export class Report {
  readonly diagnostics: Diagnostic[] = [];
  hasErrors = false;
  private suggestions = 0;
  /** The counts include the diagnostics that were dropped past the limit. */
  readonly counts = { error: 0, warning: 0 };

  /** A nested flow is checked as a graph, and this puts each problem back in its author's terms. */
  restate = (spot: Spot, message: string): [Spot, string] => [spot, message];

  constructor(
    private readonly locate?: Locate,
    private readonly file?: string,
    /** A server has stored this text, so it passed the checks of its day. */
    private readonly isStored = false,
  ) {}

  /** A full report takes no more errors, so a check can stop looking for them. */
  get isFull(): boolean {
    return this.counts.error >= DIAGNOSTICS_MAX;
  }

  add(severity: Diagnostic['severity'], code: DiagnosticCode, spot: Spot, message: string): void {
    const count = ++this.counts[severity];
    if (count > DIAGNOSTICS_MAX) return;
    if (count === DIAGNOSTICS_MAX) message += ` Only the first ${DIAGNOSTICS_MAX} ${severity}s are reported.`;
    [spot, message] = this.restate(spot, message);
    const place = this.locate?.(spot.path, spot.within);
    this.adopt([{ severity, code, node: spot.node, message, line: null, column: null, ...place }]);
  }

  adopt(diagnostics: Diagnostic[]): void {
    for (const diagnostic of diagnostics) {
      this.diagnostics.push(this.file === undefined ? diagnostic : { ...diagnostic, file: this.file });
      if (diagnostic.severity === 'error') this.hasErrors = true;
    }
  }

  error(code: (typeof ERROR_CODES)[number], spot: Spot, message: string): void {
    this.add('error', code, spot, message);
  }

  /**
   * Reports an error that a stored flow may have, because the check is newer than the flow or reads handlers' schemas.
   * A stored flow must keep starting, so it gets a warning, and its plan must compile and run as it did.
   */
  errorIfNew(code: (typeof ERROR_CODES)[number], spot: Spot, message: string): void {
    this.add(this.isStored ? 'warning' : 'error', code, spot, message);
  }

  /** Works like `errorIfNew` if the flow is sure to go wrong at this spot, and otherwise warns. */
  errorIfSure(isSure: boolean, code: (typeof ERROR_CODES)[number], spot: Spot, message: string): void {
    if (isSure) this.errorIfNew(code, spot, message);
    else this.add('warning', code, spot, message);
  }

  warn(code: (typeof WARNING_CODES)[number], spot: Spot, message: string): void {
    this.add('warning', code, spot, message);
  }

  /** Gives the candidate that a word was probably meant to be. */
  guess(word: string, candidates: Iterable<string>): string | undefined {
    if (++this.suggestions > SUGGESTIONS_MAX) return undefined;
    return nearest(word, candidates);
  }

  /** Gives a sentence that offers the nearest candidate, or else the given advice. */
  suggest(word: string, candidates: Iterable<string>, otherwise: string): string {
    const guess = this.guess(word, candidates);
    return guess === undefined ? otherwise : `Did you mean ${quote(guess)}?`;
  }

  sorted(): Diagnostic[] {
    return this.diagnostics.toSorted((a, b) => (a.line ?? 0) - (b.line ?? 0) || (a.column ?? 0) - (b.column ?? 0));
  }
}

export function below(spot: Spot, ...keys: JsonPath): Spot {
  return { node: spot.node, path: [...spot.path, ...keys] };
}

export function listOf(names: Iterable<string>): string {
  const shown: string[] = [];
  for (const name of names) {
    if (shown.length === LISTED_MAX) return `${shown.join(', ')}, …`;
    shown.push(name);
  }
  return shown.join(', ');
}

/** Writes `FILE:LINE:COLUMN: SEVERITY CODE (NODE): MESSAGE`, with the excerpt indented below. */
export function formatDiagnostic({ severity, code, node, message, line, column, excerpt, file }: Diagnostic): string {
  const place = [file, line, column].filter((part) => part !== undefined && part !== null).join(':');
  const heading = `${place && `${place}: `}${severity} ${code}${node === null ? '' : ` (${node})`}: ${message}`;
  return excerpt === undefined ? heading : `${heading}\n${excerpt.replace(/^/gm, '    ')}`;
}
