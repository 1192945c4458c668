/** Gives everything that can be reached from the seeds, the seeds included, nearest first. */
export function reachable<T>(seeds: Iterable<T>, next: (item: T) => Iterable<T>): Set<T> {
  const found = new Set(seeds);
  for (const item of found) for (const other of next(item)) found.add(other);
  return found;
}

/**
 * Gives the strongly connected components, each before those that it leads to. This is Tarjan's algorithm with its own
 * stack, because a chain can be longer than the call stack is deep.
 */
export function components<T>(items: Iterable<T>, next: (item: T) => readonly T[]): T[][] {
  const found: T[][] = [];
  const open: T[] = [];
  /** Maps an item to its index in `open`, or to infinity once its component is found. */
  const places = new Map<T, number>();
  const calls: { place: number; lowest: number; successors: readonly T[]; cursor: number }[] = [];

  function enter(item: T): void {
    const place = open.push(item) - 1;
    places.set(item, place);
    calls.push({ place, lowest: place, successors: next(item), cursor: 0 });
  }

  for (const item of items) {
    if (!places.has(item)) enter(item);
    for (let call = calls.at(-1); call !== undefined; call = calls.at(-1)) {
      if (call.cursor < call.successors.length) {
        const successor = call.successors[call.cursor++]!;
        const place = places.get(successor);
        if (place === undefined) enter(successor);
        else call.lowest = Math.min(call.lowest, place);
        continue;
      }
      calls.pop();
      if (call.lowest < call.place) {
        const caller = calls.at(-1)!;
        caller.lowest = Math.min(caller.lowest, call.lowest);
      } else {
        const component = open.splice(call.place);
        for (const member of component) places.set(member, Infinity);
        found.push(component);
      }
    }
  }
  return found.reverse();
}

/** Gives the components that hold a cycle. */
export function cyclesOf<T>(items: Iterable<T>, next: (item: T) => readonly T[]): T[][] {
  return components(items, next).filter(([first, ...rest]) => rest.length > 0 || next(first!).includes(first!));
}

interface Visitor<T, Step> {
  enter(item: T): unknown;
  /** This is called for every step, before its target is entered if that is new. */
  follow?(step: Step): unknown;
  leave(item: T): unknown;
}

/** Visits all that the seeds reach, depth first and in order. It keeps its own stack, as `components` does. */
export function depthFirst<T, Step extends { to: T }>(
  seeds: Iterable<T>,
  stepsOf: (item: T) => readonly Step[],
  visitor: Visitor<T, Step>,
): void {
  const seen = new Set<T>();
  const calls: [item: T, steps: Iterator<Step, undefined>][] = [];

  function enter(item: T): void {
    if (seen.has(item)) return;
    seen.add(item);
    visitor.enter(item);
    calls.push([item, stepsOf(item).values()]);
  }

  for (const seed of seeds) {
    enter(seed);
    for (let call = calls.at(-1); call !== undefined; call = calls.at(-1)) {
      const step = call[1].next().value;
      if (step === undefined) visitor.leave(calls.pop()![0]);
      else {
        visitor.follow?.(step);
        enter(step.to);
      }
    }
  }
}
