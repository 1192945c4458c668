import type { Vertex } from '../graph/graph.js';
import { isOpenLoop } from '../graph/iterations.js';
import { orderOf, readerIn, type Place } from './order.js';

/** A step inside more forks than this counts as one whose failure may be read. */
const FORKS_MAX = 64;

/**
 * Tells whether a place can see only the output of a step's `success`, which is all that `returns` describes. A failure
 * or another outcome may come with any output.
 */
export function seesOnlySuccess(step: Vertex, hasOwnOutcomes: boolean, place: Place): boolean {
  if (step.fields?.type !== 'step') return true;
  const goesOn = step.outgoing.some(({ outcome }) => outcome === 'failure');
  if (step.fields.continue_on_error && !goesOn) return false;
  if (!hasOwnOutcomes && !goesOn && !outlivesFailure(step)) return true;
  const own = step.region!;
  if (!place.region.isWithin(own)) return false;
  const reader = readerIn(own, place);
  // A loop's condition is also evaluated after an iteration that failed.
  if (reader === undefined && outlivesFailure(step)) return false;
  const readers = reader ? [reader] : own.members.filter(({ returns }) => returns);
  return readers.length > 0 && !isInTolerantFork(step) && orderOf(own).followsSuccess(step, readers);
}

/** Tells whether a node's result can be read after that node has failed its branch or its iteration. */
function outlivesFailure(vertex: Vertex): boolean {
  const { head } = vertex.region!;
  const tolerates = head?.fields?.type === 'loop' && head.fields.on_body_failure === 'continue';
  return isInTolerantFork(vertex) || (tolerates && isOpenLoop(head));
}

function isInTolerantFork(vertex: Vertex): boolean {
  let fork = vertex.forkedBy;
  for (let count = 0; fork !== undefined; count++) {
    const join = fork.partner!;
    if (join.fields?.type !== 'join' || count === FORKS_MAX) return true;
    const { mode, on_failure } = join.fields;
    if (mode === 'any' || on_failure === 'ignore_failures') return true;
    if (join.outgoing.some(({ outcome }) => outcome === 'failure')) return true;
    fork = join.forkedBy;
  }
  return false;
}
