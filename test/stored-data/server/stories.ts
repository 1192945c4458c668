import { createHash } from 'node:crypto';
import type { RunView } from '#libs/engine';
import { ACCOUNT } from './caller.js';
import { BY_RULE } from './rules.js';

/** What becomes of a story once its fixture is opened. */
export interface Sequel {
  ends: object;
  /** The calls of `work`, in order. One marked `again` has the key of the last call of that step in the fixture. */
  calls?: string[];
  /** The approvals and events that the run waits for. */
  asks?: string[];
}

/** A run with its retries and children. The first run's id, and the input `story`, is the story's name. */
export interface Story extends Sequel {
  name: string;
  flow: string;
  /** The formats whose fixtures hold it, if not all do. */
  formats?: string[];
  organisation?: 'acme';
  inputs?: object;
  breakpoints?: string[];
  /** The steps that fail in the first run. */
  fails?: string[];
  /** Each is of a run that has failed. */
  retries?: { id: string; of: string; fails?: string[] }[];
  /** The steps that the last run has in flight. */
  holds?: string[];
  /** The status of the last run. `finished` is any end, reached by giving the run what it waits for. */
  left: RunView['status'] | 'finished';
  /** The steps that fail once the fixture is opened. */
  failsLater?: string[];
  /** The run that is retried then. Without it, the last run is carried on. */
  retry?: string;
}

export const TOKENS = { default: 'a stored token', acme: 'the token that only acme may read' };
/** The text is more than one chunk of a large value in EventStoreDB. */
export const LARGE = {
  text: 'large é\u{1F30A}\0 '.repeat(20_000),
  rows: Array.from({ length: 500 }, (_, id) => ({ id, name: `row ${id}` })),
};

export const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');

const completed = (outputs = {}) => ({ status: 'completed', outputs });
const undone = { status: 'failed', error: { code: 'step_error', node: 'ship' }, uncompensated: [] };
const sent = completed({ account: ACCOUNT, same: true });
const fromPack = ['pack again', 'send'];
const wrapped = completed({ wrapped: ['A', 'B', 'C'] });
const signed = (token: string, region: string) => completed({ before: sha256(token), after: sha256(token), region });
const billed = { status: 'completed', usage: { credits: 5 } };

const parcel = { flow: 'parcel', inputs: { account: ACCOUNT }, left: 'failed', ends: sent } as const;
const invoice = { flow: 'invoice', organisation: 'acme', ends: billed } as const;
/** `ship` fails, and `card` is cancelled in flight although it has `compensate`. */
const abandoning = { flow: 'split', formats: ['format-1'], fails: ['ship'] };
const chainOf = (name: string) => ({
  ...parcel,
  name,
  fails: ['pack'],
  retries: [
    { id: `${name}-1`, of: name, fails: ['send'] },
    { id: `${name}-2`, of: `${name}-1`, fails: ['send'] },
  ],
});

const IN_FLIGHT: Story[] = [
  { ...parcel, name: 'step', holds: ['pack'], left: 'running', calls: fromPack },
  { ...parcel, name: 'paused', breakpoints: ['send'], left: 'paused', calls: ['send'] },
  { name: 'asleep', flow: 'nap', left: 'running', ends: completed(), calls: ['wake'] },
  {
    name: 'items',
    flow: 'basket',
    // The third item reaches `wrap` while the first is still at `pick`.
    holds: ['pick a', 'wrap c'],
    left: 'running',
    ends: wrapped,
    calls: ['pick a again', 'wrap a', 'wrap c again'],
  },
  {
    name: 'child',
    flow: 'delivery',
    holds: ['pack'],
    left: 'running',
    ends: completed({ account: 1 }),
    calls: [...fromPack, 'confirm'],
  },
  {
    name: 'long',
    flow: 'long',
    holds: ['rest'],
    left: 'running',
    failsLater: ['ship'],
    ends: { ...undone, vars: { sum: (2000 * 2001) / 2 } },
    calls: ['rest again', 'ship', 'undo seat'],
  },
];

