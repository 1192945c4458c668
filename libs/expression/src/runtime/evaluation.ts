import { Fault, locate, type Span } from '../error.js';
import type { Json } from '../json.js';
import type { RenderOptions, Scope } from '../types.js';
import type { Value } from './values.js';

const OPERATIONS_MAX = 10_000_000;
const BYTES_MAX = 64 * 1024 * 1024;
/** What an item of a list is counted as. A character is counted as one byte. */
export const ITEM_BYTES = 8;
/** What a new list or mapping, or an entry of a mapping, is counted as. */
export const OBJECT_BYTES = 32;
const CHARACTERS_PER_OPERATION = 32;

/** Where a fault is reported. The label, such as a filter's name, goes before its reason. */
export interface Site extends Span {
  readonly label?: string;
}

/** What an evaluation needs to know of the expression or template. */
export interface Program extends Site {
  readonly source: string;
  readonly usesSecret: boolean;
}

/** The state of one call of `evaluate` or `render`. */
export class Evaluation {
  operations = 0;
  bytes = 0;
  site: Site;
  /** The values of the names that `for` binds, by slot. */
  locals: Value[] | undefined = undefined;
  /** Whether one value was put in many places, so that the result may be far larger than the memory taken. */
  hasRepeats = false;
  /** What `urlencode` last gave, so that a URL does not encode it again. */
  lastEncoded: string | undefined = undefined;
  /** The long text last taken apart, so that a loop that indexes it stays linear. */
  lastSplit: { text: string; points: string | string[] } | undefined = undefined;

  constructor(
    readonly program: Program,
    readonly scope: Scope,
    readonly options: RenderOptions | undefined,
  ) {
    this.site = program;
  }
}

// Evaluation is synchronous, so the one in progress can be found here instead of being passed to every function.
let active: Evaluation | undefined;

/** Undefined when the library's helpers, such as `toText`, are called from outside: no limit applies then. */
export function current(): Evaluation | undefined {
  return active;
}

export function execute<T>(evaluation: Evaluation, body: (evaluation: Evaluation) => T): T {
  const outer = active;
  active = evaluation;
  try {
    return body(evaluation);
  } catch (error) {
    throw locate(error, evaluation.program.source, evaluation.site, evaluation.site.label);
  } finally {
    active = outer;
  }
}

export function spend(operations: number): void {
  if (active && (active.operations += operations) > OPERATIONS_MAX) {
    throw new Fault('this would take more than the limit of ten million operations');
  }
}

/** Counts one pass over so many characters. */
export function scan(length: number): void {
  spend(length / CHARACTERS_PER_OPERATION);
}

/** Counts memory that is about to be taken. */
export function reserve(bytes: number): void {
  if (active) checkSize((active.bytes += bytes));
}

export function reserveItems(count: number): void {
  reserve(count * ITEM_BYTES);
}

export function checkSize(bytes: number): void {
  if (bytes > BYTES_MAX) throw new Fault('this would take more than the limit of 64 MiB');
}

export function noteRepeats(): void {
  if (active) active.hasRepeats = true;
}

/** Adds the size of `value` to `bytes`, counting what is shared each time, as whoever stores it will. */
export function weigh(value: Json, bytes = 0): number {
  if (typeof value === 'string') bytes += value.length;
  else if (Array.isArray(value)) for (const item of value) bytes = weigh(item, bytes + ITEM_BYTES);
  else if (typeof value === 'object') {
    for (const key in value) bytes = weigh(value[key]!, bytes + ITEM_BYTES + key.length);
  }
  checkSize(bytes);
  return bytes;
}
