import type { RunStatus } from '#libs/engine';
import { Refusal } from '#libs/runtime';
import type { RunFilter } from './run-list.js';

export type BulkAction = 'retry' | 'cancel' | 'delete';

/** The most runs that one bulk action takes. */
export const BULK_RUNS_MAX = 100_000;

export const UNFINISHED: RunStatus[] = ['running', 'waiting', 'queued', 'paused'];

/**
 * Narrows a list's filter to the runs that an action is for. Its limit leaves room to notice too many.
 * A run that someone cancelled is retried only if the filter names that status.
 */
export function bulkFilter(action: BulkAction, filter: RunFilter): RunFilter & { limit: number } {
  const limited = { ...filter, limit: Math.min(filter.limit ?? Infinity, BULK_RUNS_MAX + 1) };
  if (action === 'cancel') return { ...limited, among: UNFINISHED };
  if (action === 'delete' || filter.status !== undefined) return limited;
  return { ...limited, among: filter.failed_items ? ['failed', 'halted', 'completed'] : ['failed', 'halted'] };
}

/** Puts a list's runs oldest first. Queued runs are cancelled before the others, whose ends would let them start. */
export function inBulkOrder<Run extends { status: RunStatus }>(action: BulkAction, newestFirst: Run[]): Run[] {
  const goesFirst = ({ status }: Run): boolean => action === 'cancel' && status === 'queued';
  return [...newestFirst.filter(goesFirst), ...newestFirst.filter((run) => !goesFirst(run)).reverse()];
}

/** @throws Refusal `too_large` */
export function demandBulkSize(count: number): void {
  if (count <= BULK_RUNS_MAX) return;
  const most = BULK_RUNS_MAX.toLocaleString('en-US');
  throw Refusal.of('too_large', `More than ${most} runs match. Narrow the filters, or give a limit.`);
}