const RETRIED: Story[] = [
  { ...parcel, name: 'failed', fails: ['pack'], retry: 'failed', calls: fromPack },
  { ...chainOf('chain'), retry: 'chain-2', calls: ['send again'] },
  { ...chainOf('chain-root'), retry: 'chain-root', ...BY_RULE.retryOfChainRoot },
  {
    ...parcel,
    name: 'twice',
    fails: ['pack'],
    retries: ['twice-1', 'twice-2'].map((id) => ({ id, of: 'twice', fails: ['send'] })),
    retry: 'twice',
    ...BY_RULE.retryOfRunRetriedTwice,
  },
  {
    ...parcel,
    name: 'fixed',
    fails: ['pack'],
    retries: [{ id: 'fixed-1', of: 'fixed' }],
    left: 'completed',
    retry: 'fixed',
    ...BY_RULE.retryOfRunWhoseRetryCompleted,
  },
  {
    ...parcel,
    name: 'retrying',
    fails: ['pack'],
    retries: [{ id: 'retrying-1', of: 'retrying' }],
    holds: ['pack'],
    left: 'running',
    calls: fromPack,
  },
  {
    name: 'failed-item',
    flow: 'basket',
    fails: ['wrap c'],
    left: 'failed',
    retry: 'failed-item',
    ends: wrapped,
    calls: ['wrap c again'],
  },
  {
    name: 'failed-child',
    flow: 'delivery',
    fails: ['pack'],
    left: 'failed',
    retry: 'failed-child',
    ends: completed({ account: 1 }),
    calls: [...fromPack, 'confirm'],
  },
  {
    name: 'failed-parent',
    flow: 'trip',
    fails: ['confirm'],
    left: 'failed',
    retry: 'failed-parent',
    ends: completed(),
    calls: ['confirm again'],
  },
  {
    name: 'refunded',
    flow: 'order',
    fails: ['ship'],
    left: 'finished',
    retry: 'refunded',
    ends: completed(),
    calls: ['seat', 'ship again'],
    ...BY_RULE.retryAfterCompensation,
  },
];

const COMPENSATING: Story[] = [
  {
    name: 'undoing',
    flow: 'booking',
    fails: ['ship'],
    holds: ['undo seat'],
    left: 'running',
    ends: undone,
    calls: ['undo seat again'],
  },
  {
    name: 'charging',
    flow: 'booking',
    holds: ['card'],
    left: 'running',
    failsLater: ['ship'],
    ends: undone,
    calls: ['card again', 'ship', 'undo card', 'undo seat'],
  },
  {
    name: 'parent',
    flow: 'trip',
    holds: ['confirm'],
    left: 'running',
    failsLater: ['confirm'],
    ends: { status: 'failed', error: { node: 'confirm' }, uncompensated: [] },
    ...BY_RULE.failureAfterCompletedChild,
  },
  { ...abandoning, name: 'abandoned', holds: ['card'], left: 'failed', ...BY_RULE.failureAfterAbandonedStep },
  {
    ...abandoning,
    name: 'abandoning',
    holds: ['card', 'undo seat'],
    left: 'running',
    ...BY_RULE.undoingAfterAbandonedStep,
  },
];

const WAITING: Story[] = [
  {
    name: 'large',
    flow: 'large',
    inputs: LARGE,
    left: 'waiting',
    asks: ['ask'],
    ends: completed({ text: sha256(LARGE.text), rows: LARGE.rows, file: 'AAH+/w==' }),
  },
  { name: 'unpaid', flow: 'payment', left: 'waiting', asks: ['paid'], ends: completed({ cents: 900 }) },
  { name: 'signed', flow: 'signed', left: 'waiting', asks: ['ask'], ends: signed(TOKENS.default, 'eu') },
  { name: 'turn-1', flow: 'turns', left: 'finished', ends: completed({ count: 1 }) },
  { name: 'turn-2', flow: 'turns', left: 'waiting', asks: ['ask'], ends: completed({ count: 2 }) },
  { name: 'turn-3', flow: 'turns', left: 'queued', asks: ['ask'], ends: completed({ count: 3 }) },
  { name: 'turn-4', flow: 'turns', left: 'queued', asks: ['ask'], ends: completed({ count: 4 }) },
];

/** Acme may have two active runs. */
const AT_ACME: Story[] = [
  { ...invoice, name: 'bill-1', left: 'finished' },
  { ...invoice, name: 'bill-2', left: 'finished' },
  {
    // The first organisation has a run and a flow of this name too.
    name: 'signed',
    flow: 'signed',
    organisation: 'acme',
    left: 'waiting',
    asks: ['ask'],
    ends: signed(TOKENS.acme, 'mars'),
  },
  { ...invoice, name: 'bill-3', left: 'waiting', asks: ['ask'], calls: ['post'] },
  { ...invoice, name: 'bill-4', left: 'queued', asks: ['ask'], calls: ['draft', 'post'] },
];

const STORIES = [...IN_FLIGHT, ...RETRIED, ...COMPENSATING, ...WAITING, ...AT_ACME];

export const storiesIn = (format: string) => STORIES.filter(({ formats }) => formats?.includes(format) ?? true);

export const lastRunOf = ({ name, retries }: Story) => retries?.at(-1)?.id ?? name;
