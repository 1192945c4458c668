import type { Sequel } from './stories.js';

/** The sequels that follow from the current rules of retries and compensation, more than from what is stored. */
export const BY_RULE = {
  retryOfChainRoot: { calls: ['send again'] },
  retryOfRunRetriedTwice: { calls: ['send again'] },
  retryOfRunWhoseRetryCompleted: { calls: [] },
  retryAfterCompensation: { asks: ['ask', 'paid'] },
  failureAfterCompletedChild: { calls: ['confirm again', 'undo card', 'undo seat'] },
  failureAfterAbandonedStep: { ends: { status: 'failed', uncompensated: ['card'] } },
  undoingAfterAbandonedStep: { ends: { status: 'failed', uncompensated: ['card'] }, calls: ['undo seat again'] },
} satisfies Record<string, Partial<Sequel>>;

/** By format and id, the runs that left standing what their own release did not list. */
export const LEFT_STANDING: Record<string, Record<string, string[]>> = {
  'format-1': { abandoned: ['card'], 'failed-parent': ['book'] },
};

/** By format and id, the runs with a decision that a later rule corrects, and what a replay says of that decision. */
export const CORRECTED: Record<string, Record<string, RegExp>> = {
  'format-1': {
    abandoned: /"key":"card","cancelled":true/,
    'failed-parent': /"type":"undos_requested"/,
    abandoning: /"key":"card","cancelled":true/,
  },
};
