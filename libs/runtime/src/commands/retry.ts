import type { RunStarted, RunState, StepError } from '#libs/engine';
import type { PlanBundle } from '#libs/flow';
import type { HostedRun } from '../hosting/hosted-run.js';
import { precedentsOf, waitsAgain } from '../reading/precedents.js';
import { Refusal } from '../refusal.js';
import { prunedSource, unendedSource } from '../reading/retry-chains.js';
import { rootOf } from '../run-id.js';
import { unknownRun, type RunReader } from '../reading/run-reader.js';
import type { Launcher } from './launcher.js';

export interface RetryOptions extends Pick<RunStarted, 'breakpoints' | 'traceparent'> {
  id?: string;
  /** This is a key in the run that the caller named. */
  from?: string;
  keep?: string[];
  /** Refuses a run that has a retry, with `retried`, in place of going on from the newest in its chain. */
  unlessRetried?: boolean;
  /**
   * Gives the flow to run, or nothing for that of `source`, the run that the retry goes on from. It may refuse, as the
   * flow of a start may, and is not called for a repeat.
   */
  flow?: (source: RunStarted) => Promise<RetryFlow | undefined> | RetryFlow | undefined;
}

export type RetryFlow = { bundle: PlanBundle; version?: number };

/**
 * `given` is the run that the caller named. What is refused here makes no run, and `Admission` settles the races.
 * @throws Refusal as a start does, and `unknown_run` or `usage`.
 */
export async function retry(
  launcher: Launcher,
  reader: RunReader,
  given: string,
  options: RetryOptions,
): Promise<HostedRun> {
  const { id, from, keep, breakpoints } = options;
  const repeat = async (existing: RunStarted): Promise<HostedRun> => {
    await demandRetryOf(reader, existing, given);
    return launcher.carryOn(existing.id);
  };
  const existing = await launcher.runWithId(id);
  if (existing) return repeat(existing);

  const asked = await reader.chains.atGates(given);
  if (asked.stop?.status === 'refused') throw unknownRun(given);
  const lineage = (await reader.chains.lineageToJoin(asked.start)) ?? refuse(prunedSource(given));
  const newest = await reader.chains.newest(given);
  // The same call, sent twice, may have made the run just now.
  const raced = await launcher.runWithId(id);
  if (raced) return repeat(raced);
  if (options.unlessRetried && newest !== given)
    throw Refusal.of('retried', `Run ${given} has been retried as ${newest}.`);

  const redo = { retry_of: newest, from, from_run: from && newest !== given ? given : undefined, keep };
  const precedents = await precedentsOf(reader, redo);
  const source = precedents.latest!;
  if (!source.ending) refuse(unendedSource(newest, given));
  demandOwnCompensations(source);
  const waits_again = await waitsAgain(reader, precedents);

  const { inputs, request, scheduled_at, labels } = source.start;
  const flow = await options.flow?.(source.start);
  const { plan, version } = flow ? { plan: flow.bundle.entry, version: flow.version } : source.start;
  const fields = {
    id,
    plan,
    version,
    inputs,
    request,
    scheduled_at,
    labels,
    breakpoints,
    lineage,
    traceparent: options.traceparent,
    failure_of: source.start.failure_of,
    ...redo,
    waits_again: waits_again.length > 0 ? waits_again : undefined,
  };
  const run = await launcher.launch(flow?.bundle ?? source.program.bundle, fields, { recall: precedents.recall });
  // Someone else may have taken the id in the meantime.
  if (run.state.start.retry_of !== newest) await demandRetryOf(reader, run.state.start, given);
  return run;
}

/** A parent may undo a child that has completed, before or after this, and the child's own stream would not show it. */
function demandOwnCompensations({ start, ending, root }: RunState): void {
  if (!start.parent || ending?.status !== 'completed' || !root.compensations) return;
  const message = `Run ${start.id} has handed its compensations to its parent. Retry ${rootOf(start.id)}, with --from to reach into the child.`;
  throw Refusal.of('conflict', message);
}

/** Refuses a run that is in another chain than `given`, or no later in it. */
async function demandRetryOf(reader: RunReader, { id }: RunStarted, given: string): Promise<void> {
  const [line, givenLine] = await Promise.all([reader.chains.lineTo(id), reader.chains.lineTo(given)]);
  if (line[0]?.id !== givenLine[0]?.id || givenLine.some((start) => start.id === id))
    throw Refusal.of('conflict', `The id ${id} belongs to a run that is no retry of ${given}.`);
}

function refuse({ code, message }: StepError): never {
  throw Refusal.of(code, message);
}
