import { getKey, quote } from '#libs/json';
import type { Plan, StepNode } from '../plan.js';
import { routesOf, type Route, type RoutedStep } from './routes.js';

export interface Mismatch {
  index: number;
  node: string;
  message: string;
}

/** Finds the steps that can get a payload of the wrong type on some path. An unknown type is undefined. */
export function findMismatches(
  steps: readonly RoutedStep[],
  routes: Route[][],
  handlers: Plan['handlers'],
  firstType: string | undefined,
): Mismatch[] {
  const mismatches = new Map<number, Mismatch>();
  const arrivals: { index: number; type: string | undefined; origin: string }[] = [];
  const types = steps.map(() => new Set<string | undefined>());
  const arrive = (index: number, type: string | undefined, origin: string): void => {
    // Two known types are enough: one of them is wrong for any step that demands a type, so a third adds nothing.
    const seen = types[index]!;
    if (seen.has(type) || seen.size - Number(seen.has(undefined)) === 2) return;
    seen.add(type);
    arrivals.push({ index, type, origin });
  };

  arrive(0, firstType, 'the input');
  for (const { index, type, origin } of arrivals) {
    const { id, handler } = steps[index]!;
    const declaration = getKey(handlers, handler);
    const wanted = declaration?.input ?? type;
    if (type !== undefined && type !== wanted && !mismatches.has(index)) {
      const problem = `${quote(id)} takes ${quote(wanted!)}, but can get ${quote(type)} from ${origin}.`;
      mismatches.set(index, { index, node: id, message: `${problem} Convert the payload first, or change the route.` });
    }
    const output = declaration && (declaration.output ?? wanted);
    for (const { to } of routes[index]!) arrive(to, output, declaration?.output === undefined ? origin : quote(id));
  }
  return [...mismatches.values()];
}

/** Each plan's last accepted type is kept, since nearly all runs of a flow start with the same type. */
const acceptedTypes = new WeakMap<Plan, string>();

export function mismatchesOf(plan: Plan, firstType: string): Mismatch[] {
  if (acceptedTypes.get(plan) === firstType) return [];
  const steps = plan.nodes as StepNode[];
  const mismatches = findMismatches(steps, routesOf(steps), plan.handlers, firstType);
  if (mismatches.length === 0) acceptedTypes.set(plan, firstType);
  return mismatches;
}
