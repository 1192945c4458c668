import type { EddyClient, PassedOver } from '#libs/client';
import type { BulkAction, RunSummary } from '#libs/history';
import { DEFAULT_ORGANISATION, inChunks } from '#libs/runtime';
import { Refusal } from '#libs/sdk';
import { filtersOf } from '../arguments.js';
import type { Options } from '../options.js';
import { printOutcome, progressMeter } from '../print/bulk.js';
import { plural } from '../print/text.js';
import { commitFile } from '../remote/commit-file.js';
import type { Command, Session } from '../session.js';
import { followJob } from './jobs.js';
import { pruneHere } from './upkeep.js';

const AT_ONCE = 25;
const QUESTIONS = {
  retry: 'Retry them?',
  cancel: 'Cancel them?',
  delete: 'Erase them, with their children and their chains of retries?',
};

/** Makes a command that takes one run's id, or `--all` with filters. */
export function oneOrAll(action: BulkAction, one: (session: Session, id: string) => Promise<number | void>): Command {
  return (session, id?: string) => {
    const { options, client } = session;
    const { all, flowName, force, runId, from, keep, steps } = options;
    if ((id === undefined) === (all === undefined))
      throw Refusal.of('usage', `Give eddy ${action} either a run's id or --all.`);
    if (id !== undefined) {
      refuseAny({ ...filtersOf(options), flow_name: flowName, force }, 'goes with --all, and not with an id.');
      return one(session, id);
    }
    refuseAny(
      { run_id: runId, from, keep, break: options.break, steps },
      'is for one run, and does not go with --all.',
    );
    if (options.flow !== undefined && flowName === undefined)
      throw Refusal.of('usage', "--flow is a fixed flow's file. To choose the runs of a flow, give --flow-name.");
    return client.api ? onServer(session, client.api, action) : inFolder(session, action);
  };
}

function refuseAny(given: object, why: string): void {
  const [name] = Object.entries(given).find(([, value]) => value !== undefined) ?? [];
  if (name) throw Refusal.of('usage', `--${name.replace('_', '-')} ${why}`);
}

function bulkFiltersOf(options: Options): ReturnType<typeof filtersOf> & { flow?: string } {
  return { ...filtersOf(options), flow: options.flowName };
}

/** Says how many runs match, and refuses to go on without consent. */
async function confirm({ options, io, output }: Session, action: BulkAction, total: number): Promise<void> {
  const count = `${plural(total, 'run')} ${total === 1 ? 'matches' : 'match'}.`;
  if (options.yes || total === 0) return output.json ? undefined : output.note(count);
  if (await io.confirm?.(`${count} ${QUESTIONS[action]}`)) return;
  throw Refusal.of('not_confirmed', `${count} Nothing was done. To ${action} them without a question, give --yes.`);
}

async function onServer(session: Session, api: EddyClient, action: BulkAction): Promise<number> {
  const { options, output } = session;
  const filters = bulkFiltersOf(options);
  const { total, until } = await api.jobs.preview({ action, ...filters });
  await confirm(session, action, total);
  if (until === null) return printOutcome(output, { job: null, action, total, done: 0, passed_over: [] });
  // A queued run that is let in meanwhile gets a later start, and must still be cancelled.
  const bound = action === 'cancel' ? { all: true } : { until };
  // An answer covers only as many runs as the question named.
  const body = { ...filters, ...bound, at_most: options.yes ? undefined : total };
  const fixed = options.flow === undefined ? undefined : await commitFile(api, options.flow, options.flowName);
  const job = await {
    retry: () => api.jobs.retry({ ...body, version: fixed?.version }),
    cancel: () => api.jobs.cancel(body),
    delete: () => api.jobs.delete({ ...body, force: options.force }),
  }[action]();
  if (!output.json) output.note(`Started ${job.id}.`);
  return followJob(session, api, job);
}

async function inFolder(session: Session, action: BulkAction): Promise<number> {
  const { client, options, output } = session;
  const { bulkFilter, demandBulkSize, inBulkOrder } = await import('#libs/history');
  const runs = inBulkOrder(action, await client.runs(bulkFilter(action, bulkFiltersOf(options))));
  const total = runs.length;
  demandBulkSize(total);
  if (options.flow !== undefined) {
    const { ok, diagnostics } = session.validate(options.flow);
    if (!ok) throw new Refusal(diagnostics);
  }
  await confirm(session, action, total);

  const passed_over: PassedOver[] = [];
  const passOver = (id: string, error: unknown): void => {
    if (!(error instanceof Refusal)) throw error;
    passed_over.push({ id, code: error.code, message: error.message });
  };
  if (action !== 'delete') {
    const act = action === 'retry' ? retryHere : cancelHere;
    const showProgress = progressMeter(output, total);
    let count = 0;
    for (const some of inChunks(runs, AT_ONCE)) {
      await Promise.all(some.map((run) => act(session, run).catch((error) => passOver(run.id, error))));
      showProgress((count += some.length));
    }
    if (action === 'cancel' && total > 0 && options.handlers === undefined && !output.json)
      output.note('Without --handlers, compensations wait until their runs are resumed.');
  } else if (total > 0) {
    const [organisation, ids] = [DEFAULT_ORGANISATION, runs.map(({ id }) => id)];
    await pruneHere(session, { before: 0, runs: { organisation, ids, force: options.force, onRefused: passOver } });
  }
  return printOutcome(output, { job: null, action, total, done: total - passed_over.length, passed_over });
}

async function retryHere({ client, options }: Session, { id, retried_by }: RunSummary): Promise<void> {
  // No server will carry on a retry that an interrupted command left under way.
  if (retried_by !== null && ['running', 'queued'].includes((await client.show(retried_by)).status))
    await client.resume(retried_by);
  else await client.retry(id, { flow: options.flow, unlessRetried: true });
}

async function cancelHere({ client, options }: Session, { id }: RunSummary): Promise<void> {
  const { status, ended_at } = await client.cancel(id, { compensate: options.handlers !== undefined });
  if (ended_at !== null && status !== 'cancelled') throw Refusal.of('ended', `Run ${id} had already ended.`);
}
