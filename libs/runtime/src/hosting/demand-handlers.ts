import { owedBy, type RunState } from '#libs/engine';
import type { PlanBundle } from '#libs/flow';
import type { HandlerSource } from '../effects/calls.js';
import { handlersOf } from '../effects/worker-calls.js';
import type { RunReader } from '../reading/run-reader.js';
import { Refusal } from '../refusal.js';

type Handlers = Pick<HandlerSource, 'has'>;

export function missingHandlers(bundle: PlanBundle, handlers: Handlers): string[] {
  return handlersOf(bundle).filter((name) => !handlers.has(name));
}

/** A run is refused whole rather than failed at the step whose handler is missing. */
export function demandHandlers(bundle: PlanBundle, handlers: Handlers): void {
  const missing = missingHandlers(bundle, handlers);
  if (missing.length > 0) throw lacking('The run needs', missing);
}

/** A run that is stopping calls no step again, so it needs only the handlers that undo it and its children. */
export async function demandCompensations(state: RunState, handlers: Handlers, reader: RunReader): Promise<void> {
  const missing = new Set<string>();
  const visit = async (run: RunState): Promise<void> => {
    const owed = owedBy(run);
    for (const name of owed.handlers) if (!handlers.has(name)) missing.add(name);
    for (const child of owed.children) if (await reader.startOf(child)) await visit(await reader.load(child));
  };
  await visit(state);
  if (missing.size > 0) throw cannotCompensate([...missing]);
}

/**
 * Gives a check for a run that was claimed only to be stopped, without the handlers of its steps. What the run decides
 * between its claim and its cancel must call no step, and can add to what it owes.
 */
export function mayCompensate(state: RunState, handlers: Handlers, onMissing: (error: Refusal) => void): () => boolean {
  let hasPassed = false;
  return () => {
    if (hasPassed) return true;
    if (state.isLive || state.phase === 'draining') return false;
    const missing = [...owedBy(state).handlers].filter((name) => !handlers.has(name));
    if (missing.length > 0) onMissing(cannotCompensate(missing));
    return (hasPassed = missing.length === 0);
  };
}

function cannotCompensate(missing: string[]): Refusal {
  return lacking("The run's compensations need", missing);
}

function lacking(subject: string, missing: string[]): Refusal {
  const message = `${subject} handlers that are not loaded: ${missing.join(', ')}. Give the module that has them (--handlers).`;
  return Refusal.of('unknown_handler', message);
}
