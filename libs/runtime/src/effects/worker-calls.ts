import { holdsAttempt, type CallEffect, type RunState } from '#libs/engine';
import type { PlanBundle } from '#libs/flow';
import type { Workers } from '#libs/handlers';
import { Refusal } from '../refusal.js';

/** A run's id may be used again after a prune, and this much of the seed tells the two runs apart. */
const SEED_LENGTH = 8;
const ID = /^\S+ (\S+) (\d+) (\d+) (.+)$/s;

const namesByBundle = new WeakMap<PlanBundle, string[]>();

export function handlersOf(bundle: PlanBundle): string[] {
  let names = namesByBundle.get(bundle);
  if (!names) {
    names = [...new Set(Object.values(bundle.plans).flatMap((plan) => Object.keys(plan.handlers)))];
    namesByBundle.set(bundle, names);
  }
  return names;
}

/** Lists the handlers of a flow whose steps go on without this process. */
export function handlersOnWorkers(
  bundle: PlanBundle,
  handlers: { workersOf?(name: string): Workers | undefined },
): string[] | undefined {
  const names = handlersOf(bundle).filter((name) => handlers.workersOf?.(name)?.outliveProcess);
  return names.length > 0 ? names : undefined;
}

/** The id follows from the run's stored state, so that a later owner finds the call on its worker. */
export function workerCallId({ start }: RunState, { key, attempt, interruptions }: CallEffect): string {
  return `${start.id} ${start.seed.slice(0, SEED_LENGTH)} ${attempt} ${interruptions} ${key}`;
}

/** Picks the ids of the calls for which no run waits any longer. It reads each run once. */
export async function unwantedCalls(
  runs: { watchRun(id: string, options: { read(state: RunState): string[] }): Promise<string[]> },
  ids: string[],
): Promise<string[]> {
  const idsByRun = new Map<string, string[]>();
  for (const id of ids) {
    const runId = id.split(' ')[0]!;
    if (!idsByRun.get(runId)?.push(id)) idsByRun.set(runId, [id]);
  }
  const unwanted: string[][] = [];
  for (const [runId, own] of idsByRun) {
    const read = (state: RunState): string[] => own.filter((id) => !waitsFor(state, id));
    const ifGone = (error: unknown): string[] => {
      if (error instanceof Refusal && ['unknown_run', 'pruned'].includes(error.code)) return own;
      throw error;
    };
    unwanted.push(await runs.watchRun(runId, { read }).catch(ifGone));
  }
  return unwanted.flat();
}

function waitsFor(state: RunState, id: string): boolean {
  const [, seed, attempt, interruptions, key] = ID.exec(id) ?? [];
  if (key === undefined || !state.start.seed.startsWith(seed!)) return false;
  return holdsAttempt(state, key, Number(attempt), Number(interruptions));
}
