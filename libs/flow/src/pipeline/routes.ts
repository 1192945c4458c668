import { END, type StageEdge, type StepNode } from '../plan.js';

/** A way from one step to another that a run can take. */
export interface Route {
  /** An index into the steps. */
  to: number;
  /** How often one run may take it. */
  limit: number;
}

export type RoutedStep = Pick<StepNode, 'id' | 'handler' | 'stage'>;

/** The routes out of each step. Those that end the run are left out, and so is whatever an earlier edge always beats. */
export function routesOf(steps: readonly RoutedStep[]): Route[][] {
  const indexes = new Map(steps.map(({ id }, index) => [id, index]));
  return steps.map(({ stage }, index) => {
    const routes: Route[] = [];
    for (const edge of stage!.next) {
      const to = edge.target === END ? undefined : indexes.get(edge.target);
      if (to !== undefined) routes.push({ to, limit: edge.max_iterations ?? Infinity });
      if (isAlwaysTaken(edge)) return routes;
    }
    return index + 1 < steps.length ? [...routes, { to: index + 1, limit: Infinity }] : routes;
  });
}

/** Whether a run that gets as far as this edge never goes past it. */
export function isAlwaysTaken({ when, max_iterations, on_max }: StageEdge): boolean {
  return Object.keys(when ?? {}).length === 0 && (max_iterations === undefined || on_max === 'halt');
}
