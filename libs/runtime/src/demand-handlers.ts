import type { PlanBundle } from '#libs/flow';
import { Refusal } from './refusal.js';
import type { Handlers } from './surroundings.js';

export function missingHandlers(bundle: PlanBundle, handlers: Handlers): string[] {
  const named = new Set(Object.values(bundle.plans).flatMap((plan) => Object.keys(plan.handlers)));
  return [...named].filter((name) => !handlers.has(name));
}

/** A run is refused whole rather than failed at the step whose handler is missing. */
export function demandHandlers(bundle: PlanBundle, handlers: Handlers): void {
  const missing = missingHandlers(bundle, handlers);
  if (missing.length === 0) return;
  const message = `The run needs handlers that are not loaded: ${missing.join(', ')}. Give the module that has them (--handlers).`;
  throw Refusal.of('unknown_handler', message);
}
