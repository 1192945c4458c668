import { measure, type Json } from '#libs/json';

/** A handler that has not returned yet is expected to return this much. */
const UNKNOWN_BYTES = 1024 * 1024;
/** A call whose result is expected to be smaller than this is never put off. */
const SMALL_BYTES = 4096;
/** After a large result, the expectation falls by this factor with each smaller one. */
const DECAY = 0.9;

/**
 * Spreads calls whose results are likely to be large over turns of the event loop, so that earlier results can be stored
 * and leave memory before the next come. It holds no call until another has ended, so calls may wait for each other.
 */
export class CallPacer {
  /** Holds the size as JSON that each handler's next result is expected to have. */
  readonly #expected = new Map<string, number>();
  readonly #waiting: { handler: string; begin: () => void }[] = [];
  #spent = 0;

  /** `bytesPerTurn` bounds the expected results, as JSON, of the calls that begin in one turn. */
  constructor(private readonly bytesPerTurn: number) {}

  /** Says whether a call may begin now, and counts the call if so. */
  admit(handler: string): boolean {
    const bytes = this.#expected.get(handler) ?? UNKNOWN_BYTES;
    if (bytes < SMALL_BYTES) return true;
    if (this.#spent > 0 && this.#spent + bytes > this.bytesPerTurn) return false;
    if (this.#spent === 0) setImmediate(() => this.#nextTurn());
    this.#spent += bytes;
    return true;
  }

  /** Begins a call that was not admitted in a later turn, before any newer call. */
  putOff(handler: string, begin: () => void): void {
    this.#waiting.push({ handler, begin });
  }

  noteResult(handler: string, output: Json): void {
    const [bytes, expected] = [measure(output), this.#expected.get(handler)];
    if (expected === undefined || Math.max(bytes, expected) >= SMALL_BYTES)
      this.#expected.set(handler, Math.max(bytes, Math.floor((expected ?? 0) * DECAY)));
  }

  #nextTurn(): void {
    this.#spent = 0;
    let admitted = 0;
    while (admitted < this.#waiting.length && this.admit(this.#waiting[admitted]!.handler)) admitted += 1;
    for (const { begin } of this.#waiting.splice(0, admitted)) begin();
  }
}
