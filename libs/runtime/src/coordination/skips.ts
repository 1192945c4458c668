import type { Streams } from '../streams/organisation-store.js';
import { beginStream, digest } from '../streams/streams.js';

export type Skipped = {
  type: 'run_skipped';
  run: string;
  flow: string;
  key: string;
  at: number;
  scheduled_at?: number;
  /** The refusal's code and text, for a tick that something other than a full gate refused. */
  reason?: string;
  message?: string;
};

/** Skips are of the kind `gate`, which the events topic carries to the read models. */
const SKIP_PREFIX = 'gate-skip.';

/** A skip stays listed, so it has a stream of its own, which no fold reads and no checkpoint trims. An id is listed once. */
export async function recordSkip(store: Streams, skip: Skipped): Promise<void> {
  await beginStream(store, SKIP_PREFIX + digest(skip.run), [skip]);
}
