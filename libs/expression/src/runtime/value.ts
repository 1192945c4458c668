import type { Json } from '#libs/json';
import type { Span } from '../error.js';
import type { LazyMapping } from '../types.js';

/** What an expression gives on the way. Only `Json` leaves the library, or sits inside a list or mapping. */
export type Value = Json | LazyMapping | Undefined | SparseList;

/** A value that is not there. It may be chained through, tested and replaced. Any other use throws its fault. */
export class Undefined {
  constructor(
    /** The path as written. */
    readonly span: Span,
    /** Says why. It is called only for a message, since most undefined values end in `default`. */
    readonly explain?: () => string,
  ) {}
}

/** What `a if b` gives when `b` is false. As in Jinja it is undefined, but using it is no error: it acts as null. */
export const OMITTED = new Undefined({ start: 0, end: 0 });

/** A list with undefined items, which is of use only on its way to something like `select('defined')`. */
export class SparseList {
  constructor(readonly items: (Json | Undefined)[]) {}
}
