import { components } from '../walks.js';
import { Network } from './network.js';
import type { Route } from './routes.js';

/** Once the exact search has done this much work, the remaining cycles get a quick bound, which is higher. */
const EXACT_WORK_MAX = 1_000_000;

/**
 * Gives the most steps that a run can execute, given that every cycle holds a bounded route. A run cannot come back to
 * a strongly connected component, so each is solved alone and the results are chained.
 */
export function worstCaseSteps(routes: Route[][]): number {
  /** For each step, this holds the most steps that can run before it is entered from an earlier component. */
  const before = routes.map((_, index) => (index === 0 ? 0 : -Infinity));
  let worst = 0;
  let workLeft = EXACT_WORK_MAX;
  for (const steps of components([0], (index) => routes[index]!.map(({ to }) => to))) {
    const places = new Map(steps.map((step, place) => [step, place]));
    const inner = steps.map((step) =>
      routes[step]!.flatMap(({ to, limit }) => (places.has(to) ? { to: places.get(to)!, limit } : [])),
    );
    const entries = steps.map((step) => before[step]!);
    const all = inner.flat();
    const work = all.length * all.filter(({ limit }) => limit < Infinity).length;
    const isExact = work > 0 && work <= workLeft;
    if (isExact) workLeft -= work;
    const longest = isExact ? longestWalks(inner, entries) : quickBounds(inner, entries);
    for (const [place, step] of steps.entries()) {
      worst = Math.max(worst, longest[place]!);
      for (const { to } of routes[step]!) before[to] = Math.max(before[to]!, longest[place]!);
    }
  }
  return worst;
}

/** Gives how often each step may execute: once, plus once for each use of a bounded route on a cycle that holds it. */
export function executionsOf(routes: Route[][]): Map<number, number> {
  const executions = new Map<number, number>();
  for (const steps of components([0], (index) => routes[index]!.map(({ to }) => to))) {
    const members = new Set(steps);
    const bounded = steps
      .flatMap((step) => routes[step]!)
      .filter(({ to, limit }) => members.has(to) && limit < Infinity);
    const laps = bounded.reduce((sum, { limit }) => sum + limit, 1);
    for (const step of steps) executions.set(step, laps);
  }
  return executions;
}

/**
 * Finds the longest walk that ends at each step, by solving a network flow problem. A bounded route is cut in two: its
 * uses are supplied at its target and must be taken back at its source, and unused ones go straight across. Every walk
 * is such a flow. A flow is a walk unless it has a detached cycle, which sequential or nested loops never give.
 */
function longestWalks(routes: Route[][], entries: number[]): number[] {
  const network = new Network();
  const steps = routes.map(() => network.addNode());
  const [source, sink, start] = [network.addNode(), network.addNode(), network.addNode()];
  network.addArc(source, start, 1, 0);
  for (const step of steps) {
    if (entries[step]! >= 0) network.addArc(start, step, 1, entries[step]! + 1);
    for (const { to, limit } of routes[step]!) {
      if (limit === Infinity) {
        network.addArc(step, to, Infinity, 1);
        continue;
      }
      const [supply, requirement] = [network.addNode(), network.addNode()];
      network.addArc(source, supply, limit, 0);
      network.addArc(supply, to, limit, 1);
      network.addArc(supply, requirement, limit, 0);
      network.addArc(step, requirement, limit, 0);
      network.addArc(requirement, sink, limit, 0);
    }
  }
  return network.fill(source, sink);
}

/** Bounds a walk by its segments without bounded routes: one from the entry, and one after each use of such a route. */
function quickBounds(routes: Route[][], entries: number[]): number[] {
  const free = routes.map((list) => list.filter(({ limit }) => limit === Infinity).map(({ to }) => to));
  const stretch = routes.map(() => 1);
  for (const [step] of components(routes.keys(), (index) => free[index]!).reverse()) {
    for (const to of free[step!]!) stretch[step!] = Math.max(stretch[step!]!, stretch[to]! + 1);
  }
  let bound = entries.reduce((most, steps, step) => Math.max(most, steps + stretch[step]!), 0);
  for (const { to, limit } of routes.flat()) if (limit < Infinity) bound += limit * stretch[to]!;
  return routes.map(() => bound);
}
