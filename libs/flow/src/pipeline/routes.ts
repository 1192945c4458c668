import { END, type StageEdge, type StepNode } from '../plan.js';

/** A route is a move that a run can make from one step to another. */
export interface Route {
  /** This is the index of the target step. */
  to: number;
  /** One run may take the route this many times. */
  limit: number;
}

export type RoutedStep = Pick<StepNode, 'id' | 'handler' | 'stage'>;

/**
 * Gives the routes out of each step. It omits routes that end the run, and those after an edge that is always taken.
 */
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

/** Tells whether an edge always matches, so that the edges after it are never tried. */
export function isAlwaysTaken({ when, max_iterations, on_max }: StageEdge): boolean {
  return Object.keys(when ?? {}).length === 0 && (max_iterations === undefined || on_max === 'halt');
}
