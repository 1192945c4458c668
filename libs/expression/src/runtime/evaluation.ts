import { MIB, VALUE_WEIGHT, weightOf, type Json } from '#libs/json';
import { Fault, locate, type Span } from '../error.js';
import type { RenderOptions, Scope } from '../types.js';
import type { Value } from './value.js';

const OPERATIONS_MAX = 10_000_000;
const BYTES_MAX = 64 * MIB;
/** A list item counts as this many bytes, and a character as one. */
export const ITEM_BYTES = VALUE_WEIGHT;
/** A new list, mapping or mapping entry counts as this many bytes. */
export const OBJECT_BYTES = 32;
const CHARACTERS_PER_OPERATION = 32;
/** The evaluations on one meter may together use this multiple of the limits. */
const SHARED_FACTOR = 3;

/** A site is where a fault is reported. Its label, such as a filter's name, goes before the fault's reason. */
export interface Site extends Span {
  readonly label?: string;
}

export interface Program extends Site {
  readonly source: string;
  readonly usesSecret: boolean;
}

/** An evaluation is the state of one call of `evaluate` or `render`. */
export class Evaluation {
  operations = 0;
  bytes = 0;
  site: Site;
  /** The names that `for` binds have their values here, by slot. */
  locals: Value[] | undefined = undefined;
  /** This is set when one value was put in many places, so that the result may be far larger than its memory. */
  hasRepeats = false;
  /** The last result of `urlencode` is kept, so that a URL does not encode it again. */
  lastEncoded: string | undefined = undefined;
  /** The last long text that was split into code points is kept, so that a loop that indexes it stays linear. */
  lastSplit: { text: string; points: string | string[] } | undefined = undefined;
  /** The compiling of these patterns has been counted. */
  patterns: Set<string> | undefined = undefined;

  constructor(
    readonly program: Program,
    readonly scope: Scope,
    readonly options: RenderOptions | undefined,
  ) {
    this.site = program;
  }
}

/** Adds up the work of a node's evaluations, which may each be within the limits and yet be too much together. */
export class Meter {
  operations = 0;
  bytes = 0;

  /** Counts the evaluations that `work` makes before it returns. */
  run<T>(work: () => T): T {
    return metered(this, work);
  }

  /** Resets the meter, and gives the work that it had counted, in operations. */
  reset(): number {
    const work = this.operations + this.bytes / ITEM_BYTES;
    this.operations = this.bytes = 0;
    return work;
  }
}

// Evaluation is synchronous, so the one in progress can be found here instead of being passed to every function.
let active: Evaluation | undefined;
let meter: Meter | undefined;

function metered<T>(given: Meter, work: () => T): T {
  const outer = meter;
  meter = given;
  try {
    return work();
  } finally {
    meter = outer;
  }
}

/** Gives undefined when a function such as `toText` is called from outside an evaluation. No limit applies then. */
export function current(): Evaluation | undefined {
  return active;
}

export function execute<T>(evaluation: Evaluation, body: (evaluation: Evaluation) => T): T {
  const outer = active;
  active = evaluation;
  try {
    if (meter && (meter.operations > SHARED_FACTOR * OPERATIONS_MAX || meter.bytes > SHARED_FACTOR * BYTES_MAX)) {
      throw new Fault("this node's expressions together take more than the limit of 30 million operations or 192 MiB");
    }
    return body(evaluation);
  } catch (error) {
    throw locate(error, evaluation.program.source, evaluation.site, evaluation.site.label);
  } finally {
    active = outer;
    if (meter) {
      // An evaluation that hit a limit did not do the work above that limit.
      meter.operations += Math.min(evaluation.operations, OPERATIONS_MAX);
      meter.bytes += Math.min(evaluation.bytes, BYTES_MAX);
    }
  }
}

export function spend(operations: number): void {
  if (active && (active.operations += operations) > OPERATIONS_MAX) {
    throw new Fault('this would take more than the limit of ten million operations');
  }
}

/** Counts one pass over `length` characters. */
export function spendOnText(length: number): void {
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

/** Refuses a result that is small in memory, because it shares parts, but would be too large once stored. */
export function checkWeight(value: Json): void {
  checkSize(weightOf(value, BYTES_MAX));
}
