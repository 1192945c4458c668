import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { EddyClient } from '#libs/client';
import type { RunView } from '#libs/engine';

export const FIXTURES = join(__dirname, 'fixtures');
export const HANDLERS = join(FIXTURES, 'handlers.mjs');
export const STORED_KEY = 'the-admin-key-of-the-stored-data';
export const STORED_ENCRYPTION_KEY = 'the encryption key of the stored data';

export interface StoredRun {
  id: string;
  flow: string;
  hold?: string;
  breakpoints?: string[];
  /** The status in which it is stored. */
  left: RunView['status'];
  /** An execution that is still open then. */
  open?: string;
  /** What it comes to. */
  ends: object;
}

const all = [true, [1, 2, 3], ['A', 'B', 'C'], 'left', 12, 2, 'again', 'rested', 'yes', 900, 14, 'eu'];
const finished = { status: 'completed', outcome: 'finished', outputs: { all } };
const undone = { status: 'failed', error: { code: 'ended_with_failure' }, uncompensated: [] };
const counted = (count: number) => ({ status: 'completed', outputs: { count } });
const everyNode = (id: string, left: StoredRun['left'], open?: string): StoredRun => {
  return { id, flow: 'every-node', hold: id, left, open, ends: finished };
};

export const RUNS: StoredRun[] = [
  everyNode('ended', 'completed'),
  everyNode('loop', 'running', 'lap#2'),
  everyNode('foreach', 'running', 'item#2'),
  everyNode('fork', 'running', 'left'),
  everyNode('child', 'running', 'right'),
  everyNode('retry', 'running', 'flaky'),
  everyNode('wait', 'running', 'nap'),
  everyNode('approval', 'waiting', 'ask'),
  everyNode('event', 'waiting', 'paid'),
  { ...everyNode('paused', 'paused'), breakpoints: ['pick'] },
  { id: 'undone', flow: 'saga', left: 'failed', ends: undone },
  { id: 'undoing', flow: 'saga', hold: 'undo', left: 'running', open: 'card:undo', ends: undone },
  { id: 'first', flow: 'one-at-a-time', left: 'completed', ends: counted(1) },
  { id: 'second', flow: 'one-at-a-time', left: 'waiting', open: 'ask', ends: counted(2) },
  { id: 'queued', flow: 'one-at-a-time', left: 'queued', ends: counted(3) },
  { id: 'cancelled', flow: 'deadline', left: 'cancelled', ends: { status: 'cancelled' } },
  { id: 'late', flow: 'deadline', left: 'waiting', open: 'ask', ends: { outputs: { outcome: 'expired' } } },
  {
    id: 'pipeline',
    flow: 'pipeline',
    left: 'running',
    open: 'second',
    ends: { status: 'halted', halted_reason: 'max_ms', outputs: { results: { first: { v: 1 }, 'first#2': { v: 1 } } } },
  },
];

/** Gives a run the answers that it waits for, until it has come far enough. */
export async function carry(client: EddyClient, id: string, isFarEnough: (run: RunView) => Promise<boolean> | boolean) {
  for (let tries = 0; tries < 1000; tries++, await sleep(20)) {
    const run = await client.runs.get(id);
    if (await isFarEnough(run)) return run;
    const key = run.status === 'waiting' && run.flow !== 'deadline' && run.waiting[0]?.key;
    if (run.status === 'paused') await client.runs.resume(id);
    if (key === 'ask') await client.runs.answer(id, { key, decision: 'approved', payload: 'yes' });
    if (key === 'paid') await client.emit({ event: 'paid', correlation: id, data: 900, id });
  }
  throw new Error(`Run ${id} is stuck: ${JSON.stringify(await client.runs.get(id))}`);
}
