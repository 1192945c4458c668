import { holdsAttempt, type CallEffect, type RunState } from '#libs/engine';
import type { PlanBundle } from '#libs/flow';
import type { Workers } from '#libs/handlers';

/** A run's id may be used again after a prune, and this much of the seed tells the two runs apart. */
const SEED_LENGTH = 8;
const ID = /^(\S+) (\S+) (\d+) (\d+) (.+)$/s;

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

/** Gives the run that a call's id names, and a test of whether the run still waits for that call. */
export function readWorkerCallId(id: string): { runId: string; isOpenIn: (state: RunState) => boolean } | undefined {
  const [, runId, seed, attempt, interruptions, key] = ID.exec(id) ?? [];
  if (runId === undefined) return undefined;
  return {
    runId,
    isOpenIn: (state) =>
      state.start.seed.startsWith(seed!) && holdsAttempt(state, key!, Number(attempt), Number(interruptions)),
  };
}
