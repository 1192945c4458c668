import type { Json } from '#libs/json';
import type { Span } from '../error.js';
import type { LazyMapping } from '../types.js';

/** Intermediate results have this type. Only `Json` leaves the library, or sits inside a list or mapping. */
export type Value = Json | LazyMapping | Undefined | SparseList;

/** A missing value may be chained through, tested and replaced. Any other use throws a fault. */
export class Undefined {
  constructor(
    /** The span covers the path as written. */
    readonly span: Span,
    /** Says why the value is missing. It is called only for a message, since most undefined values end in `default`. */
    readonly explain?: () => string,
  ) {}
}

/** `a if b` gives this when `b` is false. As in Jinja it is undefined, but using it is no error: it acts as null. */
export const OMITTED = new Undefined({ start: 0, end: 0 });

/** A sparse list has undefined items, so it is useful only as the input of a filter such as `select('defined')`. */
export class SparseList {
  constructor(readonly items: (Json | Undefined)[]) {}
}
