import { nearest } from '#libs/expression';
import { quote, type JsonPath } from '#libs/json';

const WARNING_CODES = ['cycle', 'budget_near', 'write_conflict', 'implicit_break'] as const;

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
  /** One of `DIAGNOSTIC_CODES` when it comes from this library. Refusals elsewhere share the shape. */
  code: string;
  node: string | null;
  message: string;
  /** From 1, or null when the source is not text. */
  line: number | null;
  column: number | null;
  /** The line, and under it a caret. */
  excerpt?: string;
  file?: string;
}

export interface Place {
  line: number;
  column: number;
  excerpt: string;
}

/** The place of the key at a path, or of the nearest one above it. `within` moves the caret into the key's text. */
export type Locate = (path: JsonPath, within?: number) => Place | undefined;

/** Where a problem is. Graph vertices, edges and expression sites all have this shape. */
export interface Spot {
  node: string | null;
  path: JsonPath;
  within?: number;
}

export const WHOLE_FLOW: Spot = { node: null, path: [] };

/** Each suggestion reads every candidate, so a flow with thousands of wrong names gets only the first few. */
const SUGGESTIONS_MAX = 50;
/** Of each severity, in one file. */
const DIAGNOSTICS_MAX = 1000;
const LISTED_MAX = 20;

/** Gathers the problems of one file. */
export class Report {
  readonly diagnostics: Diagnostic[] = [];
  hasErrors = false;
  private suggestions = 0;
  /** Of all that were added, also past the most that are kept. */
  readonly counts = { error: 0, warning: 0 };

  constructor(
    private readonly locate?: Locate,
    private readonly file?: string,
  ) {}

  /** Whether no more errors are taken, so that looking for them is wasted. */
  get isFull(): boolean {
    return this.counts.error >= DIAGNOSTICS_MAX;
  }

  add(severity: Diagnostic['severity'], code: DiagnosticCode, spot: Spot, message: string): void {
    const count = ++this.counts[severity];
    if (count > DIAGNOSTICS_MAX) return;
    if (count === DIAGNOSTICS_MAX) message += ` Only the first ${DIAGNOSTICS_MAX} ${severity}s are reported.`;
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

  warn(code: (typeof WARNING_CODES)[number], spot: Spot, message: string): void {
    this.add('warning', code, spot, message);
  }

  /** The candidate that a word was probably meant to be. */
  guess(word: string, candidates: Iterable<string>): string | undefined {
    if (++this.suggestions > SUGGESTIONS_MAX) return undefined;
    return nearest(word, candidates);
  }

  /** A sentence that offers the nearest candidate, or else the given advice. */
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

/** `FILE:LINE:COLUMN: SEVERITY CODE (NODE): MESSAGE`, and the excerpt indented below. */
export function formatDiagnostic({ severity, code, node, message, line, column, excerpt, file }: Diagnostic): string {
  const place = [file, line, column].filter((part) => part !== undefined && part !== null).join(':');
  const heading = `${place && `${place}: `}${severity} ${code}${node === null ? '' : ` (${node})`}: ${message}`;
  return excerpt === undefined ? heading : `${heading}\n${excerpt.replace(/^/gm, '    ')}`;
}
