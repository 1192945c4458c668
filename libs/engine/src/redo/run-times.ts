import { identityText, type Json } from '#libs/json';
import type { Moment } from '../events.js';
import { enclosing, resultOf } from '../scope.js';
import type { RunState } from '../state/run-state.js';
import type { Viewpoint } from '../state/tree.js';

/** The times between which a run has taken its facts. */
export type Lifetime = [from: number, to: number];

const TIME = /(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z)/;

/** Gives the values of `run.now` that an expression at this place can see, directly or through what a node has kept. */
export function momentOf(state: RunState, view: Viewpoint): Moment {
  const times = state.program.clockReaders.map((id) => [id, timeOfNode(state, view, id)] as const);
  return { now: state.now, nodes: Object.fromEntries(times.filter((time): time is [string, number] => !!time[1])) };
}

/** Gives the `run.now` that a node's latest visible execution began with. */
export function timeOfNode(state: RunState, view: Viewpoint, id: string): number | undefined {
  const open = enclosing(view).find(({ activation }) => activation!.node.id === id)?.activation;
  return (open ?? resultOf(state, view, id))?.since;
}

/**
 * Whether two values differ only where each holds a time of its own run. No expression can be evaluated again for the
 * times that a variable or a loop has gathered one by one.
 */
export function sameButForTimes(earlier: Json, earlierRun: Lifetime, present: Json, presentRun: Lifetime): boolean {
  const [before, now] = [identityText(earlier).split(TIME), identityText(present).split(TIME)];
  const isIn = (text: string, [from, to]: Lifetime): boolean => Date.parse(text) >= from && Date.parse(text) <= to;
  // Splitting leaves the times at the odd indexes.
  const agrees = (part: string, index: number): boolean =>
    part === now[index] || (index % 2 === 1 && isIn(part, earlierRun) && isIn(now[index]!, presentRun));
  return before.length === now.length && before.every(agrees);
}
