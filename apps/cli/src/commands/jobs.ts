import { setTimeout as sleep } from 'node:timers/promises';
import type { EddyClient, Job, PassedOver } from '#libs/client';
import { ApiError } from '#libs/sdk';
import { EXIT_BY_SIGNAL } from '../exit-codes.js';
import type { StopSignal } from '../io.js';
import { printOutcome, progressMeter } from '../print/bulk.js';
import { figure } from '../print/text.js';
import { itemsOf, PAGE } from '../remote/pages.js';
import type { Session } from '../session.js';
import { serverOf } from './operate.js';

const POLL_MS_FIRST = 20;
const POLL_MS_MAX = 500;
/** How long the command waits for a server that has gone away, as in a restart. */
const PATIENCE_MS = 120_000;

export async function jobs(session: Session, id?: string): Promise<number | void> {
  const { options, output } = session;
  const api = serverOf(session, 'jobs');
  if (id !== undefined) return followJob(session, api, await (options.stop ? api.jobs.stop(id) : api.jobs.get(id)));
  if (options.stop) return output.refuse('usage', 'Name the job to stop.');
  const { items } = await api.jobs.list();
  const lineOf = ({ id, started_at, by, action, filter, status, done, passed_over, total }: Job): string =>
    [id, started_at, by, action, filter, status, `${figure(done + passed_over)} of ${figure(total)}`].join('  ');
  await output.result(items, () => (items.length === 0 ? ['No jobs.'] : items.map(lineOf)));
}

/** Follows a job to its end, and prints what came of it. A signal only stops the following. */
export async function followJob({ io, output, hints }: Session, api: EddyClient, first: Job): Promise<number> {
  const command = hints.command('jobs', first.id);
  const interrupted = new AbortController();
  const releaseSignals = io.trapSignals?.((signal) => interrupted.abort(signal));
  const showProgress = progressMeter(output, first.total);
  let job = first;
  try {
    let heardAt = performance.now();
    for (let pause = POLL_MS_FIRST; job.status === 'running'; pause = Math.min(pause * 2, POLL_MS_MAX)) {
      showProgress(job.done + job.passed_over);
      await sleep(pause);
      try {
        job = await api.jobs.get(job.id, { signal: interrupted.signal });
        heardAt = performance.now();
      } catch (error) {
        if (!interrupted.signal.aborted && isPassing(error) && performance.now() - heardAt < PATIENCE_MS) continue;
        output.note(`The job goes on. Follow it with: ${command}`);
        output.note(`Stop it with: ${hints.command('jobs', job.id, '--stop')}`);
        if (!interrupted.signal.aborted) throw error;
        await output.result({ ok: false, job: job.id }, () => []);
        return EXIT_BY_SIGNAL[interrupted.signal.reason as StopSignal];
      }
    }
  } finally {
    releaseSignals?.();
  }
  const passed_over: PassedOver[] = [];
  for await (const run of itemsOf((cursor) => api.jobs.passedOver(first.id, { cursor, limit: PAGE })))
    passed_over.push(run);
  return printOutcome(output, { job: job.id, action: job.action, total: job.total, done: job.done, passed_over });
}

/** A reply that breaks off is no `ApiError`. */
function isPassing(error: unknown): boolean {
  return !(error instanceof ApiError) || error.status === 0 || error.status === 429 || error.status >= 500;
}
