import { randomUUID } from 'node:crypto';
import { Refusal } from './refusal.js';

/** Ids sort by time, which keeps the store's index of them compact. */
export function newRunId(now: number): string {
  return `${now.toString(36).padStart(9, '0')}-${randomUUID().slice(-12)}`;
}

export function checkRunId(id: string): string {
  if (/^[^\s\p{C}~/]{1,200}$/u.test(id) && !/^\.+$/.test(id)) return id;
  throw Refusal.of(
    'usage',
    `A run's id is 1 to 200 characters without spaces, / or ~; got ${JSON.stringify(id.slice(0, 220))}.`,
  );
}

/** A child's id is its parent's, then `~` and its key. */
export function rootOf(id: string): string {
  return id.split('~', 1)[0]!;
}
