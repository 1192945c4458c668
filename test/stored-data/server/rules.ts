import type { Sequel } from './stories.js';

/** The sequels that follow from the current rules of retries and compensation, more than from what is stored. */
export const BY_RULE = {
  retryOfChainRoot: { calls: ['send again'] },
  retryOfRunRetriedTwice: { calls: ['send again'] },
  retryOfRunWhoseRetryCompleted: { calls: [] },
  retryAfterCompensation: { asks: [] },
  failureAfterCompletedChild: { calls: ['confirm again'] },
  undoingAfterAbandonedStep: { ends: { status: 'failed', uncompensated: [] }, calls: ['undo seat again'] },
} satisfies Record<string, Partial<Sequel>>;

/** Whether a compensation gets `ctx.undoes`. */
export const TELLS_WHAT_IT_UNDOES = false;

/** By format and id, the runs with a decision that a later rule corrects, and what a replay says of that decision. */
export const CORRECTED: Record<string, Record<string, RegExp>> = { 'format-1': {} };
