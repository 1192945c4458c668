import type { StartOptions } from '#libs/runtime';
import type { Caller } from './caller.js';

/** What the transport or trigger adds to a call. A caller cannot set it. */
export interface Context extends Pick<StartOptions, 'request' | 'scheduled_at' | 'alwaysQueue' | 'traceparent'> {
  /** Aborts when nobody is waiting for the answer any more. */
  signal?: AbortSignal;
  /** A trigger's idempotency key, which no caller's key can equal. */
  once?: string;
  /** Is called if a start finds no run under its key, and so goes on to make one. */
  onNew?: () => void;
  /** The same work was started too early under these keys. */
  repeats?: string[];
  /** A bulk retry leaves alone a run that has a retry. */
  unlessRetried?: boolean;
}

/** One call of an operation. */
export interface Message<Input = object> {
  readonly caller: Caller;
  readonly input: Input;
  readonly context: Context;
}

/** The result of an operation that streams. */
export interface Feed<Event = { event: string; data: unknown }> {
  /** An event is read only when it is taken. Its `id` is the place to go on from, and the last event is named `end`. */
  events: AsyncGenerator<Event & { id: number }, void, void>;
  /** Aborts when the feed has ended, its reader has gone, its key is revoked or the server stops. */
  over: AbortSignal;
}
