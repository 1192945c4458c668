import { placeOf } from '#libs/json';
import { clip } from './wording.js';

/** A span is a range of the source, in UTF-16 offsets. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

const REASON_MAX = 400;
const EXCERPT_BEFORE = 30;
const EXCERPT_MAX = 90;

export class ExpressionError extends Error {
  override readonly name = 'ExpressionError';
  /** The reason is the message without the place. */
  readonly reason: string;

  constructor(
    reason: string,
    readonly source: string,
    readonly offset: number,
    readonly length: number,
  ) {
    const cause = oneLine(clip(reason, REASON_MAX));
    super(`${cause} (at ${placeOf(source, offset)} of \`${excerpt(source, offset)}\`)`);
    this.reason = cause;
  }
}

/** Code that does not have the source throws a fault, which becomes an ExpressionError as it leaves the library. */
export class Fault extends Error {
  constructor(
    reason: string,
    readonly span?: Span,
  ) {
    super(reason);
  }
}

/** Gives what to throw for `error`. A fault that does not know its place is put at `span`. */
export function locate(error: unknown, source: string, span: Span, label?: string): unknown {
  // Eddy's limits are below JavaScript's own, so a RangeError means that the caller had used most of the stack.
  const fault = error instanceof RangeError ? new Fault('this is too large or too deeply nested') : error;
  if (!(fault instanceof Fault)) return error;
  const { start, end } = fault.span ?? span;
  const reason = label && !fault.span ? `${label}: ${fault.message}` : fault.message;
  return new ExpressionError(reason, source, start, end - start);
}

function excerpt(source: string, offset: number): string {
  const start = source.length <= EXCERPT_MAX ? 0 : Math.max(0, offset - EXCERPT_BEFORE);
  return (start > 0 ? '…' : '') + oneLine(clip(source.slice(start), EXCERPT_MAX)).trim();
}

/** Joins lines, and drops halves of surrogate pairs, which clipping can leave and a database may refuse. */
function oneLine(text: string): string {
  return text.replace(/\s*[\p{Cc}\p{Zl}\p{Zp}]+\s*/gu, ' ').replace(/\p{Cs}/gu, '');
}
